"""`negent patterns logs`."""

from dataclasses import asdict
from pathlib import Path

from negent.cli.output import DEFAULT_OUTPUT, Output, check
from negent.cli.patterns._log_options import DEFAULT_LOG_OPTIONS, LogOptions, files_of
from negent.cli.terminal import print_line
from negent.core.errors import InputError
from negent.core.results import PREVIEW_ROWS


def command(
    files: list[Path],
    /,
    *,
    model: Path | None = None,
    save: Path | None = None,
    surprising: int = 0,
    top: int = PREVIEW_ROWS,
    exact_lines: bool = False,
    follow: bool = False,
    fail_on_new: bool = False,
    reading: LogOptions = DEFAULT_LOG_OPTIONS,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Find the templates of logs, with no format given.

    Parameters
    ----------
    files
        Text or JSON-lines logs, plain or compressed, or folders of them; `-` is standard input.
    model
        Continue from this saved model. Its ids stay.
    save
        Write the model to this file, which may be the one of --model.
    surprising
        List this many lines to read first, as they are rare or tell of harm.
    top
        How many rows of each table to print.
    exact_lines
        Leave secrets unmasked in --out, so that its rows give back each line exactly.
    follow
        Wait for more lines and print new templates as they appear; under --json, as JSON lines.
    fail_on_new
        Exit with 3 if there is a template, or an exception under one, that --model lacks.
    """
    import json

    from negent.patterns._logs.api import logs

    if fail_on_new and model is None:
        raise InputError("--fail-on-new needs a --model to tell what is new; or use patterns diff")

    def announce(id: int, text: str) -> None:
        found = {"id": id, "text": text}
        print_line(json.dumps(found) if output.json else f"new template {id}: {text}")

    streams = follow or (
        not output.json and not all(file.is_file() or file.is_dir() for file in files)
    )
    updates = model is not None and save is not None and model.resolve() == save.resolve()
    with output.working(
        inputs=[*files_of(files), None if updates else model], outputs=[save]
    ) as progress:
        result = logs(
            *files,
            model=model,
            surprising=surprising,
            exact_lines=exact_lines,
            follow=follow,
            on_new=announce if streams else None,
            keep_lines=output.out is not None,
            progress=progress,
            **asdict(reading),
        )
    if save is not None:
        result.save(save)
    output.emit(result, max(top, surprising, 1))
    if fail_on_new:
        check(result, f"new templates: {len(result.new)}" if result.new else None)

"""`negent demo`."""

from pathlib import Path
from typing import Literal

from negent.cli.dreams._jax import configure_jax
from negent.cli.terminal import print_line, print_result, progress_bar
from negent.core.errors import InputError, MissingExtraError

_ROWS = 5


def command(
    engine: Literal["teams", "patterns", "spikes", "dreams", "causes", "motifs"] | None = None,
    /,
    *,
    dir: Path = Path("negent-demo"),
) -> None:
    """Run the engines on built-in examples, and write one page with pictures.

    Parameters
    ----------
    engine
        Run only this engine's examples.
    dir
        The folder for the page and for the generated input files.
    """
    from negent.cli._examples import EXAMPLES
    from negent.report import write_report

    configure_jax()
    try:
        dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot be made a folder: {error.strerror}", dir) from error
    results = {}
    for example in EXAMPLES:
        if engine not in (None, example.engine):
            continue
        heading = f"{example.engine}: {example.title}"
        print_line(f"== {heading} ==")
        try:
            with progress_bar() as progress:
                results[heading], remark = example.run(dir, progress)
        except MissingExtraError as error:
            remark = f"Skipped: {error}"
        else:
            print_result(results[heading], _ROWS)
            print_line("")
        for line in [*remark.splitlines(), ""]:
            print_line(line)
    write_report(results, dir / "index.html", title="negent demo")
    print_line(f"The pictures are in {dir / 'index.html'}")

"""Drawing results, notes and progress. Users' text stays text: no markup, no escapes."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from negent.core.progress import Progress, silent
from negent.core.results import PREVIEW_ROWS, Preview, Result, printable

_PIPE_WIDTH = 1600

lost_output: list[OSError] = []
"""Why standard output took no more. The job still saves its files and ends its check."""
stops: list[None] = []
"""Empty until the job has been stopped."""


def stop_once() -> None:
    """Stop the job as Ctrl-C does. A second stop would cut the saving short, so there is none."""
    if not stops:
        stops.append(None)
        raise KeyboardInterrupt


def silence(descriptor: int) -> None:
    """Send all further writes to nowhere, such as those of Python's last flush."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)


def write_out(data: str | bytes) -> None:
    """Write to standard output at once."""
    try:
        if isinstance(data, bytes):
            sys.stdout.buffer.write(data)
        else:
            sys.stdout.write(data)
        sys.stdout.flush()
    except OSError as error:
        lost_output.append(error)
        silence(sys.stdout.fileno())


def _write_aside(line: str) -> None:
    try:
        sys.stderr.write(printable(line) + "\n")
        sys.stderr.flush()
    except OSError:
        silence(sys.stderr.fileno())


def print_error(message: str) -> None:
    """Say on standard error why the command failed."""
    _write_aside(f"negent: {message}")


class NoteHandler(logging.Handler):
    """Sends the library's notes to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        _write_aside(f"note: {record.getMessage()}")


def print_line(text: str) -> None:
    """Announce something while a job runs. If nobody can read it, stop the job as Ctrl-C does."""
    write_out(printable(text) + "\n")
    if lost_output:
        stop_once()


def print_result(result: Result, rows: int = PREVIEW_ROWS) -> None:
    """Print a result's summary and the top of each of its tables."""
    write_out(printable(result.headline()) + "\n")
    for preview in result.previews(rows):
        _print_table(preview)


def _print_table(preview: Preview) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, numeric in zip(preview.columns, preview.numeric, strict=True):
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
    for row in preview.rows:
        table.add_row(*map(Text, row))
    # A pipe has no width, and folded cells would defeat grep.
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    with console.capture() as capture:
        console.print(Text(f"\n{preview.title}", style="bold"), table)
    write_out("".join(line.rstrip() + "\n" for line in capture.get().splitlines()))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A callback that draws the present stage on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("starting", total=None)

        def report(stage: str, done: float, total: float | None) -> None:
            bar.tasks[0].total = total  # `update` cannot take a total back to unknown
            bar.update(task, description=printable(stage), completed=done)

        yield report

"""Drawing results, notes and progress. Users' text stays text: no markup, no escapes."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real

from negent.core.progress import Progress, silent
from negent.core.results import PREVIEW_ROWS, Listing, Result, cell_text

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CELL_WIDTH = 400
_MESSAGE_WIDTH = 2000


def printable(text: str, width: int = _MESSAGE_WIDTH) -> str:
    """`text` with control characters spelled out, cut to about `width`."""
    shown = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text[:width])
    return shown + "..." if len(text) > width else shown


def print_error(message: str) -> None:
    """Say on standard error why the command failed."""
    sys.stderr.write(f"negent: {printable(message)}\n")


class NoteHandler(logging.Handler):
    """Sends the library's notes to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(f"note: {printable(record.getMessage())}\n")


def print_line(text: str) -> None:
    """Write one line to standard output at once."""
    sys.stdout.write(printable(text) + "\n")
    sys.stdout.flush()


def print_result(result: Result, rows: int = PREVIEW_ROWS) -> None:
    """Print a result's summary and the top of each of its tables."""
    print_line(result.summary())
    for listing in result.listings():
        if len(listing.rows):
            print_listing(listing, rows)


def print_listing(listing: Listing, rows: int = PREVIEW_ROWS) -> None:
    """Print the first `rows` rows of a table."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = listing.rows[:rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(listing.columns):
        numeric = all(isinstance(row[index], Real | None) for row in shown)
        table.add_column(
            Text(printable(name)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in shown:
        table.add_row(*(Text(printable(cell_text(cell), _CELL_WIDTH)) for cell in row))
    more = f" (first {rows} of {len(listing.rows):,})" if len(listing.rows) > rows else ""
    # A pipe has no width, and folded cells would defeat grep.
    console = Console(width=None if sys.stdout.isatty() else 4 * _CELL_WIDTH)
    with console.capture() as capture:
        console.print(Text(f"\n{printable(listing.title)}{more}", style="bold"), table)
    sys.stdout.writelines(line.rstrip() + "\n" for line in capture.get().splitlines())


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

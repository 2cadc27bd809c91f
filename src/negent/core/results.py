"""What every result offers, so that the terminal, files and pages can show any of them."""

from __future__ import annotations

import html
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

PREVIEW_ROWS = 20


class Listing(NamedTuple):
    """A titled table for people to read, most important rows first."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


def cell_text(value: Any) -> str:
    """A table cell as people should read it."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return ", ".join(map(cell_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.12g}" if abs(value) >= 1e6 else f"{value:.7g}"
    return str(value)


def counted(number: int, noun: str) -> str:
    """A count in words: 1 alarm, 1,200 alarms."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Result(ABC):
    """The frozen outcome of a job."""

    @abstractmethod
    def summary(self) -> str:
        """What was found, in one line."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The fields that `--json` prints."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The full table that `--out` writes."""

    @abstractmethod
    def listings(self) -> list[Listing]:
        """The tables for the terminal and the report."""

    @abstractmethod
    def figures(self) -> dict[str, Figure]:
        """The figures for the report, by title, the main one first."""

    def frames(self) -> Iterator[pd.DataFrame]:
        """`to_frame()` in pieces. A result whose table may outgrow memory overrides this."""
        yield self.to_frame()

    def plot(self) -> Figure:
        """The main figure."""
        return next(iter(self.figures().values()))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary()}>"

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Sequence[Any]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell_text(c))}</{tag}>" for c in cells)

        parts = [f"<p>{html.escape(self.summary())}</p>"]
        for title, columns, rows in self.listings():
            body = "".join(row("td", cells) for cells in rows[:PREVIEW_ROWS])
            caption = f"{html.escape(title)} ({min(len(rows), PREVIEW_ROWS)} of {len(rows)})"
            parts.append(f"<table><caption>{caption}</caption>{row('th', columns)}{body}</table>")
        # The classes stop a notebook from reading $...$ in users' text as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

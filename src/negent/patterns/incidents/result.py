"""What the results of `diff` and `changes` share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.results import Listing, Result, counted
from negent.patterns.incidents.analysis import Analysis
from negent.patterns.incidents.findings import Finding
from negent.patterns.incidents.suspects import Suspect
from negent.patterns.logfiles.clock import time_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOTTED = 6
_NOTABLE = 10
"""The score from which a suspect is printed even with no finding."""


@dataclass(frozen=True, repr=False, eq=False)
class Incident(Result):
    """Findings and suspects, each with the most important first."""

    _analysis: Analysis

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self._analysis.findings

    @property
    def suspects(self) -> tuple[Suspect, ...]:
        return self._analysis.suspects

    @property
    def by(self) -> str | None:
        """The field whose ids bind sessions, if one was found."""
        return self._analysis.by

    def summary(self) -> str:
        first = (
            f", first suspect {self.suspects[0].value}" if self.findings and self.suspects else ""
        )
        return counted(len(self.findings), "finding") + first

    def to_dict(self) -> dict[str, Any]:
        return {
            "findings": [finding.to_dict() for finding in self.findings],
            "suspects": [suspect._asdict() for suspect in self.suspects],
            "by": self.by,
            "interrupted": self.interrupted,
        }

    def listings(self) -> list[Listing]:
        findings = list(enumerate(self.findings, 1))
        columns: dict[str, list[Any]] = {
            "#": [rank for rank, _ in findings],
            "kind": [each.kind for _, each in findings],
            "since": [_clock(each.time) for _, each in findings],
            "until": [_clock(each.until) for _, each in findings],
            "what": [each.summary for _, each in findings],
            "where": [place_text(each) for _, each in findings],
            "sessions": [each.sessions or None for _, each in findings],
            "template": [each.text for _, each in findings],
        }
        kept = {name: cells for name, cells in columns.items() if any(cells)}
        examples = [
            (rank, f"{each.file}:{each.line}", each.example.replace("\n", " | "))
            for rank, each in findings
            if each.example is not None
        ]
        suspects = [each for each in self.suspects if findings or each.score > _NOTABLE]
        return [
            Listing("Findings", list(kept), list(zip(*kept.values(), strict=True))),
            Listing("Examples", ["#", "line", "text"], examples),
            Listing("Suspects" + ", on weak signs" * (not findings), Suspect._fields, suspects),
        ]

    def figures(self) -> dict[str, Figure]:
        from negent.patterns.incidents import plots

        figures, analysis = {}, self._analysis
        titled = [
            (f"{rank}. " + "; ".join(filter(None, [each.summary, place_text(each)])), each)
            for rank, each in enumerate(self.findings, 1)
        ]
        drawn = [(title, each, each.course) for title, each in titled if each.course]
        if drawn:
            rows = [(title, f.text, *course[:2]) for title, f, course in drawn[:_PLOTTED]]
            figures["Timeline"] = plots.timeline(rows, *analysis.axis)
        panels = [
            (title, course.before, course.after)
            if len(course.after)
            else (title, f.before, f.after)
            for title, f, course in drawn
            if len(course.after) or isinstance(f.after, dict)
        ][:_PLOTTED]
        if panels:
            figures["Values before and after"] = plots.before_and_after(panels)
        if titled and self.suspects:
            bars = [(f"{each.field} {each.value}", each.score) for each in self.suspects[:10]]
            figures["Suspects"] = plots.suspects(bars)
        return figures


def place_text(finding: Finding) -> str:
    return ", ".join(f"{field}={value}" for field, value in finding.where.items())


def _clock(seconds: float) -> str | None:
    text = time_text(float(np.floor(seconds)))
    return text and text[:19].replace("T", " ")

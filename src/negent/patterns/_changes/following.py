"""Changes in a live log: its latest records are analysed whenever it pauses."""

import math
import time
from collections.abc import Callable

import numpy as np

from negent.core.progress import Progress
from negent.patterns._changes.result import LogChanges
from negent.patterns._logs.counting import RecordCounter
from negent.patterns.incidents.analysis import Analysis, analyse
from negent.patterns.incidents.events import Events, Sampler, joined
from negent.patterns.incidents.findings import MAX_FINDINGS, Finding
from negent.patterns.incidents.timeline import Timeline

_REST = 2
"""The rest after an analysis, over its duration, so that a busy log takes a third of a core."""


class _Follower:
    """Announces each finding once, and again only if it begins anew after it ended."""

    def __init__(
        self, counter: RecordCounter, sampler: Sampler, announce: Callable[[Finding], None]
    ) -> None:
        self.counter, self.sampler, self.announce = counter, sampler, announce
        self.parts: list[Events] = []
        self.records = self.analysed = 0
        self.analysis = Analysis()
        self.found: dict[tuple[int, str, str | None, object], tuple[Finding, float]] = {}

    def look(self) -> None:
        if not self.records or (self.analysed and len(self.parts) == 1):
            return
        events, model = joined(self.parts), self.counter.model
        settings = self.sampler.settings
        events = events.take(np.arange(max(events.size - settings.live_window, 0), events.size))
        self.parts, self.analysed = [events], self.records
        events = events.bound(self.sampler.choose_id(events))
        log = Timeline(events, self.sampler, model, self.counter.reader.sources, sides=1)
        analysis = analyse(log)[0]
        self.found = {(model.current_id(key[0]), *key[1:]): f for key, f in self.found.items()}
        for each in analysis.findings:
            kind = "rate" if each.kind in ("new", "gone") else each.kind
            key = each.template or 0, kind, each.field, each.template or str(each.where)
            is_new = key not in self.found or each.time > self.found[key][1]
            # A pause is judged once, however often the log is looked at.
            more = 0 if each.is_silence else settings.repeated_looks
            if is_new and each.surprise <= settings.least_surprise + more:
                continue
            self.found[key] = each, log.clock[-1] if math.isnan(each.until) else each.until
            if is_new:
                self.announce(each)
        self.analysis = analysis

    def result(self, interrupted: bool) -> LogChanges:
        """All that was announced. Only findings of the last analysis can be drawn on its axis."""
        last = set(map(id, self.analysis.findings))
        findings = [f if id(f) in last else f._replace(course=None) for f, _ in self.found.values()]
        findings.sort(key=lambda each: -each.score)
        analysis = self.analysis._replace(findings=tuple(findings[:MAX_FINDINGS]))
        return LogChanges(analysis, self.records, interrupted)


def follow_changes(
    counter: RecordCounter,
    sampler: Sampler,
    announce: Callable[[Finding], None],
    progress: Progress,
) -> LogChanges:
    follower = _Follower(counter, sampler, announce)
    try:
        for block in sampler.stream.live(progress):
            follower.parts.append(sampler.events(block, np.zeros(len(block.line), np.uint8)))
            follower.records += len(block.line)
            if (
                block.pause
                or follower.records - follower.analysed > sampler.settings.live_window // 4
            ):
                started = time.monotonic()
                follower.look()
                time.sleep(block.pause * min(_REST * (time.monotonic() - started), 2))
        follower.look()
    except KeyboardInterrupt:
        return follower.result(True)
    return follower.result(counter.interrupted)

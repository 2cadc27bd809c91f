"""All that is compared, as tables of a context and its outcomes."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from negent.core.arrays import Array, Bools, Floats, Ints
from negent.patterns.incidents.events import half_octaves, place_rank
from negent.patterns.incidents.keys import largest, mixed, numbered
from negent.patterns.incidents.timeline import Timeline
from negent.patterns.logfiles.header_fields import LEVELS
from negent.patterns.logfiles.secrets import MASK

HARMLESS, ODD, FAILURE, CRASH = range(4)
"""Grades of harm."""
END = 0
"""The outcome that ends a session. No template has this id."""
_LEVEL_HARM = np.array(
    [{"WARN": ODD, "ERROR": FAILURE, "FATAL": CRASH}.get(x or "", 0) for x in LEVELS]
)
_CRASH = re.compile(
    r"(?i)\bpanic(?::|ked)|kernel panic|segmentation fault|segfault|core dumped|out ?of ?memory"
    r"|oom.?kill|stack ?overflow|fatal (?:python )?error|exception in thread|unhandled exception"
    r"|^killed$|terminate called"
)
_FAILED = re.compile(r"(?i)err|fail|fatal|exception|time.?out|refused|denied|unavailable|unhealthy")
_SHARE = re.compile(r"(?i)(?:ratio|percent|pct)$")

Family = Literal[
    "rate", "volume", "place", "level", "exception", "key", "value", "number", "order", "delay",
    "wait",
]  # fmt: skip
OF_THE_LOG = ("rate", "volume", "place")
"""The families whose context is the whole log."""


class Tables(NamedTuple):
    """Observations of one family: each has a record, a context and an outcome."""

    family: Family
    record: Ints
    context: Array
    outcome: Array
    harm: Array
    source: Ints | None = None
    """The cell or failure that was observed; for a delay, the record before."""
    margin: int = 0
    """If positive, outcomes are bins, and a rise must pass so many of them."""
    falls: float = np.inf
    """The least share of an outcome whose fall is a change too."""
    among: Array | None = None
    """Each record's context, where a record may have no outcome."""
    numbers: Floats | None = None
    earlier: Mapping[tuple[int, int], float] | None = None
    """Counts by context and outcome from a saved model."""
    earlier_totals: Mapping[int, float] | None = None


def tables(log: Timeline, from_model: bool) -> Iterator[Tables]:
    """Every family. With `from_model`, the model's counts stand for the good side."""
    records, everyone = log.records, np.arange(log.size)
    template, level, none = records.template, records.level, np.zeros(log.size, np.int64)
    harm = _harm(log)
    counts = log.model.earlier_counts() if from_model else {}
    earlier = {(0, id): count for id, count in counts.items()}
    totals = {0: sum(counts.values())}
    yield Tables(
        "rate", everyone, none, template, harm, falls=0, earlier=earlier, earlier_totals=totals
    )
    if not from_model or log.model.joined is not None:
        yield _exceptions(log, log.model.earlier_joined() if from_model else {}, counts)
    if from_model:
        return
    if log.is_timed:
        yield Tables("volume", everyone, none, none, none, falls=0)
    yield Tables("level", everyone, template, level, _LEVEL_HARM[level])
    at, cells = log.places, log.cells
    yield Tables(
        "place", cells.record[at], log.field[at], cells.code[at], 0 * at + ODD, at, falls=0
    )
    yield from _values(log)
    yield from _steps(log, harm)


def _harm(log: Timeline) -> Array:
    """A failure word counts fully only where no level says that all is well."""
    template, level = log.records.template, log.records.level
    crashes = np.zeros(log.model.next_id, bool)
    for id in np.unique(template).tolist():
        crashes[id] = bool(_CRASH.search(log.model.templates[id].text))
    is_grave = (level == 0) | (_LEVEL_HARM[level] > HARMLESS)
    worded = np.where(crashes[template], CRASH, FAILURE * log.records.failure)
    harm = np.maximum(_LEVEL_HARM[level], np.where(is_grave, worded, np.minimum(worded, ODD)))
    np.maximum.at(harm, log.failures.record, FAILURE)
    at = log.cells_of([each.type == "status" for each in log.columns])
    coded = largest(log.cells.record[at], _status_harm(log.cells.number[at]), log.size)
    # A template whose every status is a failure tells of one, with no word for it.
    least = -largest(template, -coded, log.model.next_id, -CRASH)
    return np.asarray(np.maximum(harm, least[template]))


def _status_harm(codes: Floats) -> Ints:
    is_fine = np.isnan(codes) | np.isin(codes, (0, 100, 101)) | ((codes >= 200) & (codes < 400))
    return np.where(is_fine, HARMLESS, np.where((codes >= 400) & (codes < 500), ODD, FAILURE))


def _exceptions(
    log: Timeline, joined: Mapping[tuple[int, int], int], counts: Mapping[int, float]
) -> Tables:
    record, template, kind, _ = log.failures
    crashes = [kind for kind, (_, text) in log.sampler.failures.items() if _CRASH.search(text)]
    harm = np.where(np.isin(kind, crashes), CRASH, FAILURE)
    return Tables(
        "exception", record, template, kind, harm, np.arange(len(kind)), among=log.records.template,
        earlier={key: count for key, count in joined.items() if key[1] % 2}, earlier_totals=counts,
    )  # fmt: skip


def _values(log: Timeline) -> Iterator[Tables]:
    cells, columns, settings = log.cells, log.columns, log.settings
    template = log.records.template
    context = numbered(mixed(template[cells.record], log.field))[0]
    is_own = np.array([not place_rank(c) for c in columns], bool)
    is_own &= [c.origin != "header" or c.type in ("duration", "status") for c in columns]

    def typed(*types: str) -> Bools:
        return np.asarray((is_own & [c.type in types for c in columns])[cells.column])

    at = log.cells_of(is_own & [c.origin == "envelope" for c in columns])
    harm = (
        FAILURE * np.array([bool(_FAILED.search(c.name)) for c in columns], int)[cells.column[at]]
    )
    record = cells.record[at]
    yield Tables("key", record, template[record], log.field[at], harm, at, among=template)

    is_number = typed("number", "duration") & np.isfinite(cells.number)
    is_number &= ~_is_counter(log, context, np.flatnonzero(is_number))
    is_amount = typed("number") & is_number
    is_told = log.is_told_apart[cells.column]
    at = np.flatnonzero(is_told & (typed("status", "word") | is_amount))
    values, firsts = numbered(mixed(context[at], cells.code[at]))
    is_few = np.bincount(context[at[firsts]])[context[at]] <= settings.few_values
    texts = [*map(log.text, at[firsts].tolist())]
    harm = _value_harms(texts, cells.number[at[firsts]], typed("status")[at[firsts]])[values]
    is_code = (harm > HARMLESS) | (is_few & ~is_amount[at])
    kept = typed("status")[at] | (largest(context[at], is_code, len(context))[context[at]])
    # A mask stands for many values, and a stack trace is compared as an exception.
    kept &= np.array([MASK not in text and "\n" not in text for text in texts], bool)[values]
    at, harm = at[kept], harm[kept]
    yield Tables(
        "value", cells.record[at], context[at], cells.code[at], harm, at, falls=settings.least_fall
    )

    is_amount[at] = False
    is_share = np.array([c.unit == "%" or bool(_SHARE.search(c.name)) for c in columns])
    is_share = is_share[cells.column]  # a share has no room to grow with the load
    for chosen, margin, slower in (
        (typed("duration") & is_number, settings.duration_margin, FAILURE),
        (is_amount & is_share, settings.duration_margin, HARMLESS),
        (is_amount & ~is_share, settings.number_margin, HARMLESS),
    ):
        at = np.flatnonzero(chosen)
        bins = half_octaves(numbers := cells.number[at])
        for sign, harm in ((1, 0 * at + slower), (-1, 0 * at)):
            yield Tables(
                "number", cells.record[at], context[at], sign * bins, harm, at, margin,
                numbers=numbers,
            )  # fmt: skip


def _value_harms(texts: list[str], numbers: Floats, is_status: Bools) -> Ints:
    fails = np.array([bool(_FAILED.search(text)) for text in texts], bool)
    fails |= is_status & np.array([text[:1] == "E" for text in texts], bool)
    return np.where(np.isnan(numbers), FAILURE * fails, is_status * _status_harm(numbers))


def _is_counter(log: Timeline, context: Ints, at: Ints) -> Bools:
    """For each cell, whether its field nearly only rises, and does so more than once or twice."""
    at = at[np.argsort(context[at] * log.size + log.cells.record[at])]
    moves = np.sign(np.diff(log.cells.number[at])) * (np.diff(context[at]) == 0)
    rises, falls = (np.bincount(context[at[1:]], moves == s, len(context)) for s in (1, -1))
    return np.asarray(
        ((rises > 2) & (rises >= log.settings.counter_share * (rises + falls)))[context]
    )


def _steps(log: Timeline, harm: Array) -> Iterator[Tables]:
    (record, follows), template = log.steps, log.records.template
    outcome = np.where(follows < 0, END, template[follows])
    harm = np.where(follows < 0, ODD, harm[follows].clip(ODD, FAILURE))
    yield Tables("order", record, template[record], outcome, harm, falls=log.settings.least_fall)
    if log.is_timed:
        earlier, later = record[follows >= 0], follows[follows >= 0]
        delays = log.clock[later] - log.clock[earlier]
        yield Tables(
            "delay", later, mixed(template[earlier], template[later]),
            half_octaves(delays + log.tick), 0 * later + ODD, earlier, log.settings.number_margin,
            numbers=delays,
        )  # fmt: skip
        if log.settings.waits:
            yield _waits(log, earlier, later, delays)


def _waits(log: Timeline, earlier: Ints, later: Ints, delays: Floats) -> Tables:
    """Each session's longest delay beside each place, since one fault slows many steps."""
    hop_at = np.full((2, log.size), -1)
    hop_at[0, earlier] = hop_at[1, later] = np.arange(len(later))
    hops, cells = hop_at[:, log.cells.record[log.places]].ravel(), np.tile(log.places, 2)
    at = np.flatnonzero(hops >= 0)
    at = at[np.argsort(-delays[hops[at]], kind="stable")]
    place = mixed(log.field[cells[at]], log.cells.code[cells[at]])
    longest = numbered(mixed(place, log.session[later[hops[at]]]))[1]
    hops, cells = hops[at[longest]], cells[at[longest]]
    return Tables(
        "wait", later[hops], place[longest], half_octaves(delays[hops] + log.tick), 0 * hops + ODD,
        cells, log.settings.number_margin, numbers=delays[hops],
    )  # fmt: skip

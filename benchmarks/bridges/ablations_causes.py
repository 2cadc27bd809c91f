"""`causes` without each of its stages, on logs that it was not tuned on."""

import lzma
import re
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.harness import Section, case
from negent import bridges, patterns
from negent.bridges._causes.events import rows_by_kind, timed_events
from negent.bridges._causes.kinds import find_links
from negent.bridges._causes.settings import Settings
from negent.core.parallel import workers
from negent.core.progress import silent
from negent.spikes._triggers import settings as trigger_settings
from negent.spikes._triggers.api import find_triggers

WITHOUT = {
    "nothing": {},
    "line order": {"line_order": False},
    "variants": {"most_variants": 0},
    "further windows": {"windows": 1},
    "stretches": {"stretch": 1e-3},
    "sharp pairs": {"sharp_p": 0.0},
    "other parents": {"conditional": False},
    "own share": {"own_share": (0.0, 0.0)},
    "nearness": {"nearness": 0.0},
    "changing background": {"background_events": 10**6},
    "own bursts": {"burst_ratio": np.inf},
    "shared load": {"load_reach": 1e-6},
    "periodic jobs": {"regular_share": 2.0},
}
SESSIONS = {
    "requests": ("sessions/requests-test.log.xz", r"trace=(\w+)"),
    "incident": ("incidents/07-onset.jsonl.xz", r"TraceID: (\w+)"),
    "jobs": ("sessions/jobs-test.log.xz", r"\b(\d{7})\b"),
}
UNRELATED = ("auth", "kafka-server", "mongod", "pgbouncer", "postgres-rds", "linux-full")


def run(changes, events_of):
    """Each event's kind, and the links between kinds."""
    ours = {name: value for name, value in changes.items() if hasattr(Settings, name)}
    theirs = replace(trigger_settings.Settings(), **{} if ours else changes)
    settings = replace(Settings(), **ours)
    events = events_of(line_order=settings.line_order)
    with workers(1) as pool:

        def triggers(trains, resolution):
            return find_triggers(trains, 0.05, resolution, theirs, pool, silent)

        kinds, links = find_links(events, triggers, settings)
    return events, kinds, [(link.source, link.target) for link in links]


def precision_and_recall(found, allowed, wanted):
    right, known = sum(link in allowed for link in found), len(wanted.intersection(found))
    return f"{right / max(len(found), 1):.2f} / {known / len(wanted):.2f}"


def generated(lines, links):
    logs, names = patterns.logs(lines, threads=1), np.array([line.split()[2] for line in lines])

    def score(changes):
        events, kinds, found = run(changes, partial(timed_events, logs, 0))
        name = dict(zip(kinds.tolist(), names[events.line - 1].tolist(), strict=True))
        return precision_and_recall([(name[a], name[b]) for a, b in found], links, set(links))

    return score


def linked(**options):
    text, links = bridges.datasets.linked_log(**options)
    return generated(text.splitlines(), links)


def one_template(seed, kinds=30, burst=0):
    """With `burst`, every second kind repeats each event so many times, on average."""
    times, links = bridges.datasets.linked_events(kinds, 300 * kinds, seed=seed)
    random = np.random.default_rng(seed)
    for kind in range(0, kinds, 2):
        again = np.repeat(times[kind], random.poisson(burst, len(times[kind])))
        again += random.exponential(10 ** random.uniform(-2, 0), len(again))
        times[kind] = np.r_[times[kind], again]
    name = {kind: "task" + "".join(chr(97 + int(digit)) for digit in str(kind)) for kind in times}
    events = sorted((int(1000 * time), kind) for kind in times for time in times[kind])
    start = np.datetime64("2024-03-18", "ms")
    lines = [f"{start + time} job {name[kind]} finished in 3 ms" for time, kind in events]
    return generated(lines, {(name[a], name[b]) for a, b in links})


def sessions(file, pattern):
    lines = lzma.decompress(file.read_bytes()).decode().split("\n")[:6000]
    logs = patterns.logs(lines, threads=1)
    events, last, steps = timed_events(logs, 0, True), {}, Counter()
    for template, line in zip(events.template.tolist(), events.line, strict=True):
        if id := re.search(pattern, lines[line - 1]):
            steps[last.get(id[1]), template] += 1
            last[id[1]] = template
    totals = Counter(events.template.tolist())
    shares = {(a, b): n / totals[b] for (a, b), n in steps.items() if a not in (None, b) and n > 5}
    allowed, wanted = ({step for step in shares if shares[step] >= least} for least in (0.1, 0.5))

    def score(changes):
        events, kinds, found = run(changes, partial(timed_events, logs, 0))
        template = dict(zip(kinds.tolist(), events.template.tolist(), strict=True))
        return precision_and_recall({(template[a], template[b]) for a, b in found}, allowed, wanted)

    return score


def unrelated(files):
    all_logs = [patterns.logs(file, threads=1) for file in files]

    def shifted(logs, line_order):
        events, random = timed_events(logs, 0, line_order), np.random.default_rng(0)
        span = events.time.max()
        for rows in rows_by_kind(events.template, events.time).values():
            events.time[rows] = (events.time[rows] + random.uniform(0, span)) % span
        return events

    def score(changes):
        count = 0
        for logs in all_logs:
            events, kinds, found = run(changes, partial(shifted, logs))
            template = dict(zip(kinds.tolist(), events.template.tolist(), strict=True))
            count += sum(template[a] != template[b] for a, b in found)
        return count

    return score


@case
def stages(data):
    logs = {
        "a day": linked(kinds=200, lines=200_000, whole_seconds=True, seed=101),
        "an hour": linked(kinds=60, lines=40_000, seconds=3600, whole_seconds=True, seed=701),
        "one template": one_template(702),
        "bursts": one_template(703, 90, burst=4),
        **{name: sessions(data / "patterns" / file, id) for name, (file, id) in SESSIONS.items()},
        "false links": unrelated([data / f"patterns/real/{name}.log.xz" for name in UNRELATED]),
    }
    return Section(
        "Causes without each stage",
        """Precision / recall on logs that no setting was chosen on. The first four are generated,
        two of them in whole seconds; in *one template* and *bursts* a slot's word is the event.
        *Requests* and *incident* are 6,000 lines of Train Ticket (Yu et al. 2023), and *jobs* is a
        generated workflow with concurrent branches. Their truth comes from the request ids, which
        `causes` does not use: within a request, a right link's source comes directly before a tenth
        of its target's records, and a wanted one's before half. *False links* are counted in six
        real logs whose templates were each shifted in time at random. A shift keeps a fixed lag
        between templates that always come together, such as a boot's, and a link between those
        counts too.""",
        ["without", *logs],
        [[name, *(score(changes) for score in logs.values())] for name, changes in WITHOUT.items()],
    )

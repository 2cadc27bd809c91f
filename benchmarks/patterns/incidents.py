"""`diff`, `changes` and `sessions`: what they find, where they stay quiet, and how fast."""

import lzma
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.harness import NEGENT, Section, case, run_process
from benchmarks.patterns.incident_data import SESSION_SETS, f1, faults, rank_of, session_set
from negent import patterns
from negent.patterns._changes.api import find_changes
from negent.patterns._diff.api import compare_logs
from negent.patterns._sessions.api import judge_sessions
from negent.patterns._sessions.settings import Settings as SessionSettings
from negent.patterns.datasets.incidents import FAULTS, incident_log
from negent.patterns.incidents.settings import Settings
from negent.patterns.logfiles.sources import ReadOptions, Sources

WITHOUT = {
    "nothing": {},
    "the id": {"bind": False},
    "clusters": {"clusters": False},
    "dispersion and drift": {"dispersion": (), "drift": 1.0},
    "harm": {"harm": False},
    "the other outcomes' fall": {"complement": False},
    "magnitude": {"magnitude": False},
    "a prior for each family": {"by_family": False},
    "the longest delay of each place": {"waits": False},
    "episodes in the second log": {"episodes": False},
    "delays of hops": {"delays": False},
}
_PIECES, _REAL_LINES = 20, 3000
_PANIC = b"panic: runtime error: index out of range"


def _sources(*logs):
    return Sources(logs, ReadOptions(threads=1))


def _diff(settings, good, bad):
    return compare_logs(_sources(good, bad), 1, None, patterns.LogModel(), settings)


def _dealt(data):
    """Each real log, cut into pieces that are dealt to two sides in turn."""
    for file in sorted((data / "patterns" / "real").glob("*.log.xz")):
        lines = lzma.decompress(file.read_bytes()).splitlines()[:_REAL_LINES]
        if (size := len(lines) // _PIECES) >= 10:
            yield [[x for at, x in enumerate(lines) if at // size % 2 == side] for side in (0, 1)]


@case
def findings(data):
    injected, real, rows = list(faults(data)), list(_dealt(data)), []
    for name, changes in WITHOUT.items():
        diff = partial(_diff, replace(Settings(), **changes))
        results = [diff(good, bad) for _, good, bad, _ in injected]
        ranks = [
            rank_of(f[0]["pod"], r.suspects) or 99 for f, r in zip(injected, results, strict=True)
        ]
        quiet = [not diff(good, calm).findings for _, good, _, calm in injected if calm]
        crashed = [diff(good, [*bad, _PANIC]).findings for good, bad in real]
        panics = [
            sum("panic: runtime" in each.example for each in f if each.example) for f in crashed
        ]
        rows.append([
            name, ranks.count(1), sum(rank <= 3 for rank in ranks),
            sum(bool(result.findings) for result in results), sum(quiet),
            sum(len(f) == n for f, n in zip(crashed, panics, strict=True)), sum(map(bool, panics)),
        ])  # fmt: skip
    return Section(
        "Incidents: suspects and silence, without each stage",
        f"""`diff` on {len(injected)} faults that Yu et al. (Nezha, FSE 2023) injected into Train
        Ticket: how often the faulty service is the first suspect, is among three, and there is a
        finding. *Calm* are the {len(quiet)} stretches before an injection, against the calm minute.
        The scores of suspects were chosen on the odd-numbered faults, and what makes a finding
        on all the pairs, so none is held out.
        Counting error lines gives 7 and 12. *Real* are {len(real)} other real logs, each dealt in
        {_PIECES} pieces to two sides, with one panic line added to the second; some hold incidents
        of their own.""",
        [
            "without", "first", "among three", "with a finding", "calm: silent",
            "real: no other finding", "real: panic found",
        ],
        rows,
    )  # fmt: skip


@case
def onsets(data):
    rows = []
    for fault in (None, *FAULTS):
        logs = [incident_log(fault=fault, share=0.5, seed=seed) for seed in range(100, 110)]
        results = [
            find_changes(_sources(log.lines), patterns.LogModel(), Settings()) for log in logs
        ]
        pairs = [
            (log, result) for log, result in zip(logs, results, strict=True) if result.findings
        ]
        errors = sorted(abs(result.findings[0].time - log.onset) for log, result in pairs if fault)
        named = sum(r.suspects[0].value == log.pod for log, r in pairs if r.suspects)
        rows.append(
            [fault or "none", len(pairs), errors[len(errors) // 2] if errors else None, named]
        )
    return Section(
        "Incidents: onsets",
        """`changes` on ten fresh seeds of `incident_log`: 400 seconds, in which a fault hits half
        the requests through one pod, or about 8% of all.""",
        ["fault", "with a finding", "median error of the onset, s", "pod is first"],
        rows,
    )


@case
def sessions(data):
    def score(normal, test, truth, settings):
        logs = [test] if normal is None else [normal, test]
        return f1(
            judge_sessions(_sources(*logs), len(logs) - 1, None, patterns.LogModel(), settings),
            truth,
        )

    sets, whole = [session_set(data, name) for name in SESSION_SETS], SessionSettings()
    for seed, fault in enumerate(("missing", "order", "repeat"), 100):
        log = incident_log(fault=fault, at=0, share=0.1, seed=seed)
        sets.append((incident_log(seed=seed + 10).lines, log.lines, log.hit))
    variants = {"nothing": whole, "concurrency": replace(whole, concurrency=False)} | {
        f"table {name}": replace(whole, tables=tuple({*whole.tables} - {name}))
        for name in whole.tables
    }
    rows = [[name, *(score(*each, s) for each in sets)] for name, s in variants.items()]
    rows.append(["`--normal`", *(score(None, *each[1:], whole) for each in sets)])
    return Section(
        "Sessions without each stage",
        """F1 of `abnormal`, with no id given. `hdfs` has the real sequences and labels of Xu et
        al. (SOSP 2009), written out as lines; `requests` are Train Ticket's, with faults planted;
        `jobs` is generated. The tables were chosen on these three, where the best simple baseline,
        an unseen set or bigram, gives 0.97, 0.85 and 0.97. The others are from `incident_log`.
        Without `--normal`, its sessions with a usual error are flagged too, and count as false.
        The table of repeats matters only for a loop that runs on, which no set here has.""",
        ["without", *SESSION_SETS, "missing", "order", "repeat"],
        rows,
    )


@case
def speed(data):
    hdfs = lzma.decompress(session_set(data, "hdfs")[0].read_bytes()).decode()
    shop = "\n".join(incident_log(10_000).lines) + "\n"
    copies = {
        "HDFS, text": lambda n: hdfs.replace("blk_", f"blk_{n}").replace(
            "260511 ", f"26{1 + n // 28:02}{1 + n % 28:02} "
        ),
        "shop, JSON": lambda n: shop.replace('trace": "', f'trace": "{n}').replace(
            "2024-", f"{2024 + n}-"
        ),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        good, bad = Path(folder, "good.log"), Path(folder, "bad.log")
        jobs = {"diff": [good, bad], "sessions": [bad, "--normal", good]}
        for name, copy in copies.items():
            for count in (3, 30):
                for side, path in enumerate((good, bad)):
                    with path.open("w") as file:
                        file.writelines(copy(side * count + n) for n in range(count))
                size = (good.stat().st_size + bad.stat().st_size) / 1e6
                rows.append([name, size])
                for job, files in jobs.items():
                    run = run_process([*NEGENT, "patterns", job, *files, "--threads", 1])
                    rows[-1] += size / run.cpu_seconds, run.peak_mb
    return Section(
        "Incidents and sessions: speed and memory",
        """The whole command on one thread, start-up included, in MB of both logs for each second of
        CPU time. The logs are copies of one stretch, with new ids and dates.""",
        ["log", "MB", "diff, MB/s", "peak MB", "sessions, MB/s", "peak MB"],
        rows,
    )

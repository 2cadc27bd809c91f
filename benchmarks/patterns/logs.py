"""Log templates against Drain3 and logfold."""

import csv
import gzip
import json
import random
import string
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import NEGENT, Section, case, run_process, timed
from benchmarks.patterns.grouping import grouping_scores
from benchmarks.patterns.logs_generated import HELD_OUT, TUNED_ON, generate
from negent import patterns

MASK = r"[^\s=,:;()\[\]{}]*\d[^\s=,:;()\[\]{}]*"
THRESHOLDS = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
RAW_THRESHOLD = 0.9
LOGFOLD = f"""
import sys, logfold
masks = [logfold.MaskRule("NUM", {MASK!r}, "<NUM>", True)]
result = logfold.analyze(sys.argv[1], format="plain", multiline=False, threads=1,
                         strategy="sequential", sim_th={RAW_THRESHOLD}, masks=masks)
print(len(result.templates))
"""


def loghub(data):
    """For each system: raw lines, messages and true templates."""
    systems = {}
    for path in sorted((data / "patterns/logs").glob("*_2k.log.gz")):
        with gzip.open(str(path).replace(".gz", "_structured_corrected.csv.gz"), "rt") as stream:
            rows = list(csv.DictReader(stream))
        systems[path.name.partition("_")[0]] = (
            gzip.decompress(path.read_bytes()).decode().splitlines(),
            [row["Content"] for row in rows],
            [row["EventTemplate"] for row in rows],
        )
    return systems


def drain(threshold):
    from drain3 import TemplateMiner
    from drain3.masking import MaskingInstruction
    from drain3.template_miner_config import TemplateMinerConfig

    config = TemplateMinerConfig()
    config.drain_sim_th, config.masking_instructions = threshold, [MaskingInstruction(MASK, "NUM")]
    return TemplateMiner(config=config)


def _scores(systems, form):
    """GA and FGA by system: ours, and Drain3's at the threshold with the best mean."""

    def theirs(threshold, lines):
        miner = drain(threshold)
        return [miner.add_log_message(line)["cluster_id"] for line in lines]

    def ours(lines):
        return patterns.logs(lines).to_frame()["template"].tolist()

    cases = [(each[form], each[2]) for each in systems.values()]
    peers = [[grouping_scores(theirs(t, x), truth) for x, truth in cases] for t in THRESHOLDS]
    return [grouping_scores(ours(x), truth) for x, truth in cases], max(peers, key=np.mean)


def _accuracy_rows(systems, mean):
    columns = np.array([*_scores(systems, 1), *_scores(systems, 0)])
    rows = [*zip(systems, columns.swapaxes(0, 1), strict=True), (mean, columns.mean(1))]
    return [[name, *(f"{ga:.3f} / {fga:.3f}" for ga, fga in cells)] for name, cells in rows]


@case
def accuracy(data):
    columns = ["system", "messages: negent", "Drain3", "raw lines: negent", "Drain3"]
    return [
        Section(
            "Log templates: accuracy on Loghub",
            """GA / FGA on the 2,000-line samples of Loghub with corrected labels: the shares of
            lines and of groups that are grouped exactly as labelled. negent has its one setting,
            which was fitted to these systems. Drain3 masks words with digits and takes, for each
            column, the best of six thresholds. logfold runs Drain's algorithm.""",
            columns,
            _accuracy_rows(loghub(data), "**mean**"),
        ),
        Section(
            "Log templates: accuracy on generated logs",
            """As above, on 2,000 generated lines in the manner of each system, from model-written
            templates (`benchmarks/patterns/systems/`). The 40 systems of the first row are in the
            fit. The 14 below it are not, though their errors were read.""",
            columns,
            _accuracy_rows({name: generate(name) for name in TUNED_ON}, "**mean, tuned on**")[-1:]
            + _accuracy_rows({name: generate(name) for name in HELD_OUT}, "**mean, held out**"),
        ),
    ]


@case
def growth(data):
    def score(network, raw, truth):
        found = patterns.logs(raw, model=patterns.LogModel(growth=network)).to_frame()
        return grouping_scores(found["template"].tolist(), truth)

    networks = {"nothing": patterns.LOGS}
    networks |= {f"`{name}`": patterns.LOGS.without(name) for name in ("slot", "header")}
    sets = loghub(data), {name: generate(name) for name in HELD_OUT}
    rows = [[name] for name in networks]
    for row, network in zip(rows, networks.values(), strict=True):
        for systems in sets:
            scores = np.mean([score(network, raw, truth) for raw, _, truth in systems.values()], 0)
            row.append("{:.3f} / {:.3f}".format(*scores))
    return Section(
        "Log templates without each kind of neuron",
        "Mean GA / FGA on raw lines, with one neuron taken out of the template network.",
        ["without", "Loghub, tuned on", "generated, held out"],
        rows,
    )


def write_mixed(data, path, megabytes):
    """Loghub's raw lines, shuffled again and again, with other digits in their messages."""
    draws, rounds = random.Random(0), []
    pairs = [
        pair
        for raw, messages, _ in loghub(data).values()
        for pair in zip(raw, messages, strict=True)
    ]
    for _ in range(8):
        digits = str.maketrans(string.digits, "".join(draws.sample(string.digits, 10)))
        lines = [line.replace(message, message.translate(digits)) for line, message in pairs]
        rounds.append(("\n".join(draws.sample(lines, len(lines))) + "\n").encode())
    with path.open("wb") as stream:
        while stream.tell() < megabytes * 1e6:
            stream.write(draws.choice(rounds))
    return path


def write_names(path, megabytes):
    """Four messages, of which three hold random words of letters alone."""
    draws = np.random.default_rng(0)
    forms = [
        b"2024-03-01 10:00:00 INFO api: user %b logged in from 10.0.0.7 with key %b\n",
        b"2024-03-01 10:00:00 INFO api: session %b opened by %b in 12 ms\n",
        b"2024-03-01 10:00:00 INFO api: search for %b %b gave 3 results\n",
        b"2024-03-01 10:00:00 INFO api: cache hit for 7%b in shard 3%b\n",
    ]
    with path.open("wb") as stream:
        while stream.tell() < megabytes * 1e6:
            words = draws.integers(97, 123, (10_000, 14), np.uint8).view("S7").tolist()
            stream.writelines(forms[at % 4] % tuple(pair) for at, pair in enumerate(words))
    return path


def write_varied(data, path, lines):
    """Loghub's lines and 4,000 of each generated system, shuffled again and again."""
    pool = [line for raw, _, _ in loghub(data).values() for line in raw]
    pool += [line for name in (*TUNED_ON, *HELD_OUT) for line in generate(name, 4000)[0]]
    draws = random.Random(0)
    with path.open("w") as stream:
        for done in range(0, lines, len(pool)):
            stream.write("\n".join(draws.sample(pool, min(len(pool), lines - done))) + "\n")
    return path


def _command_row(name, path, runs=1):
    commands = (
        [*NEGENT, "patterns", "logs", path, "--threads", 1, "--json"],
        [sys.executable, "-c", LOGFOLD, path],
    )
    turns = zip(*(map(run_process, commands) for _ in range(runs)), strict=True)
    ours, peer = (sorted(each, key=lambda run: run.cpu_seconds)[runs // 2] for each in turns)
    size, found = path.stat().st_size / 1e6, len(json.loads(ours.out)["templates"])
    return [
        name, ours.seconds, ours.cpu_seconds, size / ours.cpu_seconds, ours.peak_mb, found,
        peer.seconds, peer.cpu_seconds, peer.peak_mb, int(peer.out),
        peer.cpu_seconds / ours.cpu_seconds,
    ]  # fmt: skip


@case
def command(data):
    with tempfile.TemporaryDirectory() as folder:
        path, rows = Path(folder, "a.log"), []
        run_process([*NEGENT, "patterns", "logs", write_names(path, 3)])  # compiles
        for size, runs in ((2, 3), (100, 5), (1000, 1)):
            rows.append(_command_row(f"mixed, {size} MB", write_mixed(data, path, size), runs))
        two = run_process([*NEGENT, "patterns", "logs", path, "--threads", 2, "--json"])
        rows.append(["the same, negent on two threads", two.seconds, two.cpu_seconds, *[None] * 8])
        rows.append(_command_row("random names, 100 MB", write_names(path, 100)))
        path.write_text("\n".join(generate("Spring", 200_000)[0]))
        rows.append(_command_row("many names, 26 MB", path))
    return Section(
        "Log templates: the whole command",
        """One thread unless said, start-up and reading included. Mixed logs are Loghub's raw lines
        in random order; the two smaller ones give the median of 3 and 5 runs in turn. With random
        names three lines in four are distinct even with digits masked; there are 4 true templates.
        The last case is the generated Spring log, with 40,000 such lines and 16 true templates.
        logfold 0.5 has Drain3's mask and the threshold that is most accurate on raw lines; it
        reads no timestamps there, and negent does.""",
        ["input", "negent, s", "CPU s", "MB per CPU s", "peak MB", "templates",
         "logfold, s", "CPU s", "peak MB", "templates", "speed-up in CPU time"],
        rows,
    )  # fmt: skip


@case
def varied(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.log")
        ours = [*NEGENT, "patterns", "logs", path, "--json", "--threads"]
        write_mixed(data, path, 1)
        run_process([*ours, 1])  # compiles
        rows = []
        for name, write in (
            ("Loghub, 8 systems", lambda: write_mixed(data, path, 930)),
            ("Loghub and generated, 62 systems", lambda: write_varied(data, path, 7_000_000)),
        ):
            write()
            peer = run_process([sys.executable, "-c", LOGFOLD, path])
            one, two = (run_process([*ours, threads]) for threads in (1, 2))
            rows.append([
                name, one.cpu_seconds, one.peak_mb, len(json.loads(one.out)["templates"]),
                peer.cpu_seconds, int(peer.out), peer.cpu_seconds / one.cpu_seconds,
                one.seconds / two.seconds,
            ])  # fmt: skip
    return Section(
        "Log templates: 7 million lines",
        """The whole command on one thread, with logfold as above. The lines of all systems are
        shuffled together. Of 8 systems few lines are distinct once values are masked. Of 62 there
        are 63,000, and the work on those is not shared among threads. The last column is in wall
        time, so it needs two idle cores.""",
        ["input", "negent, CPU s", "peak MB", "templates", "logfold, CPU s", "templates",
         "speed-up in CPU time", "gain from a second thread"],
        rows,
    )  # fmt: skip


@case
def parameters(data):
    with tempfile.TemporaryDirectory() as folder:
        path = write_mixed(data, Path(folder, "a.log"), 100)
        size = path.stat().st_size / 1e6
        lines = [line for raw, _, _ in loghub(data).values() for line in raw]
        learned, miner = patterns.logs(lines), drain(RAW_THRESHOLD)
        learned.to_frame()  # compiles
        for line in lines:
            miner.add_log_message(line)

        def ours(exact=True):
            return patterns.logs(path, model=learned.model, exact_lines=exact, threads=1).to_frame()

        def theirs():
            matched = ((miner.match(line), line) for line in lines)
            return [
                miner.extract_parameters(c.get_template(), line, exact_matching=False)
                for c, line in matched
                if c
            ]

        frame, peer = timed(ours, 3), timed(theirs)
        masked = timed(lambda: ours(exact=False))
        lists = timed(lambda: frame.value["parameters"].array.__arrow_array__().to_pylist())
    peer_rate = sum(len(line) + 1 for line in lines) / 1e6 / peer.cpu_seconds
    rates = {
        "negent, to a DataFrame": size / frame.cpu_seconds,
        "negent, and on to Python lists": size / (frame.cpu_seconds + lists.cpu_seconds),
        "negent, to a DataFrame with secrets masked": size / masked.cpu_seconds,
        "Drain3, to Python lists": peer_rate,
    }
    return Section(
        "Log templates: matching with parameters",
        """From Python on one thread, with templates learned beforehand. negent reads 100 MB of
        mixed logs from a file and gives each line's template, parameters, fields and more.
        It masks secrets by default; the first two rows have `exact_lines`, as Drain3 masks none.
        Drain3 matches and extracts the 16,000 Loghub lines from memory, with
        `exact_matching` off, which is its fastest setting.""",
        ["matcher", "MB per CPU s", "times Drain3"],
        [[name, rate, rate / peer_rate] for name, rate in rates.items()],
    )

"""All-pairs transfer entropy against pyinform."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import NEGENT, Section, case, run_process, timed
from negent.spikes import entropy, read

DELAYS = 20


def _pyinform(binned, bits, calls):
    """Its seconds for all pairs of different units, scaled from some calls, and the worst gap."""
    from pyinform import transfer_entropy

    rng, count, length = np.random.default_rng(0), binned.unit_count, binned.length
    seconds = gap = 0.0
    for _ in range(calls):
        source, target = rng.choice(count, 2, replace=False)
        delay = int(rng.integers(1, DELAYS + 1))
        series = np.zeros((2, length), np.int32)
        series[0, binned.train(source)] = series[1, binned.train(target)] = 1
        cause, effect = series[0, DELAYS - delay : length - delay + 1], series[1, DELAYS - 1 :]
        run = timed(lambda: transfer_entropy(cause, effect, k=1))  # noqa: B023
        seconds += run.seconds
        gap = max(gap, abs(run.value - bits[source, target, delay - 1]))
    return seconds / calls * count * (count - 1) * DELAYS, gap


def _random(path, units, bins, occupancy):
    rng = np.random.default_rng(0)
    trains = [np.flatnonzero(rng.random(bins) < occupancy) for _ in range(units)]
    ids = np.repeat(np.arange(units), [len(train) for train in trains])
    np.savez(path, times=(np.concatenate(trains) + 0.5) / 1000, ids=ids)
    return path


@case
def all_pairs(data):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        files = {
            f"100 units, 600,000 bins, {share:.1%} filled": _random(
                Path(folder, f"{share}.npz"), 100, 600_000, share
            )
            for share in (0.005, 0.2)
        }
        files["known wiring (.npz)"] = next((data / "spikes/connectivity").glob("*.npz"))
        files["linear track (.csv)"] = data / "spikes/linear_track/spikes.csv"
        for name, path in files.items():
            recording = read(path)
            entropy(recording, delays=DELAYS)
            ours = timed(lambda: entropy(recording, delays=DELAYS, threads=1), 3)  # noqa: B023
            arguments = ["spikes", "entropy", path, "--delays", DELAYS, "--threads", 1, "--json"]
            command = run_process([*NEGENT, *arguments])
            peer, gap = _pyinform(recording.bin(0.001), ours.value.bits, 100)
            times = [ours.seconds, command.seconds, command.peak_mb, peer, peer / ours.seconds]
            rows.append([name, ours.value.method, *times, gap])
    return Section(
        "Transfer entropy of all pairs",
        f"""Bins of 1 ms, {DELAYS} delays, histories of 1, one thread. The call starts from spike
        times and includes binning (median of 3); the command also starts up, reads and prints.
        pyinform is timed on 100 random pairs and delays, already binned, and scaled to all; the
        difference is the largest among those.""",
        [
            *("input", "kernel", "call, s", "command, s", "peak MB"),
            *("pyinform, s", "pyinform / call", "difference, bits"),
        ],
        rows,
    )

"""`dreams watch` beside simple detectors, on public and generated logs."""

import json
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.dreams import anomalies, measures
from benchmarks.dreams.measures import TRAIN_ROWS
from benchmarks.harness import NEGENT, Section, case, run_process
from negent.dreams import datasets, find_regimes, watch
from negent.dreams._watch import api, layout
from negent.dreams._watch.periods import Normal
from negent.dreams._watch.settings import Settings
from negent.dreams.sensors.reading import Reader


def var_energy(values, train_rows, window=20):
    """The trailing mean of a VAR(2)'s squared, standardised errors."""
    from statsmodels.tsa.api import VAR

    values = np.asarray(values)
    values = (values - values[:train_rows].mean(0)) / (values[:train_rows].std(0) + 1e-9)
    weights = VAR(values[:train_rows]).fit(2, trend="n").params
    errors = values[2:] - np.hstack([values[1:-1], values[:-2]]) @ weights
    squares = np.square(errors / (errors[: train_rows - 2].std(0) + 1e-9)).sum(axis=1)
    return pd.Series(np.append([0, 0], squares)).rolling(window, min_periods=1).mean().to_numpy()


def var_alarm(values, train_rows=TRAIN_ROWS):
    energy = var_energy(pd.DataFrame(values).ffill().bfill(), train_rows)
    return energy > 1.5 * energy[20:train_rows].max()


def our_alarm(sensors, train_rows=TRAIN_ROWS):
    return watch(sensors, train_rows=train_rows, threads=1).alarm


def by_negent(log, settings=None):
    named = log.train_rows or log.normal is not None
    monitor = api.fresh(Reader(threads=1), (), settings or Settings(), online=not named)
    if log.normal is not None:
        normal = monitor.reader.read(log.normal)
        monitor.learn(normal, normal.runs(), None)
    result = api.run(monitor, log.frame, Normal(log.train_rows))
    firsts = [(alarm.start, alarm.columns[0]) for alarm in result.alarms]
    return anomalies.Verdict(result.alarm, result.energy, firsts)


def _figures(logs, detect):
    """Each suite's figures by name, and the share of faults that were named first."""
    pairs = [(log, verdict) for log in logs if (verdict := detect(log))]
    figures = {}
    for suite in dict.fromkeys(log.suite for log, _ in pairs):
        scores = anomalies.suite_scores(suite, [pair for pair in pairs if pair[0].suite == suite])
        figures[f"{suite}, {' / '.join(scores)}"] = " / ".join(f"{x:.3g}" for x in scores.values())
    if any(verdict.firsts for _, verdict in pairs) and (named := anomalies.named_first(pairs)):
        figures["right channel first, %"] = f"{100 * np.mean(named):.0f}"
    return figures


@case
def suites(data):
    detectors = by_negent, anomalies.by_range, anomalies.by_var, anomalies.by_nearest
    columns = [_figures(anomalies.read_logs(data), detect) for detect in detectors]
    return Section(
        "Watch: public logs with labelled anomalies",
        """One setting for all. NAB: 29 files (Lavin and Ahmad), by its standard profile, and
        services: 12 of WSD (Zhang and others), both with no normal rows. Tennessee Eastman: 12
        runs (Downs and Vogel). BATADAL (Taormina and others), by its own S. Servers: 6 of ASD (Li
        and others). UCR: 62 (Wu and Keogh). Spacecraft: 41 (Hundman and others). ECG: 2 of MIT-BIH.
        Calendar: New York taxis, and a year of Dutch power with model-labelled holidays. SKAB: 17
        (Katser and Kozitsin), by its own F1 of rows. Elsewhere F1 joins the recall of events and
        the precision of rows (Garg and others), with no point adjustment; "% false" is of the
        sound rows. The method was tuned on all of these, so expect less on other data. *Range*
        alarms 5% beyond the range so far; *VAR* on the Mahalanobis error of 5 rows, past its
        cross-fitted 99.5% quantile; *nearest* on the distance to the nearest normal 64 rows, past
        1.1 times its largest. NAB's stored outputs of ARTime score 75.0 on these files, and those
        of HTM 70.8.""",
        ["suite", "negent", "range", "VAR", "nearest"],
        [[name, *(column.get(name) for column in columns)] for name in columns[0]],
    )


@case
def other_ways(data):
    logs, rows = anomalies.read_logs(data), []
    ways = [
        ("services", "five days", lambda log: 7200),
        ("nab", "the first 15%", lambda log: int(0.15 * len(log.frame))),
        *((suite, "none", lambda log: None) for suite in ("ucr", "ecg", "calendar", "servers")),
    ]
    for suite, name, count in ways:
        own = [log for log in logs if log.suite == suite and log.truth.any()]
        own = [log._replace(train_rows=count(log), grace=log.grace or 10) for log in own]
        detectors = by_negent, anomalies.by_range, anomalies.by_var
        means = [np.mean([anomalies.event_f1(log, by(log)) for log in own]) for by in detectors]
        rows.append([suite, name, *map(float, means)])
    return Section(
        "Watch: the public logs, used the other way",
        """Event F1, with normal rows named in the suites that have none, and with none in those
        that have. Nothing was tuned on these runs. With none, the simple detectors learn from the
        rows that are not scored: the first 15%, at most 750.""",
        ["suite", "normal rows", "negent", "range", "VAR"],
        rows,
    )


@case
def ablations(data):
    def without(*views):
        return {"without": frozenset(views)}

    changes = {
        "nothing": {},
        "own past and noise": without(layout.PAST, layout.NOISE),
        "other channels": without(layout.OTHERS, layout.RESPONSE),
        "the discriminator": without(layout.DISCRIMINATOR),
        "the calendar": without(layout.CALENDAR),
        "the memory": without(*layout.RECALLED),
        "the allowance for drift": {"wander": 0.0},
        "the Gaussian bound": {"bounded": 0.0},
        "room for few rows": {"few_rows": 0, "few_looks": 0.0},
        "the floor": {"faint": 0.0},
        "harmless peaks": {"widest": 1.0},
    }
    logs = anomalies.read_logs(data)
    odd = [log for suite in dict.fromkeys(log.suite for log in logs) for log in _odd(logs, suite)]
    rows = {
        name: _figures(odd, partial(by_negent, settings=replace(Settings(), **change)))
        for name, change in changes.items()
    }
    return Section(
        "Watch: without each stage",
        """The second, fourth and so on of each suite's files, or all of a suite with under three.
        The rules are those of the table of public logs.""",
        ["without", *rows["nothing"]],
        [[name, *figures.values()] for name, figures in rows.items()],
    )


def _odd(logs, suite):
    own = [log for log in logs if log.suite == suite]
    return own[1::2] if len(own) > 2 else own


@case
def skab(data):
    tables = measures.skab_tables(data)
    dirt = {
        "none": lambda sensors: sensors,
        "one -9999 in the training": measures.with_sentinel,
        **{
            f"a stop in rows {row}-{row + 29}": partial(measures.with_stop, start=row)
            for row in (60, 200, 330)
        },
        **{
            f"all rows in a deadband of {width} sd": partial(
                measures.with_deadband, deviations=width
            )
            for width in (1, 2, 3)
        },
    }
    dirty_rows = []
    for name, spoil in dirt.items():
        spoilt = [(spoil(sensors.copy()), labels) for sensors, labels in tables]
        ours, peer = (measures.skab_scores(spoilt, d) for d in (our_alarm, var_alarm))
        dirty_rows.append([name, ours[0], 100 * ours[1], peer[0], 100 * peer[1]])
    for count in 300, 500:
        detectors = (partial(each, train_rows=count) for each in (our_alarm, var_alarm))
        ours, peer = (measures.skab_scores(tables, each, count) for each in detectors)
        name = f"none, but {count} normal rows"
        dirty_rows.append([name, ours[0], 100 * ours[1], peer[0], 100 * peer[1]])
    return Section(
        "Watch: SKAB with dirty data",
        """The first 400 rows are normal. A stop zeroes five of the eight channels. A deadband holds
        each value until the truth is that many training deviations away; at 3, many channels never
        move in the training. This VAR alarms when the 20-row mean of its squared errors passes 1.5
        times the training's highest.""",
        ["dirt", "negent F1", "false alarms, %", "VAR F1", "false alarms, %"],
        dirty_rows,
    )


@case
def steady(data):
    rows = []
    for kind in measures.CLEAN_KINDS:
        counts = []
        for train_rows in (400, 2000):
            plants = [measures.clean_plant(kind, 1000 + seed) for seed in range(10)]
            for detect in (our_alarm, var_alarm):
                counts.append(sum(detect(p, train_rows)[train_rows:].any() for p in plants))
        alarms = watch(plants[0], threads=1).alarms
        rows.append([kind, *map(int, counts), sum(alarm.start >= 1000 for alarm in alarms)])
    return Section(
        "Watch: false alarms on clean logs",
        """Runs with any alarm, out of 10 simulated runs of 10,000 rows and 8 channels, after 400
        or 2,000 rows of training. Red noise keeps 0.9 of each value, coupled channels share three
        red sources, heavy tails are Student's t with 5 degrees, and gappy data lack a tenth.
        Drifting noise rides on a random walk with steps a tenth its size. Seasons are days and
        weeks of hourly rows, and modes last 30 to 90 rows. The last column counts the alarms after
        row 1,000 of one run with no normal rows.""",
        ["noise", "negent, 400", "VAR, 400", "negent, 2,000", "VAR, 2,000", "negent, none"],
        rows,
    )


@case
def pendulum(data):
    from scipy.cluster.vq import kmeans2

    def auroc(energy):
        return measures.auroc(energy[2024:4000:25], energy[4024::25])

    scores = []
    for seed in range(10, 15):
        frame = measures.heavier_gravity(seed)
        result = watch(frame, train_rows=2000, controls="torque")
        mixed, worlds = measures.three_regimes(seed)
        windows = mixed.to_numpy().reshape(-1, 25, 4)
        features = np.hstack([windows.mean(axis=1), windows.std(axis=1)])
        clusters = kmeans2(features / features.std(axis=0), 3, minit="++", seed=seed)[1]
        orbit = find_regimes(mixed, controls="torque").orbit
        scores.append(
            [
                auroc(result.energy),
                auroc(var_energy(frame, 2000, window=25)),
                result.alarm[4000:].mean(),
                measures.adjusted_rand(worlds, orbit.per_row()),
                measures.adjusted_rand(worlds, clusters.repeat(25)),
                orbit.count,
            ]
        )
    names = [
        "gravity +20%: AUROC of negent's energy",
        "the same, VAR(2)",
        "share of the changed rows in which negent alarms",
        "three regimes: adjusted Rand index of negent's symbols",
        "the same, k-means on window means and deviations, told k",
        "symbols that negent chose",
    ]
    return Section(
        "Watch: a noisy pendulum",
        """Pendulum-v1's equations under random torques, with sensor noise of 2% of each deviation,
        five seeds. Energies are read every 25 rows after 2,000 of training; negent's may draw on
        the last 200 rows. The regimes (as usual, mass x 1.5, gravity x 1.3) last 250 rows each.""",
        ["measure", "median", "lowest", "highest"],
        [
            [name, float(np.median(column)), float(column.min()), float(column.max())]
            for name, column in zip(names, np.transpose(scores), strict=True)
        ],
    )


def write_plant(path, rows):
    """Twenty channels: twelve by themselves, and eight that share three sources."""
    import pyarrow as pa
    import pyarrow.csv

    generator = np.random.default_rng(0)
    red = np.array([datasets.red_noise(generator, rows, 0.8) for _ in range(15)])
    coupled = generator.normal(size=(8, 3)) @ red[:3] + 0.2 * generator.normal(size=(8, rows))
    values = 50 + np.vstack([red[3:], coupled])
    values[0, rows // 2 : rows // 2 + 200] += 8
    columns = {f"s{index}": column.round(4) for index, column in enumerate(values)}
    times = np.datetime64("2025-01-01T00:00:00") + np.arange(rows)
    pyarrow.csv.write_csv(pa.table({"time": times, **columns}), path)


@case
def scale(data):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plant.csv")
        for count in (1000, 100_000, 1_000_000):
            write_plant(path, count)
            train_rows = min(count * 2 // 5, 10_000)
            command = [*NEGENT, "dreams", "watch", path, "--train-rows", train_rows, "--json"]
            if count == 1000:
                run_process(command)
            ours = run_process(command)
            peer = run_process([sys.executable, "-m", __spec__.name, path, train_rows])
            alarms = len(json.loads(ours.out)["alarms"])
            figures = [ours.cpu_seconds, ours.peak_mb]
            rows.append([f"{count:,}", alarms, *figures, peer.cpu_seconds, peer.peak_mb])
        frame = pd.read_csv(path, nrows=3000)
    model, singles = (
        watch(frame[:2000], train_rows=2000).model,
        [frame[k : k + 1] for k in range(2000, 3000)],
    )
    start = time.process_time()
    for row in singles:
        model.update(row)
    milliseconds = time.process_time() - start
    return Section(
        "Watch: time and memory",
        f"""Whole commands on a CSV file of 20 channels and a time column, with one planted fault.
        Channels are scored on all cores. The peer is a script that reads with pandas and runs one
        VAR. `update` of one row, as a DataFrame, takes {milliseconds:.2f} ms.""",
        ["rows", "alarms", "negent, CPU s", "MB", "VAR, CPU s", "MB"],
        rows,
    )


if __name__ == "__main__":
    sensors = pd.read_csv(sys.argv[1], engine="pyarrow", index_col="time")
    print(var_alarm(sensors, int(sys.argv[2])).sum())

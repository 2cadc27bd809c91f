"""The demo's jobs. Each runs on generated data, and says how its result compares with the truth."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from negent import bridges, dreams, patterns, spikes, teams
from negent.core.io.files import atomic_write
from negent.core.progress import Progress
from negent.core.results import Result


class Example(NamedTuple):
    """`run` takes a folder for its input files, and returns a result and a remark on it."""

    engine: str
    title: str
    run: Callable[[Path, Progress], tuple[Result, str]]


def _roster(folder: Path, progress: Progress) -> tuple[Result, str]:
    nurses = [f"nurse {letter}" for letter in "ABCDEFGHIJKL"]
    days = [f"{day:%a %d}" for day in pd.date_range("2027-02-01", periods=14)]
    shifts = ["early", "late", "night"]
    model = teams.Model()
    duty = model.variables("duty", (nurses, days), ["off", *shifts])
    today, tomorrow = duty[:, :-1], duty[:, 1:]
    hours = duty.map({"off": 0, "early": 8, "late": 8, "night": 10}).sum(axis=1)
    model.add((duty[..., None] == shifts).sum(axis=0) == [3, 3, 2], name="cover")
    model.add((hours >= 72) & (hours <= 88), name="contract")
    model.add((today == "night").implies(tomorrow.isin(["off", "night"])), name="sleep")
    model.add((today == "late").implies(tomorrow != "early"), name="rest")
    model.runs(duty, shifts, at_least=2, at_most=5, name="days in a row")
    model.runs(duty, "off", at_least=2, name="days off in a row")
    asked = np.random.default_rng(0).random(duty.shape) < 0.2
    model.add(duty[asked] == "off", weight=1, name="day off")
    result = teams.solve(model, time=2, progress=progress)
    roster, letters = result[duty], {"off": ".", "early": "E", "late": "L", "night": "N"}
    rows = (" ".join(letters[shift] for shift in row) for row in roster)
    grid = "".join(f"{nurse}   {row}\n" for nurse, row in zip(nurses, rows, strict=True))
    granted = (roster[asked] == "off").sum()
    return result, f"{grid}{granted} of {asked.sum()} requests for a day off are granted."


def _templates(folder: Path, progress: Progress) -> tuple[Result, str]:
    log = patterns.datasets.service_log(incident_at=0.7)
    path = _write(folder / "shop.log", "\n".join(log.lines))
    result = patterns.logs(path, surprising=5, progress=progress)
    return result, f"{path} was written from {len(set(log.templates))} templates."


def _incident(folder: Path, progress: Progress) -> tuple[Result, str]:
    log = patterns.datasets.incident_log(fault="slow")
    path = _write(folder / "incident.log", "\n".join(log.lines))
    since = datetime.fromtimestamp(log.onset or 0, UTC)
    return patterns.changes(path, progress=progress), f"{log.pod} was slowed at {since:%H:%M:%S}."


def _sessions(folder: Path, progress: Progress) -> tuple[Result, str]:
    log = patterns.datasets.incident_log(fault="order", at=0, share=0.03)
    path = _write(folder / "requests.log", "\n".join(log.lines))
    result = patterns.sessions(path, progress=progress)
    found = len({each.id for each in result.abnormal if each.fault == "order"} & set(log.hit))
    return result, f"{found} of {len(log.hit)} requests with steps swapped were found."


def _wiring(folder: Path, progress: Progress) -> tuple[Result, str]:
    network = spikes.datasets.wired_network(inhibitory=0.2, rate=10)
    result = spikes.connectivity(network.recording, progress=progress)
    found = {(edge.source, edge.target) for edge in result.edges}
    true = set(network.edges)
    return result, f"{len(found & true)} of {len(true)} synapses found, {len(found - true)} false."


def _sequences(folder: Path, progress: Progress) -> tuple[Result, str]:
    planted = spikes.datasets.planted_sequences(2, units=60, seconds=60, events=20)
    result = spikes.sequences(planted.recording, progress=progress)
    return result, f"{len(planted.times)} sequences were planted."


def _choices(folder: Path, progress: Progress) -> tuple[Result, str]:
    maze = spikes.datasets.choice_trials()
    result = spikes.sequences(
        maze.recording, epochs=maze.trials, condition="choice", progress=progress
    )
    return result, f"One sequence for each choice was planted in {len(maze.trials)} trials."


def _what_if(folder: Path, progress: Progress) -> tuple[Result, str]:
    heater = dreams.datasets.Heater(lags=(4, 15), dead_time=6, load=0.3)
    log = heater.log(1200).drop(columns="jacket")
    path = _write(folder / "heater.csv", log.to_csv(index=False))
    plant = dreams.fit(path, controls=["valve"], progress=progress).model
    valve, truth = np.repeat([50, 62, 42, 100], [40, 90, 90, 80]), []
    again = replace(heater, seed=1)
    for opening in valve:
        truth.append(again.read()["temperature"])
        again.step(opening)
    # The true temperatures give the starting state; the later ones are only drawn beside the run.
    result = dreams.simulate(plant, pd.DataFrame({"valve": valve, "temperature": truth}))
    rows = result.to_frame()
    misses = (rows.temperature - truth).abs().groupby(rows.phase, sort=False).mean()
    errors = ", ".join(f"{miss:.1f} when {phase}" for phase, miss in misses.items())
    return result, f"Learned from {path}. Mean error against the true heater, in degrees: {errors}."


def _pendulum(folder: Path, progress: Progress) -> tuple[Result, str]:
    result = dreams.train("Pendulum-v1", steps=400, progress=progress)
    mean_return = dreams.eval(result.agent, episodes=10).mean_return
    return result, f"Mean return on 10 fresh episodes: {mean_return:.0f} (-200 counts as solved)."


def _pump(folder: Path, progress: Progress) -> tuple[Result, str]:
    log = dreams.datasets.pump_log()
    path = _write(folder / "pump.csv", log.frame.to_csv(index=False))
    result = dreams.watch(path, train_rows=log.train_rows, progress=progress)
    faults = ", ".join(f"{fault.column} at row {fault.start}" for fault in log.faults)
    return result, f"The faults planted in {path}: {faults}."


def _causes(folder: Path, progress: Progress) -> tuple[Result, str]:
    text, links = bridges.datasets.linked_log(kinds=24, lines=30_000)
    path = _write(folder / "services.log", text)
    return bridges.causes(path, progress=progress), f"{len(links)} links were planted in {path}."


def _motifs(folder: Path, progress: Progress) -> tuple[Result, str]:
    trace = bridges.datasets.machine_trace()
    path = _write(folder / "machine.csv", trace.frame.to_csv(index=False))
    faults = sum(bool(run.fault) for run in trace.runs)
    remark = f"{len(trace.cycles)} cycles and {faults} faults of order were planted in {path}."
    return bridges.motifs(path, progress=progress), remark


def _write(path: Path, text: str) -> Path:
    with atomic_write(path) as stream:
        stream.write(text.encode())
    return path


EXAMPLES = (
    Example("teams", "a fortnight's roster for twelve nurses", _roster),
    Example("patterns", "the templates of a raw log", _templates),
    Example("patterns", "what changed in a log, since when and where", _incident),
    Example("patterns", "requests that left their workflow", _sessions),
    Example("spikes", "the wiring of a simulated network", _wiring),
    Example("spikes", "sequences among random spikes", _sequences),
    Example("spikes", "sequences that tell an animal's choice", _choices),
    Example("dreams", "what if a heater's valve moved like this", _what_if),
    Example("dreams", "swinging up a pendulum from 400 steps", _pendulum),
    Example("dreams", "faults in a pump's sensor log", _pump),
    Example("causes", "what triggers what in a log", _causes),
    Example("motifs", "a machine's cycles, and steps out of order", _motifs),
)

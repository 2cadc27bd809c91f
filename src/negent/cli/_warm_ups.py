"""Small jobs that reach the kernels of users' jobs, each to be run in an empty folder."""

import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from negent import bridges, dreams, patterns, spikes, teams
from negent.cli.main import main


def _tables() -> None:
    teams.convert(teams.datasets.radio_frequencies(), to="masts.wcsp")
    teams.convert(teams.datasets.spin_glass(40), to="spins.uai")
    teams.convert(teams.datasets.fault_diagnosis(), to="faults.uai")
    _negent(
        "teams solve masts.wcsp --work 1000000 --threads 1",
        "teams solve spins.uai --work 1000000 --threads 1",
        "teams run masts.wcsp --agents 2 --rounds 10 --threads 1",
        "teams beliefs faults.uai",
        "teams marginals faults.uai --threads 1",
        "teams marginals spins.uai --no-exact --time 1 --threads 1",
        "teams sample faults.uai",
        "teams sample spins.uai",
    )


def _plans() -> None:
    for model in teams.datasets.shift_roster(12, 14), teams.datasets.task_assignment():
        teams.solve(model, work=1_000_000, threads=1)
        teams.run(model, agents=2, rounds=10, threads=1)


def _networks() -> None:
    teams.convert(teams.datasets.random_network(), to="network.bif")
    cases = teams.sample("network.bif", count=40).to_frame()
    cases.mask(np.random.default_rng(0).random(cases.shape) < 0.3).to_csv("cases.csv", index=False)
    _negent(
        "teams marginals network.bif --variables x9,x20 --joint --threads 1",
        "teams marginals network.bif --cases cases.csv --variables x9 --out rows.csv --threads 1",
        "teams marginals network.bif --variables x9 --no-exact --work 2 --threads 1",
        "teams solve network.bif --over x9,x20 --threads 1",
        "teams fit network.bif cases.csv --save fitted.bif --threads 1",
    )


def _logs() -> None:
    patterns.datasets.service_log(incident_at=0.7).write("app.log")
    patterns.datasets.incident_log(fault="slow").write("bad.log")
    lines = patterns.datasets.service_log().lines
    objects = (json.dumps({"msg": line, "pod": "a"}) for line in lines)
    _write("app.jsonl", [f"2024-03-01T09:00:00Z stdout F {each}" for each in objects])
    _negent(
        "patterns logs app.log --surprising 3 --out rows.csv --save app.negent",
        "patterns logs app.jsonl --model app.negent --out rows.parquet",
        "patterns diff app.log bad.log",
        "patterns changes bad.log",
        "patterns sessions bad.log",
    )


def _text() -> None:
    _write("unspaced.txt", patterns.datasets.unspaced_text(300).lines)
    _write("text.txt", patterns.datasets.phrased_text(300).lines)
    _write("price.rules", ['price = ANY NUMBER "euros"'])
    _negent(
        "patterns words unspaced.txt --out words.csv",
        "patterns phrases text.txt --out phrases.csv",
        "patterns match price.rules text.txt",
        "patterns explain price.rules 'for 3 euros'",
    )


def _recordings() -> None:
    planted = spikes.datasets.planted_sequences(1, units=40, seconds=40, events=15)
    _write_spikes("planted.csv", planted.recording)
    _write_spikes("wired.csv", spikes.datasets.wired_network(inhibitory=0.2, rate=10).recording)
    _negent(
        "spikes connectivity wired.csv --out edges.csv",
        "spikes entropy wired.csv",
        "spikes sequences planted.csv --save planted.negent",
        "spikes replay planted.csv --model planted.negent",
        "spikes train --trials 4",
    )


def _signals() -> None:
    spikes.flow(spikes.datasets.coupled_signals(2, 100).values, estimator="ksg")


def _sensors() -> None:
    dreams.datasets.pump_log().frame.to_csv("pump.csv", index=False)
    _negent("dreams watch pump.csv --train-rows 1000 --out rows.csv", "dreams watch pump.csv")


def _plants() -> None:
    dreams.datasets.Heater(lags=(2, 4), dead_time=1).log(80).to_csv("heater.csv", index=False)
    _negent(
        "dreams fit heater.csv --controls valve --ignore jacket --save heater.plant",
        "dreams simulate heater.plant heater.csv --out rows.csv",
    )


def _causes() -> None:
    _write("app.log", [bridges.datasets.linked_log(10, 2000).text])
    _negent("causes app.log")


def _motifs() -> None:
    bridges.datasets.machine_trace(30).frame.to_csv("machine.csv", index=False)
    _negent("motifs machine.csv")


def _negent(*lines: str) -> None:
    for line in lines:
        if status := main(shlex.split(line)):
            sys.exit(status)


def _write(file: str, lines: list[str]) -> None:
    Path(file).write_text("\n".join(lines), encoding="utf-8")


def _write_spikes(file: str, recording: spikes.Recording) -> None:
    units = np.repeat(recording.units, np.diff(recording.offsets))
    pd.DataFrame({"unit": units, "time": recording.times}).to_csv(file, index=False)


WARM_UPS: dict[str, Callable[[], None]] = {
    "teams.tables": _tables,
    "teams.plans": _plans,
    "teams.networks": _networks,
    "patterns.logs": _logs,
    "spikes.recordings": _recordings,
    "spikes.signals": _signals,
    "dreams.sensors": _sensors,
    "dreams.plants": _plants,
    "patterns.text": _text,
    "causes": _causes,
    "motifs": _motifs,
}

if __name__ == "__main__":
    WARM_UPS[sys.argv[1]]()

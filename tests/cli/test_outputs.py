"""Every command's JSON, table and report, on inputs whose names try to be more than text."""

import csv
import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from negent import bridges, dreams, patterns, spikes
from tests.cli.commands import COMMANDS, arguments_of
from tests.report.browsing import narrow_browser, opened

HOSTILE = "=<script>alert(1)</script>\x1b[2J[bold]$x^$"
MODELS = Path(__file__).parents[1] / "dreams" / "models"
AGENT = shlex.quote(str(MODELS / "agent.negent"))
ARGUMENTS = {
    "teams beliefs": "problem.cfn",
    "teams convert": "problem.cfn --to problem.wcsp",
    "teams fit": "network.bif cases.csv",
    "teams marginals": "problem.cfn",
    "teams run": "problem.cfn --agents 2 --rounds 5",
    "teams sample": "problem.cfn",
    "teams solve": "problem.cfn",
    "patterns changes": "incident.log",
    "patterns diff": "app.log --split-at 2024-03-18T12:00",
    "patterns explain": f"price.rules 'for {HOSTILE} 3 euros'",
    "patterns logs": "app.log --surprising 3",
    "patterns match": "price.rules text.txt",
    "patterns phrases": "text.txt",
    "patterns sessions": "incident.log",
    "patterns words": "text.txt",
    "spikes bursts": "spikes.csv",
    "spikes connectivity": "spikes.csv",
    "spikes entropy": "spikes.csv",
    "spikes flow": "pump.csv",
    "spikes info": "spikes.csv",
    "spikes replay": "spikes.csv --model spikes.model --events trials.csv",
    "spikes sequences": "spikes.csv --count 1 --duration 0.1 --epochs trials.csv --condition c",
    "spikes train": "--trials 4",
    "dreams eval": f"{AGENT} --episodes 1",
    "dreams fit": "heater.csv --controls valve --ignore jacket",
    "dreams ideas": AGENT,
    "dreams simulate": "heater.plant heater.csv",
    "dreams train": "Pendulum-v1 --steps 10",
    "dreams watch": "pump.csv --train-rows 1000",
    "causes": "app.log",
    "motifs": "machine.csv",
}


@pytest.fixture(scope="module")
def browser():
    with narrow_browser() as it:
        yield it


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    first, other = np.random.default_rng(0).uniform(0, 60, (2, 300)).round(4)
    trains = [(HOSTILE, first), ("b", first + 0.004), ("c", first + 0.03), ("d", other)]
    pump, machine = dreams.datasets.pump_log().frame, bridges.datasets.machine_trace(30).frame
    name = HOSTILE.replace("\x1b[2J[bold]", "")
    incident = patterns.datasets.incident_log(600, fault="order").lines
    escaped = json.dumps(HOSTILE)[1:-1]
    heater = dreams.datasets.Heater(lags=(2, 4), dead_time=1).log(64)
    files = {
        "problem.cfn": f"""{{"problem": {{"name": "p", "mustbe": "<99"}},
            "variables": {{"{name}": ["{name}", "b"], "y": ["a", "b"]}},
            "functions": {{"f": {{"scope": [0, 1], "costs": [0, 1, 2, 3]}}}}}}""",
        "network.bif": f"""variable "{name}" {{ type discrete [2] {{ "{name}", b }}; }}
            probability ("{name}") {{ table 0.5, 0.5; }}""",
        "cases.csv": f"{name},{HOSTILE}\nb,1\n{name},2\n",
        "app.log": bridges.datasets.linked_log(10, 2000).text.replace(" by ", f" {HOSTILE} "),
        "incident.log": "\n".join(incident).replace("payment-2", escaped).replace("card", escaped),
        "price.rules": 'price = ANY NUMBER "euros"\n',
        "text.txt": "".join(f"{HOSTILE} {i} euros for fish and chips\n" for i in range(40)),
        "spikes.csv": "unit,time\n" + "".join(f"{u},{t}\n" for u, times in trains for t in times),
        "trials.csv": "start,stop,c\n"
        + "".join(f"{t},{t + 3},{[HOSTILE, 1][t % 2]}\n" for t in range(0, 60, 3)),
        "pump.csv": pump.rename(columns={pump.columns[1]: HOSTILE}).to_csv(index=False),
        "heater.csv": heater.rename(columns={"temperature": HOSTILE}).to_csv(index=False),
        "machine.csv": machine.rename(columns={machine.columns[1]: HOSTILE}).to_csv(index=False),
    }
    for file, text in files.items():
        (folder / file).write_text(text)
    spikes.sequences(folder / "spikes.csv", 1, 0.1).save(folder / "spikes.model")
    plant = dreams.Plant.load(MODELS / "plant.negent")
    replace(plant, outputs=(HOSTILE, "jacket")).save(folder / "heater.plant")
    return folder


@pytest.fixture
def run(request, cli, inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    command = request.param
    return lambda *flags: cli(*command.split(), *shlex.split(ARGUMENTS[command]), *flags)


every_command = pytest.mark.parametrize("run", ARGUMENTS, indirect=True)


def test_no_command_with_a_report_is_left_out():
    assert set(ARGUMENTS) == {name for name in COMMANDS if "--report" in arguments_of(name)}


@every_command
def test_text_stays_text_in_the_terminal_and_a_spreadsheet(run, tmp_path):
    done = run("--out", tmp_path / "table.csv")
    assert (done.code, "\x1b" in done.out + done.err) == (0, False), done.err
    with (tmp_path / "table.csv").open(newline="") as stream:
        header, *rows = csv.reader(stream)
    assert all(len(row) == len(header) for row in rows)
    assert not [cell for row in (header, *rows) for cell in row if cell.startswith("=")]


@every_command
def test_the_report_opens_and_its_tables_sort_and_filter(run, browser, tmp_path):
    assert run("--json", "--report", tmp_path / "page.html").json
    with opened(browser, tmp_path / "page.html") as page:
        assert page.inner_text(".summary")
        for listing in page.locator(".listing").all():
            heading = listing.locator("th").first
            heading.locator("button").click()
            assert heading.get_attribute("aria-sort") == "ascending"
            listing.locator("input").fill("no cell holds this")
            assert listing.locator("tbody tr:visible").count() == 0

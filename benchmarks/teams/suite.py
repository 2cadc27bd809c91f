"""The problems on which `solve` is compared, and toulbar2's runs on them."""

import csv
import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.teams import toulbar2
from negent.teams import datasets, read
from negent.teams.formats.writing import write

SECONDS = 10
# toulbar2 needs a quarter of an hour, so its runs are kept here until the folder is deleted.
KEPT = Path("build/benchmarks/toulbar2")
GENERATED = {
    "spin glass, 100 x 100": lambda: datasets.spin_glass(100, seed=100),
    "Potts, 60 x 60 x 8": lambda: datasets.potts_image(60, seed=100),
    "random tables, 100 x 10": lambda: datasets.random_tables(100, 10, 1000, seed=100),
    "radio, 120 x 12": lambda: datasets.radio_frequencies(seed=100),
    "MaxSAT, 150 x 1000": lambda: datasets.random_clauses(seed=100),
}


class Entry(NamedTuple):
    name: str
    path: Path | None = None
    colors: int | None = None

    def problem(self):
        return read(self.path, colors=self.colors) if self.path else GENERATED[self.name]().build()

    def toulbar2(self):
        return [self.toulbar2_mode(mode) for mode in toulbar2.MODES]

    def toulbar2_mode(self, mode):
        kept = KEPT / f"{self.name.replace('/', '_')}.{mode}.json"
        if not kept.exists():
            with tempfile.TemporaryDirectory() as folder:
                run = self._run(mode, Path(folder, "generated.wcsp"))
            KEPT.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(run))
        return toulbar2.Run(*json.loads(kept.read_text()))

    def _run(self, mode, spare):
        if self.path:
            return toulbar2.run(self.path, mode, SECONDS, self.colors)
        problem = self.problem()
        write(problem, spare)
        run = toulbar2.run(spare, mode, SECONDS)
        # A WCSP has no negative costs, so the file's differ from the problem's by a constant.
        anywhere = problem.sizes * 0
        shift = problem.total(anywhere) - read(spare).total(anywhere)
        trace = [(seconds, cost + shift) for seconds, cost in run.trace]
        return run._replace(trace=trace, bound=run.bound and run.bound + shift)


def files(data, *, small=False):
    """The data's problems; with `small`, those that serve as format and marginals samples."""
    with (data / "teams" / "answers.csv").open() as table:
        rows = {
            row["file"]: row["task"] for row in csv.DictReader(table) if row["task"] != "refuse"
        }
    return [
        Entry(name, data / "teams" / name, int(task[7:]) if task.startswith("colour") else None)
        for name, task in rows.items()
        if name.startswith(("formats", "marginals")) == small
    ]


def generated():
    return [Entry(name) for name in GENERATED]

"""The problems on which `solve` is compared, and toulbar2's runs on them."""

import csv
import json
from pathlib import Path
from typing import NamedTuple

from benchmarks.teams import toulbar2
from negent.teams import read

SECONDS = 10
# toulbar2 needs a quarter of an hour, so its runs are kept here until the folder is deleted.
KEPT = Path("build/benchmarks/toulbar2")


class Entry(NamedTuple):
    name: str
    path: Path
    colors: int | None
    best: float | None = None

    def problem(self):
        return read(self.path, colors=self.colors)

    def toulbar2(self):
        return [self.toulbar2_mode(mode) for mode in toulbar2.MODES]

    def toulbar2_mode(self, mode):
        kept = KEPT / f"{self.name.replace('/', '_')}.{mode}.json"
        if not kept.exists():
            run = toulbar2.run(self.path, mode, SECONDS, self.colors)
            KEPT.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(run))
        return toulbar2.Run(*json.loads(kept.read_text()))


def files(data, *, small=False):
    """The data's problems; with `small`, those that serve as format and marginals samples."""
    with Path(__file__).with_name("best_known.csv").open() as table:
        rows = list(csv.DictReader(table))
    return [
        Entry(
            row["file"],
            data / "teams" / row["file"],
            int(row["colors"]) if row["colors"] else None,
            float(row["best"]) if row["best"] else None,
        )
        for row in rows
        if row["file"].startswith(("formats", "marginals")) == small
    ]

"""`python -m benchmarks.data fetch|check FOLDER`. Only `fetch` uses the network."""

from pathlib import Path

import cyclopts

from benchmarks.data import fetching
from benchmarks.harness import DATA

app = cyclopts.App(name="python -m benchmarks.data")


@app.command
def fetch(folder: Path, *, server: str = "https://github.com"):
    """Fetch the public files that the folder lacks. Their licences are in manifest.toml."""
    checksums, faults = fetching.read_checksums(), []
    for source in fetching.read_sources():
        if "files" in source:
            print(f"{source['repository']} (licence: {source['licence']})", flush=True)
            faults += fetching.fetch(source, checksums, folder, server)
    print(*faults, sep="\n")
    check(folder)
    if faults:
        raise SystemExit("some files could not be fetched")


@app.command
def check(folder: Path = DATA):
    """Say which data the folder lacks, and fail if any differ from those of our tables."""
    checksums = fetching.read_checksums()
    found = {pattern: fetching.checksum(folder, pattern) for pattern in checksums}
    absent = [pattern for pattern in checksums if found[pattern] is None]
    differ = [pattern for pattern in checksums if found[pattern] not in (None, checksums[pattern])]
    print(f"{len(checksums) - len(absent) - len(differ)} of {len(checksums)} entries are right.")
    if absent:
        print("Absent, so their cases are skipped:", *absent, sep="\n  ")
    if differ:
        raise SystemExit("\n  ".join(["These differ from ours:", *differ]))


if __name__ == "__main__":
    app()

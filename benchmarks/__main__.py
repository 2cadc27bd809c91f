"""Run benchmarks: `python -m benchmarks [ENGINE[.JOB[.CASE]]]... [--publish]`."""

import re
import subprocess
import sys
import time
from datetime import date
from importlib import import_module
from pathlib import Path

import cyclopts

import negent
from benchmarks.harness import CASES, DATA, DataFolder, Section

HERE = Path(__file__).parent
TABLES = HERE.parent / "build" / "benchmarks"
PAGES = HERE.parent / "docs" / "benchmarks"
TITLES = {
    "teams": "planning and probabilistic reasoning",
    "patterns": "logs and text",
    "spikes": "recordings and signals",
    "dreams": "control and anomaly detection",
    "bridges": "causes and motifs",
}
_CASE = re.compile(r"^@case\ndef (\w+)", re.MULTILINE)
_TABLE = re.compile(r"<!-- (\S+) -->\n(.*?)<!-- end -->", re.DOTALL)
_SKIPPED = 77  # the exit status of a case whose peer or data are missing


def main(*names: str, data: Path = DATA, run: bool = True, publish: bool = False):
    """Run the cases whose names start with one of `names`, or all.

    Parameters
    ----------
    data
        The folder of public data sets.
    run
        Measure. Each case leaves its table in build/benchmarks.
    publish
        Put the tables of these cases into docs/benchmarks.
    """
    cases = [name for name in all_cases() if _is_asked_for(name, names)]
    if not cases:
        raise SystemExit(f"no benchmark is called {' or '.join(names)}")
    statuses = {name: _run_apart(name, data) for name in cases} if run else {}
    if publish:
        publish_tables([name for name in cases if not statuses.get(name)])
    if skipped := [name for name, status in statuses.items() if status == _SKIPPED]:
        print("Skipped:", *skipped)
    if failed := [name for name, status in statuses.items() if status not in (0, _SKIPPED)]:
        raise SystemExit(f"Failed: {' '.join(failed)}")


def all_cases():
    """The names of all cases, from their source: importing them would need every peer."""
    return sorted(
        f"{file.parent.name}.{file.stem}.{function}"
        for file in HERE.glob("*/*.py")
        for function in _CASE.findall(file.read_text(encoding="utf-8"))
    )


def _is_asked_for(name, names):
    return not names or any(f"{name}.".startswith(f"{asked}.") for asked in names)


def _run_apart(name, data):
    """Each case has a process, so that none warms, fills or ends another's."""
    code = "import sys; from benchmarks.__main__ import run_case; run_case(*sys.argv[1:])"
    command = [sys.executable, "-c", code, name, data.resolve()]
    return subprocess.run(command, cwd=HERE.parent, check=False).returncode


def run_case(name, data):
    start = time.perf_counter()
    try:
        import_module(f"benchmarks.{name.rpartition('.')[0]}")
        found = CASES[name](DataFolder(data))
    except (ModuleNotFoundError, FileNotFoundError) as error:
        print(f"{name}: skipped, as a peer or a data set is missing: {error}\n")
        sys.exit(_SKIPPED)
    text = "\n".join(one.markdown() for one in ([found] if isinstance(found, Section) else found))
    text += f"\n*`{name}`, negent {negent.__version__}, {date.today()}.*\n"
    TABLES.mkdir(parents=True, exist_ok=True)
    (TABLES / f"{name}.md").write_text(text, encoding="utf-8")
    print(f"{text}({time.perf_counter() - start:.0f} s)\n", flush=True)


def publish_tables(names):
    """Rewrite the engines' pages. A case that was not run again keeps its table."""
    for engine in {name.partition(".")[0] for name in names}:
        page = PAGES / f"{engine}.md"
        tables = dict(_TABLE.findall(page.read_text(encoding="utf-8")))
        for name in names:
            if (file := TABLES / f"{name}.md").exists():
                tables[name] = file.read_text(encoding="utf-8")
        page.write_text(page_text(engine, tables), encoding="utf-8")


def page_text(engine, tables):
    head = f"# Benchmarks: {TITLES[engine]}\n\n"
    head += "`make bench` writes this page. [The summary](../benchmarks.md) gives the method.\n"
    names = [name for name in all_cases() if name.startswith(engine) and name in tables]
    names.sort(key=lambda name: "ablation" in name)
    parts = [f"<!-- {name} -->\n{tables[name].rstrip()}\n\n<!-- end -->\n" for name in names]
    return "\n".join([head, *parts])


if __name__ == "__main__":
    cyclopts.run(main)

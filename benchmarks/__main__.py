"""Run benchmarks: `python -m benchmarks [ENGINE[.JOB[.CASE]]]... [--publish]`."""

import os
import re
from importlib import import_module
from pathlib import Path

import cyclopts

from benchmarks.harness import CASES, Section

HERE = Path(__file__).parent
TABLES = HERE.parent / "build" / "benchmarks"
PAGE = HERE.parent / "docs" / "benchmarks.md"
MARK = "<!-- `make bench` writes all that follows. -->\n"
ENGINES = ("teams", "patterns", "spikes", "dreams", "bridges")
DATA = Path(os.environ.get("NEGENT_DATA", HERE.parents[1] / "shared" / "data"))


def main(*names: str, data: Path = DATA, run: bool = True, publish: bool = False):
    """Run the cases whose names start with one of `names`, or all.

    Parameters
    ----------
    data
        The folder of public data sets.
    run
        Measure. Each case leaves its table in build/benchmarks.
    publish
        Put the tables in build/benchmarks into docs/benchmarks.md.
    """
    if run:
        TABLES.mkdir(parents=True, exist_ok=True)
        for name, function in find_cases(names).items():
            try:
                found = function(data)
            except (ModuleNotFoundError, FileNotFoundError) as error:
                print(f"{name}: skipped, as a peer or a data set is missing: {error}\n")
                continue
            sections = [found] if isinstance(found, Section) else found
            text = "\n".join(section.markdown() for section in sections)
            (TABLES / f"{name}.md").write_text(text, encoding="utf-8")
            print(text, flush=True)
    if publish:
        publish_tables()


def find_cases(names):
    def wanted(name):
        pairs = [(f"{name}.", f"{asked}.") for asked in names]
        return not names or any(a.startswith(b) or b.startswith(a) for a, b in pairs)

    for file in sorted(HERE.glob("*/*.py")):
        if wanted(module := f"{file.parent.name}.{file.stem}"):
            import_module(f"benchmarks.{module}")
    cases = {name: function for name, function in CASES.items() if wanted(name)}
    if not cases:
        raise SystemExit(f"no benchmark is called {' or '.join(names)}")
    return cases


def publish_tables():
    """Rewrite the page below its mark. A case that was not run again keeps its table."""
    head, body = PAGE.read_text(encoding="utf-8").split(MARK)
    tables = dict(re.findall(r"<!-- (\S+) -->\n(.*?)<!-- end -->", body, re.DOTALL))
    tables |= {file.stem: file.read_text(encoding="utf-8") for file in TABLES.glob("*.md")}
    parts = [head + MARK]
    for engine in ENGINES:
        parts.append(f"## {engine}\n")
        names = sorted(name for name in tables if name.startswith(engine))
        parts += [f"<!-- {name} -->\n{tables[name].rstrip()}\n\n<!-- end -->\n" for name in names]
    PAGE.write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    cyclopts.run(main)

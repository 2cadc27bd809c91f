"""Rules that hold for all of the source."""

import ast
import dataclasses
import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import grimp
import networkx as nx
import pytest

import negent
from tests.cli.commands import COMMANDS

SOURCE = Path(negent.__file__).parent
ENGINES = ["teams", "patterns", "spikes", "dreams", "bridges"]
JOBS = [command.split() if " " in command else ["bridges", command] for command in COMMANDS]
NO_METHOD = {"demo", "compile", "convert", "info", "export"}


def test_no_regular_expression_repeats_a_group_possessively():
    """Before 3.11.5, so in Debian 12, Python matches those wrongly. An atomic group is right."""
    files = SOURCE.rglob("*.py")
    assert [file.name for file in files if re.search(r"\)[*+?]\+", file.read_text("utf-8"))] == []


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and those for types count too."""
    imports = grimp.build_graph("negent", cache_dir=None)
    graph = nx.DiGraph(
        {module: imports.find_modules_directly_imported_by(module) for module in imports.modules}
    )
    assert graph.number_of_edges() > 500
    assert [sorted(part) for part in nx.strongly_connected_components(graph) if len(part) > 1] == []


def test_benchmarks_import_nothing_from_the_tests():
    files = (Path(__file__).parents[1] / "benchmarks").rglob("*.py")
    importing = re.compile(r"^\s*(from|import) tests\b", re.MULTILINE)
    assert [file.name for file in files if importing.search(file.read_text("utf-8"))] == []


@pytest.mark.parametrize("engine", ENGINES)
def test_public_functions_say_what_they_return(engine):
    package = getattr(negent, engine)
    members = [getattr(one, name) for one in (package, package.datasets) for name in one.__all__]
    silent = [
        member.__name__
        for member in filter(inspect.isfunction, members)
        if member.__annotations__["return"] not in (None, "None")
        and not re.search(r"^(Returns|Yields)\n---", inspect.getdoc(member), re.MULTILINE)
    ]
    assert silent == []


@pytest.mark.parametrize(("engine", "job"), [job for job in JOBS if job[1] not in NO_METHOD])
def test_a_job_lies_under_its_name_and_cites_its_methods(engine, job):
    function = getattr(getattr(negent, engine), job)
    assert function.__module__ in (f"negent.{engine}._{job}", f"negent.{engine}._{job}.api")
    assert "\nReferences\n---" in inspect.getdoc(function)


@pytest.mark.parametrize(
    "file", sorted(SOURCE.rglob("settings.py")), ids=lambda file: str(file.relative_to(SOURCE))
)
def test_settings_are_frozen_and_each_gives_its_reason(file):
    module = import_module(".".join(file.relative_to(SOURCE.parent).with_suffix("").parts))
    classes = [
        node for node in ast.parse(file.read_text("utf-8")).body if isinstance(node, ast.ClassDef)
    ]
    assert classes
    for node in classes:
        settings = getattr(module, node.name)
        assert not dataclasses.is_dataclass(settings) or settings.__dataclass_params__.frozen
        # A docstring may serve the field above it too, or name others.
        texts = " ".join(str(one.value.value) for one in node.body if isinstance(one, ast.Expr))
        unexplained = [
            field.target.id
            for at, field in enumerate(node.body)
            if isinstance(field, ast.AnnAssign)
            and not any(isinstance(below, ast.Expr) for below in node.body[at + 1 : at + 3])
            and not re.search(rf"\b{field.target.id}\b", texts)
        ]
        assert unexplained == []


def test_importing_every_file_leaves_the_hosts_settings_alone():
    program = """
import csv, importlib, pkgutil, signal, jax, negent
def settings():
    return csv.field_size_limit(), dict(jax.config.values), signal.getsignal(signal.SIGTERM)
before = settings()
for module in pkgutil.walk_packages(negent.__path__, "negent."):
    importlib.import_module(module.name)
after = settings()
assert (before[0], before[2]) == (after[0], after[2])
assert before[1].items() <= after[1].items(), dict(before[1].items() - after[1].items())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

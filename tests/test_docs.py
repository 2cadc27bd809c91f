"""Every page's examples run top to bottom in an empty folder."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from tests.cli.commands import COMMANDS, arguments_of

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)#:\s]*)(?:#([^)]*))?\)")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]+")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
WITH_EXAMPLES = [
    page for page in PAGES if re.search(r"^```(python|pycon|sh)$", page.read_text("utf-8"), re.M)
]


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name)
def test_examples_run(page, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {"__name__": "__main__"}
    for language, title, body in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).write_text(body, encoding="utf-8")
        elif language == "python":
            exec(compile(body, name(page), "exec"), names)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(body, names, name(page), None, 0)
            runner = doctest.DocTestRunner(
                optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            )
            failures = []
            runner.run(test, out=failures.append, clear_globs=False)
            assert not failures, "".join(failures)
            names.update(test.globs)
        elif language == "sh":
            for line in body.replace("\\\n", " ").splitlines():
                if words := shlex.split(line, comments=True):
                    assert words[0] == "negent", line
                    run = cli(*words[1:])
                    assert run.code == 0, f"{line}\n{run.err}"


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in LINK.findall(re.sub(r"`[^`]*`", "", prose(page))):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((name(page), file, anchor))
    assert not broken


def test_the_pages_name_every_flag_and_no_other():
    real = {flag for command in COMMANDS for one in arguments_of(command) for flag in one.names}
    real = {flag for flag in real if flag.startswith("--")}
    named = {flag for page in PAGES for flag in FLAG.findall(prose(page))}
    shown = {flag for page in PAGES for flag in FLAG.findall(page.read_text("utf-8"))}
    assert named - real <= {"--help", "--version", "--nthreads", "--nworkers"}  # two of Dask
    assert [flag for flag in sorted(real - shown) if "--no-" + flag[2:] not in shown] == []

"""Every page's examples run top to bottom in an empty folder."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)#:\s]+)(?:#[^)]*)?\)")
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


def test_links_lead_somewhere():
    broken = [
        (name(page), target)
        for page in PAGES
        for target in LINK.findall(re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text("utf-8"))))
        if not (page.parent / target).exists()
    ]
    assert not broken

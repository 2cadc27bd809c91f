"""The runner, and the pages that it writes."""

import pytest

from benchmarks import __main__ as runner


def test_a_case_without_its_data_is_skipped(tmp_path, capsys):
    with pytest.raises(SystemExit, match="77"):
        runner.run_case("patterns.logs_public.reading", tmp_path)
    assert "a data set is missing" in capsys.readouterr().out


def test_publishing_replaces_one_table_and_keeps_the_others(tmp_path, monkeypatch):
    first, second = [name for name in runner.all_cases() if name.startswith("teams.solving")][:2]
    monkeypatch.setattr(runner, "PAGES", tmp_path)
    monkeypatch.setattr(runner, "TABLES", tmp_path)
    (tmp_path / "teams.md").write_text(runner.page_text("teams", {first: "old", second: "kept"}))
    (tmp_path / f"{first}.md").write_text("new")
    (tmp_path / f"{second}.md").write_text("from a run that was not asked for")
    runner.publish_tables([first])
    page = (tmp_path / "teams.md").read_text()
    assert page == runner.page_text("teams", {first: "new", second: "kept"})
    assert "new" in page and "kept" in page

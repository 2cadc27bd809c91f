"""`negent demo`."""

import re

from negent.cli._examples import EXAMPLES


def test_the_demo_opens_with_a_roster_and_pictures_every_example(cli, tmp_path):
    run = cli("demo", "--dir", tmp_path)
    assert run.code == 0 and "Skipped" not in run.out
    rows = re.findall(r"^nurse \w +((?:[.ELN] ?){14})$", run.out, re.MULTILINE)
    days = zip(*(row.split() for row in rows), strict=True)
    assert ["".join(sorted(day)) for day in days] == ["....EEELLLNN"] * 14
    sections = (tmp_path / "index.html").read_text("utf-8").split("<h2")[1:]
    assert ["<img" in section for section in sections] == [True] * len(EXAMPLES)
    assert re.search("<figcaption>([^<]*)", sections[0])[1] == "The decision: duty"

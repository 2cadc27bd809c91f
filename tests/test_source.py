import re
from pathlib import Path

import negent


def test_no_regular_expression_repeats_a_group_possessively():
    """Before 3.11.5, so in Debian 12, Python matches those wrongly. An atomic group is right."""
    files = Path(negent.__file__).parent.rglob("*.py")
    assert [file.name for file in files if re.search(r"\)[*+?]\+", file.read_text("utf-8"))] == []

from negent.cli.terminal import print_result
from negent.core.figures import new_figure
from negent.core.results import Listing, Result
from negent.report import write_report
from tests.report.browsing import narrow_browser, opened

HOSTILE = "<script>alert(1)</script> \x1b[2J [bold]x[/bold] $\\frac$ 中"


class Counts(Result):
    def summary(self):
        return HOSTILE

    def to_dict(self):
        return {}

    def to_frame(self):
        raise NotImplementedError

    def listings(self):
        return [Listing(HOSTILE, ["name", "count"], [("b", 10), (HOSTILE, 9), ("ab", -1.5)])]

    def figures(self):
        figure, axes = new_figure()
        axes.barh(["a", "b", HOSTILE], [1, 20, 300], log=True)
        axes.set_title(HOSTILE)
        return {HOSTILE: figure}


def test_text_stays_text_in_the_page_the_notebook_and_the_terminal(tmp_path, capsys):
    write_report(Counts(), tmp_path / "page.html")
    for page in ((tmp_path / "page.html").read_text(), Counts()._repr_html_()):
        assert "<script>alert" not in page
        assert "&lt;script&gt;alert" in page
    print_result(Counts())
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert printed.count(r"\x1b[2J [bold]x[/bold]") == 3


def test_the_page_works_in_a_narrow_browser_with_no_network(tmp_path):
    path = tmp_path / "page.html"
    write_report({"first": Counts(), "second": Counts()}, path)
    with narrow_browser() as browser, opened(browser, path) as page:
        counts = page.locator("#part-1 tbody tr:visible td:last-child")

        page.click("#part-1 th:last-child")
        assert counts.all_inner_texts() == ["-1.5", "9", "10"]
        page.click("#part-1 th:last-child")
        assert counts.all_inner_texts() == ["10", "9", "-1.5"]
        page.fill("#part-1 input", "AB")
        assert counts.all_inner_texts() == ["-1.5"]

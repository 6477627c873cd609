from rich.console import Console

from llmrec.report.document import listing
from llmrec.terminal import ReportGrid


def test_a_wide_table_is_split_and_no_figure_is_broken():
    figures = [f"0.1234{n}" for n in range(10)]
    table = listing("", dict.fromkeys(["Name", *"abcdefghij"], 0), [["[b]\x1b", *figures]])
    for width, parts in ((200, 1), (50, 3)):
        with (console := Console(width=width)).capture() as captured:
            console.print(ReportGrid(table))
        assert all(each in captured.get() for each in figures)
        assert captured.get().count("[b]\\x1b") == parts

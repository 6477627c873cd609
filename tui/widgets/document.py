"""A report, as the HTML page has it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from llmrec.report.document import Block, Document, Figure, Gallery, Items, Table
from llmrec.terminal import ReportGrid, facts, plain
from llmrec.tui.widgets.plot import Plot


class Scroll(VerticalScroll):
    async def show(self, widgets: Iterable[Widget]) -> None:
        await self.remove_children()
        await self.mount_all(widgets)


def figure_widgets(figures: Iterable[Figure]) -> Iterator[Widget]:
    for figure in figures:
        yield Static(plain(figure.caption), classes="caption")
        yield from (Plot(figure.chart, panel) for panel in figure.chart.panels)


def document_widgets(document: Document) -> Iterator[Widget]:
    for section in document.sections:
        yield Static(plain(section.title), classes="heading")
        for block in section.blocks:
            yield from _block(block)


def _block(block: Block) -> Iterator[Widget]:
    if isinstance(block, Gallery):
        yield from figure_widgets(block.figures)
    elif isinstance(block, Table):
        for group in block.groups:
            yield Static(plain(f"{block.caption} {group.title}"), classes="caption")
            yield Static(ReportGrid(replace(block, groups=[group])), classes="block")
    elif isinstance(block, Items):
        yield Static(facts(block.items), classes="block")
    else:
        yield Static(plain(block.text), classes=f"block {block.role}")

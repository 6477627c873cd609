"""A report's chart in the terminal. Each series has a marker of its own, beside its colour."""

from __future__ import annotations

import math
from collections.abc import Sequence

from rich.columns import Columns
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static
from textual_plot import HiResMode, NumericAxisFormatter, PlotWidget

from llmrec.report.chart import Chart, Panel
from llmrec.terminal import plain

MARKERS = "●■▲◆▼x+★◀▶#%"
#: Each can be read on a light and on a dark ground.
COLOURS = "#3b8eea", "#d97706", "#16a34a", "#c753b8", "#e0524d", "#0d9aa8"
MARGIN = 0.08


class _Ticks(NumericAxisFormatter):
    def __init__(
        self, most: int, form: str = ",.6g", names: dict[float, str] | None = None
    ) -> None:
        self._most, self._form, self._names = most, form, names

    def get_ticks(self, min_: float, max_: float, max_ticks: int = 8) -> list[float]:
        return list(self._names or super().get_ticks(min_, max_, self._most))

    def get_labels_for_ticks(self, ticks: Sequence[float]) -> list[str]:
        if self._names:  # the widget reads its labels as markup
            return [plain(self._names[tick]).markup for tick in ticks]
        return [format(round(tick, 12) + 0, self._form) for tick in ticks]


def _limits(values: list[float]) -> tuple[float, float]:
    low, high = min(values, default=0), max(values, default=1)
    margin = MARGIN * (high - low or abs(high) or 1)
    return low - margin, high + margin


class Plot(Vertical):
    """One panel of a chart."""

    def __init__(self, chart: Chart, panel: Panel) -> None:
        super().__init__()
        self._chart, self._panel = chart, panel

    def compose(self) -> ComposeResult:
        yield Static(classes="axis")
        canvas = PlotWidget(allow_pan_and_zoom=False)
        canvas.can_focus = False
        canvas.set_reactive(PlotWidget.margin_top, 0)
        canvas.set_reactive(PlotWidget.margin_bottom, 1)
        canvas.set_reactive(PlotWidget.margin_left, 8)
        yield canvas
        yield Static(classes="legend")

    def on_mount(self) -> None:
        self.call_after_refresh(self.show, self._chart, self._panel)

    def show(self, chart: Chart, panel: Panel) -> None:
        canvas, legend = self.query_one(PlotWidget), []
        canvas.clear()
        every = [p for each in panel.series for p in each.points if math.isfinite(p.y)]
        xs, ys = [p.x for p in every], [p.y for p in every]
        if panel.rule and xs:
            ys.append(panel.rule[1])
            canvas.plot([min(xs), max(xs)], [panel.rule[1]] * 2, "#888888", HiResMode.BRAILLE)
        markers = []
        for place, each in enumerate(panel.series):
            cast = each.name in chart.cast and len(chart.cast) <= len(MARKERS)
            own = chart.cast.index(each.name) if cast else place
            marker, colour = MARKERS[own % len(MARKERS)], COLOURS[own % len(COLOURS)]
            across, up = [p.x for p in each.points], [p.y for p in each.points]
            if chart.joined:
                canvas.plot(across, up, colour, HiResMode.BRAILLE)
            if each.name:
                markers.append((across, up, marker, colour))
                fallen = " (collapsed)" * any(p.collapsed for p in each.points)
                legend.append(Text(f"{marker} ", colour) + plain(each.name + fallen))
        for marks in markers:
            canvas.scatter(*marks)
        for name, level in filter(None, (panel.rule, chart.rule)):
            legend += [plain(f"{name}: {level:.3g}")] * bool(name)
        canvas.set_xlimits(*_limits(xs))
        canvas.set_ylimits(*_limits(ys))
        canvas.set_x_formatter(_Ticks(5, names=None if chart.joined else chart.ticks))
        canvas.set_y_formatter(_Ticks(5, ".1%" if panel.percent else ",.4g"))
        axes = f"Up: {panel.label}." + f"  Across: {chart.label}." * bool(chart.label)
        self.query_one(".axis", Static).update(plain(axes))
        self.query_one(".legend", Static).update(Columns(legend, padding=(0, 3)))
        self.query_one(".legend").display = bool(legend)

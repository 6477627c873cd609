"""Charts as vector graphics. No pyplot, so no window and no global figure."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from llmrec.report.chart import MARKERS, Chart, Panel
from llmrec.report.escape import visible

#: Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#222222", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#666666"
STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 8,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "savefig.bbox": "standard",
}
#: Without dates, the same results give the same bytes.
METADATA = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
}
#: In inches. Fixed margins spare a layout pass, which would double the time.
WIDTH, LEFT, RIGHT, TOP, GAP, AXIS, LINE = 4.2, 0.72, 0.14, 0.2, 0.2, 0.5, 0.165
#: Characters in one line of the legend.
LEGEND_WIDTH = 52


def draw(name: str, chart: Chart, suffixes: Iterable[str]) -> dict[str, bytes]:
    """The chart as ``svg``, ``pdf`` or both."""
    files = {}
    with matplotlib.rc_context(STYLE | {"svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _figure(chart)
        for suffix in suffixes:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=suffix, metadata=METADATA[suffix])
            files[suffix] = buffer.getvalue()
    return files


def inline(svg: bytes) -> str:
    """The ``svg`` element alone, less the group ids that would repeat within one page."""
    text = svg.decode()
    return re.sub(r'<g id="[^"]*"', "<g", text[text.index("<svg") :])


def _figure(chart: Chart) -> Figure:
    names = dict.fromkeys(series.name for panel in chart.panels for series in panel.series)
    cast = chart.cast if 0 < len(chart.cast) <= len(MARKERS) else list(names)
    looks: dict[str, dict[str, Any]] = {
        name: {"marker": MARKERS[n], "color": COLOURS[n % len(COLOURS)], "markersize": 5.5}
        for n, name in enumerate(cast)
        if name in names
    }
    labels = [textwrap.fill(visible(name), LEGEND_WIDTH, max_lines=3) for name in looks]
    columns = max(1, min(4, (LEGEND_WIDTH + 6) // (max(map(len, labels)) + 6)))
    lines = -(-sum(label.count("\n") + 1 for label in labels) // columns)
    legend, count = LINE * lines + 0.1, len(chart.panels)
    tall = 2.3 if count == 1 else 1.55
    height = TOP + count * tall + (count - 1) * GAP + AXIS + legend

    figure = Figure(figsize=(WIDTH, height))
    margins = {"left": LEFT / WIDTH, "right": 1 - RIGHT / WIDTH, "hspace": GAP / tall}
    margins |= {"top": 1 - TOP / height, "bottom": (AXIS + legend) / height}
    grid = figure.subplots(count, sharex=True, squeeze=False, gridspec_kw=margins)[:, 0]
    for axes, panel in zip(grid, chart.panels, strict=True):
        _panel(axes, chart, panel, looks)
    _horizontal(grid[-1], chart)
    if chart.synthetic:
        corner = margins["right"], 1 - 0.15 / height
        figure.text(*corner, "synthetic data", ha="right", color=GREY, size=7)
    handles = [Line2D([], [], linestyle="", **look) for look in looks.values()]
    key = figure.legend(
        handles,
        ["x"] * len(labels),
        loc="lower center",
        ncols=columns,
        frameon=False,
        handletextpad=0.1,
        columnspacing=1.2,
    )
    for text, label in zip(key.get_texts(), labels, strict=True):
        text.set_text(label)  # given at once, a label that starts with _ may be dropped
    return figure


def _panel(axes: Axes, chart: Chart, panel: Panel, looks: dict[str, dict[str, Any]]) -> None:
    apart = 0.6 / len(looks) if chart.ticks and not chart.joined else 0
    for series in panel.series:
        look = looks[series.name]
        shift = apart * (list(looks).index(series.name) - (len(looks) - 1) / 2)
        points = [point._replace(x=point.x + shift) for point in series.points]
        bars = []
        for x, y, across, up, _ in points:
            bars += [(x - across, y), (x + across, y), (None, None)] if across else []
            bars += [(x, y - up), (x, y + up), (None, None)] if up else []
        _plot(axes, bars, color=look["color"], linewidth=0.7, alpha=0.4)
        if chart.joined:
            _plot(axes, points, color=look["color"], linewidth=1.1)
        for hollow, face in ((False, look["color"]), (True, "white")):
            chosen = [point for point in points if point.collapsed == hollow]
            _plot(axes, chosen, linestyle="", markerfacecolor=face, zorder=3, **look)
        if series.level is not None:
            axes.axhline(series.level, linestyle=":", linewidth=0.9, color=look["color"])
            end = look | {"markersize": 3.5, "clip_on": False}
            _plot(axes, [(1, series.level)], transform=axes.get_yaxis_transform(), **end)

    spans = [(point.y, point.y_reach) for series in panel.series for point in series.points]
    spans += [(series.level, None) for series in panel.series if series.level is not None]
    if panel.rule:
        label, value = panel.rule
        spans.append((value, None))
        axes.axhline(value, linestyle="--", linewidth=0.7, color=GREY)
        _remark(axes, label, (0, value), ("axes fraction", "data"))
    axes.set(ylim=_limits(spans), ylabel=panel.label)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if panel.percent:
        axes.yaxis.set_major_formatter(
            FuncFormatter(lambda share, _: f"{round(100 * share, 6):g}%")
        )
    axes.grid(axis="y", color="#e8e8e8", linewidth=0.5)


def _horizontal(axes: Axes, chart: Chart) -> None:
    axes.set_xlabel(textwrap.shorten(visible(chart.label), 60))
    if chart.ticks:
        places = sorted(chart.ticks)
        low, high = places[0], places[-1]
        crowding = 1.001 * np.diff(places).min() / (high - low)  # the scale that parts them wins
        if not chart.joined:
            axes.set_xlim(low - 0.5, high + 0.5)
        elif low > 0 and np.diff(np.log(places)).min() / np.log(high / low) > crowding:
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        shown = places[:: -(-len(places) // 7)]
        words = (visible(chart.ticks[place]) for place in shown)
        room = max(8, 48 // len(shown))
        axes.set_xticks(
            shown, [textwrap.fill(each, room, max_lines=2, placeholder="…") for each in words]
        )
        return
    spans = [(p.x, p.x_reach) for each in chart.panels[-1].series for p in each.points]
    if chart.rule:
        label, value = chart.rule
        spans.append((value, None))
        axes.axvline(value, linestyle="--", linewidth=0.7, color=GREY)
        _remark(axes, label, (value, 0), ("data", "axes fraction"), rotation=90)
    axes.set_xlim(_limits(spans))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _plot(axes: Axes, points: Sequence[Sequence[Any]], **look: Any) -> None:
    if points:
        axes.plot([each[0] for each in points], [each[1] for each in points], **look)


def _remark(axes: Axes, text: str, at: tuple[float, float], system: Any, **look: Any) -> None:
    axes.annotate(text, at, (3, 3), system, "offset points", color=GREY, size=7, **look)


def _limits(spans: Sequence[tuple[float, float | None]]) -> tuple[float, float]:
    """Room for the means, and for as much of their intervals as leaves the means apart."""
    means = [mean for mean, _ in spans]
    spread = max(means) - min(means) or abs(means[0]) / 10 or 0.01
    reaches = [(mean, min(reach or 0, spread / 2)) for mean, reach in spans]
    low = min(mean - reach for mean, reach in reaches)
    high = max(mean + reach for mean, reach in reaches)
    if min(means) >= 0 and max(means) <= 1:  # fractions
        low, high = max(low, 0), min(high, 1)
    return low - spread / 10, high + spread / 10

"""What a figure shows, apart from how it is drawn."""

from collections.abc import Sequence
from typing import NamedTuple

#: One marker shape for each series, so that none is told by colour alone.
MARKERS = "os^DvPX<>*hp"


class Point(NamedTuple):
    x: float
    y: float
    #: Half-widths of the intervals.
    x_reach: float | None = None
    y_reach: float | None = None
    collapsed: bool = False


class Series(NamedTuple):
    name: str
    points: Sequence[Point]
    #: The undefended model's value, drawn as a dotted level.
    level: float | None = None


class Panel(NamedTuple):
    label: str
    series: Sequence[Series]
    #: A labelled reference value.
    rule: tuple[str, float] | None = None
    percent: bool = False


class Chart(NamedTuple):
    """Panels, one above another, that share the horizontal axis and the legend."""

    label: str
    panels: Sequence[Panel]
    ticks: dict[float, str] | None = None
    #: Whether the points of a series lie on a curve. Otherwise ticks are categories.
    joined: bool = False
    rule: tuple[str, float] | None = None
    #: Every name that a series has in this report. Each keeps its marker from figure to figure.
    cast: Sequence[str] = ()
    #: Said inside the figure, which may be used without its caption.
    synthetic: bool = False

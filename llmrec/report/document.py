"""A report's content, in no format. Every string is plain text, which a renderer escapes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, TypeAlias, TypeVar

from llmrec.report.chart import Chart


class Cell(NamedTuple):
    text: str
    #: Smaller lines under the text: an interval, a floor, a category.
    asides: tuple[str, ...] = ()
    #: On a row's first cell: words that flag the row.
    marks: tuple[str, ...] = ()
    strong: bool = False


class Heading(NamedTuple):
    text: str
    aside: str = ""
    #: A column of words has this share of a printed page. A column of numbers has 0.
    width: float = 0


class Group(NamedTuple):
    """Rows of a table under one title. A row's first cell names it."""

    title: str
    remark: str
    rows: list[list[Cell]]


@dataclass
class Table:
    kind: ClassVar[str] = "table"
    caption: str
    headings: Sequence[Heading]
    groups: Sequence[Group]
    number: int = 0


@dataclass
class Figure:
    #: The file's name, without a suffix.
    name: str
    caption: str
    chart: Chart
    number: int = 0


@dataclass
class Gallery:
    kind: ClassVar[str] = "gallery"
    figures: Sequence[Figure]


@dataclass
class Text:
    kind: ClassVar[str] = "text"
    text: str
    #: ``lead`` for the finding, ``note`` for the key to a table.
    role: str = "body"


@dataclass
class Items:
    """A list of labelled statements."""

    kind: ClassVar[str] = "items"
    items: Sequence[tuple[str, str]]
    #: ``caution`` for what limits the finding.
    role: str = "body"


Block: TypeAlias = Table | Gallery | Text | Items
Kind = TypeVar("Kind", Table, Gallery)


@dataclass
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass
class Document:
    title: str
    subtitle: str
    #: Those without a block are dropped, and tables and figures are numbered.
    sections: Sequence[Section]
    figures: list[Figure] = field(init=False)

    def __post_init__(self) -> None:
        self.sections = [section for section in self.sections if section.blocks]
        self.figures = [each for gallery in self._all(Gallery) for each in gallery.figures]
        for number, figure in enumerate(self.figures, 1):
            figure.number = number
        for number, table in enumerate(self._all(Table), 1):
            table.number = number

    def _all(self, kind: type[Kind]) -> list[Kind]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, kind)]


def listing(caption: str, widths: dict[str, float], rows: Iterable[Iterable[str | Cell]]) -> Table:
    """A table of words, with no groups."""
    cells = [[Cell(each) if isinstance(each, str) else each for each in row] for row in rows]
    headings = [Heading(text, width=width) for text, width in widths.items()]
    return Table(caption, headings, [Group("", "", cells)])


def gallery(name: str, charts: Sequence[tuple[str, Chart]], most: int) -> list[Block]:
    """The first ``most`` of the captioned charts, and a note on the rest."""
    figures = [Figure(f"{name}-{n}", *each) for n, each in enumerate(charts[:most], 1)]
    blocks: list[Block] = [Gallery(figures)] if figures else []
    if len(charts) > most:
        note = (
            f"{most:,} of {len(charts):,} figures are drawn. Every number is in the tables and in "
            "summary.csv; --figures N draws more."
        )
        blocks.append(Text(note, "note"))
    return blocks


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

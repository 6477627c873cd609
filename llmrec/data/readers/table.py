"""What every format is turned into: blocks of cells that know their lines."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from llmrec.data.reading import Part

#: Columns of a block beside the source's own. A record that could not be split has a PROBLEM.
LINE, PROBLEM = "\0line", "\0problem"


@dataclass
class Table:
    part: Part
    #: Cells are text, or keep their types where the format has them. Empty rows are left out.
    blocks: Iterator[pl.DataFrame]
    #: Whether the columns have names. Otherwise they are called "1", "2" and so on.
    named: bool = True
    #: Whether the order of records is the order of events.
    ordered: bool = False
    #: Columns whose role the format fixes.
    roles: Mapping[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def cells(block: pl.DataFrame) -> list[str]:
    """The source's own columns."""
    return [name for name in block.columns if name not in (LINE, PROBLEM)]


def numbered(block: pl.DataFrame, first: int = 1) -> pl.DataFrame:
    """Put the records on consecutive lines."""
    block = block.rename(literal)
    return block.with_columns(pl.int_range(first, first + pl.len(), dtype=pl.Int64).alias(LINE))


def positions(width: int) -> list[str]:
    return [str(position + 1) for position in range(width)]


def column_names(header: Sequence[object]) -> list[str]:
    """Distinct names for a header's cells. An empty or repeated one gains trailing spaces."""
    names: dict[str, None] = {}
    for cell in header:
        name = literal("" if cell is None else str(cell).strip())
        while name in names:
            name += " "
        names[name] = None
    return list(names)


def literal(name: str) -> str:
    """Polars would take ``*`` and ``^...$`` for patterns, unless a space follows."""
    return f"{name} " if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def without_empty_rows(block: pl.DataFrame) -> pl.DataFrame:
    suspects = pl.int_range(block.height, eager=True)
    for column in block.drop(LINE):
        column = column if len(suspects) == block.height else column.gather(suspects)
        suspects = suspects.filter(is_blank(column))
        if suspects.is_empty():
            return block
    return block.filter(~pl.int_range(pl.len()).is_in(suspects.implode()))


def is_blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    # Only a cell that sorts before "!" can be all spaces, and comparing is cheaper than trimming.
    if (column < "!").any():
        return (column.str.strip_chars() == "").fill_null(True)
    return column.is_null()


def is_plain(column: pl.Series) -> bool:
    """Whether its cells can be spelt as text."""
    return not (column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration))


def in_parallel(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """An expression over ``pl.first()`` on every core; a Series' own methods use one."""
    return column.to_frame().lazy().select(expression).collect(engine="streaming").to_series()


def quote(value: object) -> str:
    """A user's text for a message, cut short."""
    text = str(value)
    return f'"{text[:57]}..."' if len(text) > 60 else f'"{text}"'


def listed(values: Iterable[object], most: int = 12) -> str:
    shown = [quote(value) for value in values]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more

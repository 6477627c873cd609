"""The common reader: tables of any format in, checked columns by role out."""

import re
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import cast

import polars as pl

from llmrec.data.options import ReadOptions
from llmrec.data.readers import limits
from llmrec.data.readers.names import (
    EVENTS,
    IDS,
    NAMES,
    NUMERIC,
    REVEALING,
    Schema,
    simple,
    snake_case,
)
from llmrec.data.readers.numbers import AmbiguousError, to_attribute, to_numbers
from llmrec.data.readers.roles import assign, find, unfit_for_context
from llmrec.data.readers.table import LINE, PROBLEM, Table, cells, is_blank, is_plain, quote
from llmrec.data.readers.times import to_seconds
from llmrec.data.reading import Part, locate
from llmrec.errors import DataError

_NOTHING = ["", "none", "null", "na", "n/a", "\\n", "-"]
#: Roles that some events may lack. Found by name, such a column is context instead.
_PARTIAL = ("count", "basket")
#: Threads that encode the ids of some blocks while the next is parsed.
_ENCODERS = min(4, pl.thread_pool_size())
_MEND = "Mend or remove the row"


@dataclass
class Records:
    """A ``frame`` of ``row``, the roles and the other columns, with the account of reading it."""

    options: ReadOptions
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    places: pl.DataFrame = field(default_factory=pl.DataFrame)
    rejected: pl.DataFrame | None = None
    tables: list[Table] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: ``row, reason, remedy``
    faults: list[pl.DataFrame] = field(default_factory=list)

    @property
    def parts(self) -> tuple[Part, ...]:
        return tuple(table.part for table in self.tables)

    def where(self, row: int) -> str:
        file, line = locate(self.places, pl.Series([row])).row(0)
        unit = next(part.unit for part in self.parts if part.name == file)
        return f"{file}, {unit} {line}"

    def blame(self, bad: pl.Series, reason: pl.Expr | str, remedy: str = _MEND) -> None:
        """Mark rows as unreadable. An expression for the reason may quote their cells."""
        if bad.any():
            reason = pl.lit(reason) if isinstance(reason, str) else reason
            rows = self.frame.filter(bad)
            self.faults.append(rows.select("row", reason=reason, remedy=pl.lit(remedy)))

    def settle(self) -> None:
        """Stop at the first row that was blamed, or drop them all and list them."""
        if not self.faults:
            return
        faults = pl.concat(self.faults).unique("row", keep="first").sort("row")
        self.faults = []
        if self.options.bad_rows == "stop" or faults.height == self.frame.height:
            row, reason, remedy = faults.row(0)
            if faults.height < self.frame.height:
                remedy += ", or pass --bad-rows skip to leave such rows out"
            more = f" {faults.height:,} rows cannot be read." if faults.height > 1 else ""
            raise DataError(f"{self.where(row)}: {reason}.{more} {remedy}.")
        rejected = locate(self.places, faults["row"]).with_columns(faults["reason"])
        self.rejected = rejected if self.rejected is None else self.rejected.vstack(rejected)
        self.frame = self.frame.filter(~pl.col("row").is_in(faults["row"].implode()))


def read_records(tables: Iterable[Table], schema: Schema, options: ReadOptions) -> Records:
    """Ids come back categorical, numbers and times as floats, other roles as text."""
    records = Records(options)
    _gather(records, tables, schema)
    if PROBLEM in records.frame:
        records.blame(records.frame[PROBLEM].is_not_null(), pl.col(PROBLEM))
        records.frame = records.frame.drop(PROBLEM)
    if not records.columns:  # no record could be split
        raise DataError(f"{records.where(0)}: not a record. Check that the file is whole.")
    _drop_repeated_headers(records, schema)
    if "clock" in records.columns:
        both = pl.concat_str("time", "clock", separator=" ").str.replace(" 00:00:00 ", " ")
        records.frame = records.frame.with_columns(time=both).drop("clock")
        records.columns["time"] += f" and {records.columns.pop('clock')}"
    for name in records.frame.columns[1:]:
        try:
            _convert(records, name, name in schema.required)
        except AmbiguousError as error:
            where = records.where(records.frame["row"][error.position])
            raise DataError(f"{where}: {error.problem}. {error.remedy}") from None
    records.settle()
    return records


def _gather(records: Records, tables: Iterable[Table], schema: Schema) -> None:
    """Keep only the wanted columns of each block, and ids as codes, so that memory stays small."""
    kinds = {role: pl.Categorical(pl.Categories.random()) for role in IDS & set(schema.roles)}
    plans: dict[tuple[object, ...], dict[str, str]] = {}
    blocks: list[Future[pl.DataFrame]] = []
    places, rows = [], 0
    with ThreadPoolExecutor(_ENCODERS) as pool:
        for table in tables:
            records.tables.append(table)
            for block in (block for block in table.blocks if block.height):
                key = (*cells(block), *table.roles.items())
                if key not in plans:
                    broken = not cells(block) and PROBLEM in block and block[PROBLEM].count()
                    plans[key] = {} if broken else _plan(records, block, table, schema)
                blocks.append(pool.submit(_select, block, plans[key], kinds, table.part.name))
                wait(blocks[-2 * _ENCODERS - 1 : -2 * _ENCODERS])
                row = pl.int_range(rows, rows + pl.len(), dtype=pl.Int64)
                jumps = block.select(line=LINE, row=row).filter(pl.col("line").diff().ne_missing(1))
                places.append(jumps.with_columns(file=pl.lit(table.part.name)))
                rows += block.height
                limits.check_shape(table.part.name, rows, 0)
            records.notes += [note for note in table.notes if note not in records.notes]
    if not rows:
        raise DataError(f"{records.parts[0].name} has no rows of data. Export it again.")
    records.places = pl.concat(places)
    try:
        frame = pl.concat([b.result() for b in blocks], how="diagonal_relaxed", rechunk=False)
    except pl.exceptions.PolarsError as error:
        raise DataError(
            f"{records.parts[0].name} and the files beside it give a column different types. "
            "Export them alike."
        ) from error
    records.frame = frame.select(pl.int_range(pl.len(), dtype=pl.Int64).alias("row"), pl.all())


def _plan(records: Records, block: pl.DataFrame, table: Table, schema: Schema) -> dict[str, str]:
    """The block's columns to keep, by the names that they get."""
    options, columns = records.options, cells(block)
    plan = assign(block, table, schema, options)
    for role, column in plan.items():
        if not is_plain(block[column]):
            raise DataError(
                f"In {table.part.name}, the column {quote(column)} holds {block[column].dtype}. "
                f"Export one {role} in each row, as text or a number."
            )
    records.columns = plan | records.columns
    if not table.named:
        table.notes.append(f"{table.part.name} has no header: columns are taken by position.")
    unwanted = {find(wanted, columns, table.part.name) for wanted in options.ignore}
    for column in [c for c in columns if c not in plan.values() and schema.others != "none"]:
        name = snake_case(column) if table.named else f"column_{column}"
        if column in unwanted:
            records.ignored[column] = "as asked"
        elif "label" in schema.roles and re.search(REVEALING, simple(column)):
            records.ignored[column] = "it could reveal labels"
        elif schema is EVENTS and (reason := unfit_for_context(block[column])):
            records.ignored[column] = reason
        elif column not in records.ignored:
            while name in plan or name in ("", "row", "clock", *schema.roles):
                name += "_"
            plan = plan | {name: column}
    return plan


def _select(
    block: pl.DataFrame, plan: dict[str, str], kinds: dict[str, pl.Categorical], source: str
) -> pl.DataFrame:
    kept = [block[column].alias(name) for name, column in plan.items()]
    kept = [_encode(c, kinds[c.name], source) if c.name in kinds else c for c in kept]
    if PROBLEM in block and block[PROBLEM].count():
        kept.append(block[PROBLEM])
    return pl.DataFrame(kept)


def _encode(ids: pl.Series, kind: pl.Categorical, source: str) -> pl.Series:
    if ids.dtype.is_float():
        exact = 2**24 if ids.dtype == pl.Float32 else 2**53
        ids = ids.fill_nan(None)
        if len(inexact := ids.filter((ids != ids.round()) | (ids.abs() >= exact))):
            raise DataError(
                f"In {source}, the {ids.name} ids are floating-point numbers such as "
                f"{inexact[0]}, which may have lost digits. Store them as text or integers."
            )
        ids = ids.cast(pl.Int64)
    return ids.cast(pl.String).cast(kind)


def _drop_repeated_headers(records: Records, schema: Schema) -> None:
    """Files that were joined end to end keep their headers."""
    keys = [role for role in schema.required if role in IDS and role in records.columns]
    if len(keys) > 1 and all(table.named for table in records.tables):
        header = pl.all_horizontal(pl.col(role).eq_missing(records.columns[role]) for role in keys)
        again = records.frame.select("row", *keys).filter(header)["row"]
        if 0 < len(again) < records.frame.height:
            records.notes.append(f"{records.where(again[0])}: skipped a repeated header.")
            records.frame = records.frame.filter(~header)


def _convert(records: Records, name: str, required: bool) -> None:
    column, options = records.frame[name], records.options
    source = records.columns.get(name)
    if not required and _is_empty(column):
        records.frame = records.frame.drop(name)
        if label := records.columns.pop(name, name).strip(" _"):
            records.ignored[label] = "empty"
        return
    if source and name in _PARTIAL and name not in options.columns and is_blank(column).any():
        records.notes.append(f"{quote(source)} has gaps, so it is context and not the {name}.")
        del records.columns[name]
        renamed = source + "_" * (source in NAMES)
        records.frame = records.frame.rename({name: renamed})
        name, column, source = renamed, column.alias(renamed), None
    if source is None:
        values = to_attribute(column, options.decimal)
    elif name in IDS:
        values = _ids(records, column)
    elif name in NUMERIC or name == "time":
        values = _measures(records, column, source)
    else:
        whole = column.dtype.is_float() and (column == column.round()).all()
        values = (column.cast(pl.Int64, strict=False) if whole else column).cast(pl.String)
        values = values.str.strip_chars().replace("", None)
        if required or name in ("behavior", "basket"):
            records.blame(values.is_null(), f"the {name} is missing")
    records.frame = records.frame.with_columns(values.alias(name))


def _is_empty(column: pl.Series) -> bool:
    def empty(part: pl.Series) -> bool:
        return part.str.strip_chars().str.to_lowercase().is_in(_NOTHING).all()

    if column.dtype != pl.String:
        return column.null_count() == len(column)
    return empty(column.head(100)) and empty(column)


def _ids(records: Records, ids: pl.Series) -> pl.Series:
    """Ids lose the spaces around them, and an accent has one spelling. Nothing else changes."""
    role, distinct = ids.name, ids.drop_nulls().unique().cast(pl.String)
    tidy = distinct.str.strip_chars().str.normalize("NFC").replace("", None)
    if changed := cast(int, distinct.ne_missing(tidy).sum()):
        ids = ids.cast(pl.String).replace_strict(distinct, tidy, default=None).cast(ids.dtype)
        if changed > tidy.null_count():
            records.notes.append(f"Tidied the spaces or accents of {changed:,} {role} ids.")
    records.blame(ids.is_null(), f"the {role} id is missing")
    for pattern, reason, remedy in (
        (r"^\d(\.\d+)?[eE]\+\d\d$", "lost digits in a spreadsheet", "Export the ids as text"),
        (r"^#(N/A|[A-Z/0]+[!?])$", "is a spreadsheet's error", _MEND),
        (r'^\{".*\}$|^\[["{].*\]$', "is a list or an object", "Export one plain id in each row"),
    ):
        if len(spoilt := tidy.filter(tidy.str.contains(pattern))):
            message = pl.format(f'the {role} id "{{}}" {reason}', pl.col(role).cast(pl.String))
            records.blame(ids.cast(pl.String).is_in(spoilt.implode()), message, remedy)
    return ids


def _measures(records: Records, column: pl.Series, source: str) -> pl.Series:
    role, options = column.name, records.options
    remedy = f"{_MEND}, leave the column out with --ignore {quote(source)}"
    if role == "time":
        values, how = to_seconds(column, options)
        records.notes += [f"{quote(source)} is read as {how}."] if how else []
        problem = "is not a time like the others, or is cut off"
        remedy = f"{_MEND}, give the spelling with --date-format"
    else:
        values = to_numbers(column, options.decimal, large=role == "count")
        problem = "is not a finite number"
    bad = ~values.is_finite().fill_null(False)
    if bad.any():
        cell = pl.col(role).cast(pl.String).str.strip_chars().str.head(60).replace("", None)
        reason = pl.format(f'the {role} "{{}}" {problem}', cell).fill_null(f"the {role} is missing")
        records.blame(bad, reason, remedy if role in EVENTS.roles else _MEND)
    return values

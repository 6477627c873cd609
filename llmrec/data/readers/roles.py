"""Deciding which column plays which role."""

import re
from collections.abc import Mapping

import polars as pl

from llmrec.data.options import ReadOptions
from llmrec.data.readers.names import EVENTS, Schema, simple
from llmrec.data.readers.table import Table, cells, is_plain, listed, quote
from llmrec.data.readers.times import looks_like_times
from llmrec.errors import DataError

_SAMPLE = 1000
_PROSE = (
    r"(review|comment)?(text|body|content|title|summary|headline)|(review|comment|note|remark)s?"
)
_ROW_ID = r"|id|index|unnamed\d*|(row|review|event|rating|record|impression)(id|no)|row"
_OTHER_TIMES = r"birth|dob|releas|sign|join|regist|updat|modif|publish|expir|deliver|ship|shown"


def assign(
    block: pl.DataFrame, table: Table, schema: Schema, options: ReadOptions
) -> dict[str, str]:
    """The column of each role: as the options say, as the format fixes, by name or by position."""
    columns, name = cells(block), table.part.name
    roles = {role: find(wanted, columns, name) for role, wanted in options.columns.items()}
    if len(set(roles.values())) < len(roles):
        raise DataError(f"One column of {name} is named for two roles. Name each column once.")
    taken = {*roles.values(), *(find(wanted, columns, name) for wanted in options.ignore)}
    for role, column in table.roles.items():
        if role in schema.roles and role not in roles and column in set(columns) - taken:
            roles[role] = column
    sample = block.head(_SAMPLE).select(c for c in block if c.name in columns)
    sample = sample.drop(taken | set(roles.values()))
    if table.named:
        roles = _by_name(sample, roles, schema, name)
    else:
        roles = _by_position(sample, roles, schema, name)
    if missing := [role for role in schema.required if role not in roles]:
        flags = " and ".join(f"--{role}-column" for role in missing)
        remedy = f"Name it with {flags}" if schema.has_options else "Add a header that names it"
        if len(columns) == 1 and schema.has_options:
            remedy = "If that is several columns, say what parts them with --separator"
        raise DataError(
            f"{name} has no column that is plainly the {' or the '.join(missing)}. "
            f"Its columns are {listed(columns)}. {remedy}."
        )
    return roles


def find(wanted: str, columns: list[str], name: str) -> str:
    """The column that an option means: by its name in any spelling, or by its position."""
    alike = [column for column in columns if simple(column) == simple(wanted)]
    if wanted in columns or len(alike) == 1:
        return wanted if wanted in columns else alike[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise DataError(f"{name} has no column {quote(wanted)}. Choose from {listed(columns)}.")


def _by_name(
    sample: pl.DataFrame, given: Mapping[str, str], schema: Schema, name: str
) -> dict[str, str]:
    roles = dict(given)
    for role in (role for role in schema.roles if role not in given):
        free = [column for column in sample.columns if column not in roles.values()]
        found = schema.candidates(role, free)
        if role == "time" and not found:
            found = [column for column in free if _may_be_time(sample[column])]
        if len(found) > 1 and role != "title":
            remedy = f"Choose with --{role}-column" if schema.has_options else "Rename one"
            raise DataError(f"In {name}, any of {listed(found)} could be the {role}. {remedy}.")
        if found:
            roles[role] = found[0]
    if "time" in roles:
        for column in sample.columns:
            if simple(column).endswith("time") and column not in roles.values():
                clocks = _text(sample[column]).str.contains(r"^\s*\d\d?:\d\d")
                if simple(roles["time"]).endswith("date") and len(clocks) and clocks.all():
                    roles["clock"] = column
    return roles


def _may_be_time(column: pl.Series) -> bool:
    name = simple(column.name)
    dated = re.search("date|time|day|(ed|en)(at|on)$", name) or column.dtype.is_temporal()
    return bool(dated) and not re.search(_OTHER_TIMES, name) and looks_like_times(column)


def _by_position(
    sample: pl.DataFrame, given: Mapping[str, str], schema: Schema, name: str
) -> dict[str, str]:
    free = [column for column in sample if column.null_count() < len(column) or not len(column)]
    if schema is not EVENTS:
        return {**dict(zip(schema.roles, sample.columns, strict=False)), **given}
    ids = [role for role in schema.required if role not in given]
    if len(free) > len(ids) + 2:
        if not ids:
            return dict(given)
        raise DataError(
            f"{name} has {len(free) + len(given)} columns and no header. Say which is which, for "
            "example --user-column 1 --item-column 2 --rating-column 3 --time-column 4. If each "
            "line is a user and their items, pass --format sequences."
        )
    if len(ids) == 2 <= len(free) and _is_amazon_2018(*free[:2]):
        ids.reverse()
    roles = {**dict(zip(ids, (column.name for column in free), strict=False)), **given}
    for column in free[len(ids) :]:
        role = _role_of_values(column)
        if role in ("rating", "count") and roles.keys() & {"rating", "count"} - given.keys():
            role = "time"
        if role in roles and role not in given:
            raise DataError(
                f"{name} has no header, and columns {roles[role]} and {column.name} could both be "
                f"the {role}. Choose with --{role}-column."
            )
        roles.setdefault(role, column.name)
    return roles


def _is_amazon_2018(first: pl.Series, second: pl.Series) -> bool:
    """Its files of ratings alone have the product before the reviewer."""
    products = _text(first).str.contains(r"^(B[0-9A-Z]{9}|\d{9}[\dX])$")
    return products.all() and _text(second).str.contains(r"^A[0-9A-Z]{8,}$").all()


def _role_of_values(column: pl.Series) -> str:
    if looks_like_times(column):
        return "time"
    numbers = _text(column).str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    if numbers.count() < len(numbers) / 2:
        return "behavior"
    return "count" if (numbers.filter(numbers.is_finite()) > 100).sum() > 1 else "rating"


def _text(column: pl.Series) -> pl.Series:
    return column.drop_nulls().cast(pl.String) if is_plain(column) else pl.Series(dtype=pl.String)


def unfit_for_context(column: pl.Series) -> str | None:
    """Why a column says nothing about the circumstances of events, if it does not."""
    name, text = simple(column.name), _text(column.head(_SAMPLE))
    if column.dtype == pl.Null or column.null_count() == len(column):
        return None
    if column.dtype.is_nested() or text.str.contains(r"^[\[{]").sum() > len(text) / 2:
        return "nested values"
    if re.fullmatch(_PROSE, name) or text.str.len_chars().sum() > 50 * len(text):
        return "free text"
    measured = text.str.contains(r"^-?\d*[.,]\d+$").any()
    distinct = text.n_unique() == len(text) >= 100 and column.n_unique() == len(column)
    if re.fullmatch(_ROW_ID, name) or (distinct and not measured):
        return "an id of each row"
    return None

"""libFM's two formats, for any binary features: instances, and saved models."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from llmrec.data.features import UNPLACED, Binary, Features, Instances
from llmrec.data.readers import limits, read_columns
from llmrec.data.readers.lines import text_lines
from llmrec.data.readers.table import LINE, quote
from llmrec.data.readers.text import TextFile
from llmrec.errors import DataError

#: The largest index. A model has a vector for each index up to the largest that occurs.
MOST_FEATURES = 5_000_000
HEADINGS = ("#global bias W0", "#unary interactions Wj", "#pairwise interactions Vj,f")
#: The field of features that are in no other.
ANY = "feature"


class Weights(NamedTuple):
    """The first three arguments of ``certify_fm``."""

    w0: float
    w: NDArray[np.float64]
    V: NDArray[np.float64]


def read_rows(path: Path, encoding: str | None) -> pl.DataFrame:
    """``line``, ``target``, and ``active``: the indices whose value is 1, in the file's order."""
    text, token = pl.col("line").str.replace(r"\s*#.*", ""), pl.element()
    tokens = text.str.extract_all(r"\S+")
    pairs = tokens.list.slice(1)
    number = token.str.extract(r"^\d+:(.*)$").cast(pl.Float64, strict=False)
    index = token.str.extract(r"^(\d+):").cast(pl.Int64, strict=False)
    fault = (
        pl.when(number.is_null())
        .then(pl.format('"{}" is not index:value', token.str.head(40)))
        .when(index.fill_null(MOST_FEATURES) >= MOST_FEATURES)
        .then(pl.format(f'the index of "{{}}" is not below {MOST_FEATURES:,}', token.str.head(40)))
        .when(~number.is_in([0.0, 1.0]))
        .then(
            pl.format('"{}" is not binary: make each value or range a feature', token.str.head(40))
        )
        .when(index.is_duplicated())
        .then(pl.format("feature {} comes twice", index))
    )
    blocks = []
    for block in text_lines(TextFile.open(path, encoding)):
        rows = block.filter(text != "").select(
            line=LINE,
            target=tokens.list.first(),
            active=pairs.list.eval(index.filter(number == 1)),
            fault=pairs.list.eval(fault.drop_nulls()).list.first(),
        )
        for line, _, _, problem in rows.drop_nulls("fault").head(1).rows():
            raise DataError(f"{path}, line {line}: {problem}. Mend the file.")
        blocks.append(rows.drop("fault"))
        limits.check_shape(str(path), sum(map(len, blocks)), 0)
    if not sum(map(len, blocks)):
        raise DataError(f"{path} has no instances. Export it again.")
    return pl.concat(blocks)


def index_rows(active: pl.Series, count: int, names: Path | None) -> tuple[Features, Binary]:
    """At least ``count`` features: as ``names`` describes them, or in the fields that rows show."""
    lengths = active.list.len().to_numpy().astype(np.int64)
    indices = active.filter(lengths > 0).explode().to_numpy().astype(np.int64)
    count = max(count, int(indices.max(initial=0)) + 1)
    table = _named(names, count) if names else _by_position(indices, lengths, count)
    parts = np.ones(len(indices), np.bool_), indices.copy(), np.append(0, lengths.cumsum())
    matrix = csr_array(parts, (len(lengths), len(table)))
    features = Features(table)
    held = np.sort(
        np.arange(len(lengths)).repeat(lengths) * len(table) + features.field_of[indices]
    )
    twice = np.unique(held[1:][held[1:] == held[:-1]] % len(table))
    sets = {features.fields[field] for field in twice} | ({ANY} & set(features.fields))
    return Features(table, frozenset(sets)), matrix


def _by_position(
    indices: NDArray[np.int64], lengths: NDArray[np.int64], count: int
) -> pl.DataFrame:
    """Rows of one length whose places share no feature have a field for each place.

    An index that no row has joins the field of the nearest indices on both sides, if they agree.
    """
    places: NDArray[np.int64] = np.arange(len(indices)) % max(1, lengths[0])
    field_of = np.full(count, -1)
    field_of[indices] = places
    fields = pl.repeat(ANY, count, eager=True)
    if (lengths == lengths[0]).all() and lengths[0] > 1 and (field_of[indices] == places).all():
        names = ["user", "item", *(f"field_{n + 1}" for n in range(2, lengths[0])), None]
        seen = pl.Series(names).gather(field_of)
        before, after = seen.forward_fill(), seen.backward_fill()
        before, after = before.fill_null(after), after.fill_null(before)
        fields = before.zip_with(before == after, pl.repeat(UNPLACED, count, eager=True))
    return pl.DataFrame({"field": fields, "value": pl.Series(np.arange(count)).cast(pl.String)})


def _named(path: Path, count: int) -> pl.DataFrame:
    table = read_columns(path, ("index", "name"), ("field",))
    index = table["index"].cast(pl.UInt32, strict=False)
    if index.has_nulls() or index.is_duplicated().any() or (index >= MOST_FEATURES).any():
        raise DataError(f"In {path}, each index must be another feature's number, from 0.")
    every = pl.DataFrame({"index": np.arange(max(count, index.to_numpy().max() + 1))})
    table = every.join(
        table.with_columns(index.cast(pl.Int64)), "index", "left", maintain_order="left"
    )
    field = pl.col("field") if "field" in table else pl.lit(None, pl.String)
    value = pl.col("name").fill_null(pl.col("index").cast(pl.String))
    return table.with_columns(field=field.fill_null(ANY), value=value).select("field", "value")


def read_weights(path: Path) -> Weights:
    """What libFM's ``-save_model`` writes. A model without a bias or linear terms omits them."""
    file = TextFile.open(path, None)
    lines = pl.concat([pl.DataFrame(), *text_lines(file)], how="diagonal")
    if lines.is_empty() or not lines["line"][0].startswith("#"):
        raise DataError(f"{path} is not a model that libFM saved: it must open with {HEADINGS[0]}.")
    text, known = pl.col("line"), [re.sub(r"\s", "", each).lower() for each in HEADINGS]
    heading = pl.when(text.str.starts_with("#")).then(text.str.replace_all(r"\s", ""))
    lines = lines.with_columns(part=heading.str.to_lowercase().forward_fill())
    for line, unknown, _ in (
        lines.filter(~pl.col("part").is_in(known)).select(LINE, "line", "part").rows()
    ):
        raise DataError(f"{path}, line {line}: libFM has no section {quote(unknown)}. Remove it.")
    if known[2] not in lines["part"]:
        raise DataError(f"{path} has no line {HEADINGS[2]}, so it is cut off. Save it again.")
    bias, linear, factors = (
        _numbers(lines.filter(~text.str.starts_with("#"), part=part), path) for part in known
    )
    if not len(factors):  # vectors of length 0 are empty lines
        written = sum(text.count("\n") for _, text in file.blocks()) - lines[LINE][-1]
        factors = np.zeros((min(max(0, written), len(linear)), 0))
    count = len(factors)
    if bias.size > 1 or not count or linear.shape not in ((0, 0), (count, 1)):
        raise DataError(
            f"{path} has {bias.size} biases, {linear.size:,} linear terms and {len(factors):,} "
            "vectors, so it is cut off or damaged. Save it again."
        )
    w = linear.ravel() if len(linear) else np.zeros(count)
    return Weights(float(bias.sum()), w, factors)


def _numbers(lines: pl.DataFrame, path: Path) -> NDArray[np.float64]:
    rows = lines["line"].str.extract_all(r"\S+").cast(pl.List(pl.Float64), strict=False)
    if rows.is_empty():
        return np.zeros((0, 0))
    width, sound = len(rows[0]), rows.list.eval((pl.element().abs() < 1e50).fill_null(False))
    if len(bad := lines[LINE].filter(~sound.list.all() | (rows.list.len() != width))):
        raise DataError(f"{path}, line {bad[0]}: not {width} finite numbers. Save the model again.")
    return np.array(rows.list.to_array(width).to_numpy(), np.float64).reshape(-1, width)


def write_weights(weights: Weights, path: Path) -> None:
    with path.open("w", encoding="ascii") as file:
        for heading, values in zip(HEADINGS, weights, strict=True):
            file.write(heading + "\n")
            np.savetxt(file, np.array(values, ndmin=1), "%.17g")


def write_instances(instances: Instances, path: Path) -> None:
    matrix = instances.matrix.sorted_indices()
    rows = np.split(matrix.indices, matrix.indptr[1:-1])
    with path.open("w", encoding="ascii") as file:
        for label, row in zip(instances.labels, rows, strict=True):
            print(1 if label else -1, *(f"{feature}:1" for feature in row.tolist()), file=file)

"""The tables beside the events: items, users, links, tags, knowledge triples and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from llmrec.data.options import ReadOptions
from llmrec.data.readers.formats import open_table
from llmrec.data.readers.labels import take_labels
from llmrec.data.readers.names import IDS, Schema, simple, snake_case
from llmrec.data.readers.published import GENRES
from llmrec.data.readers.records import Records, read_records

SCHEMAS = {
    "items": Schema(("item",), ("title",), "all", {"item": ("id",)}),
    "users": Schema(("user",), ("label",), "all", {"user": ("id",)}),
    "links": Schema(("user", "other"), aliases={"user": ("(truster|follower|source)(id)?",)}),
    "tags": Schema(("user", "item", "tag")),
    "triples": Schema(("head", "relation", "tail")),
    "entities": Schema(("item", "entity")),
    "labels": Schema(("user", "label"), aliases={"user": ("id",), "label": ("class|target|y",)}),
}
_TAG_NAMES = Schema(("tagid", "tagvalue"))


@dataclass
class Side:
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    labels: pl.DataFrame | None = None
    #: The account of each table that was read.
    accounts: list[Records] = field(default_factory=list)


def read_side(
    files: Mapping[str, Sequence[Path]], options: ReadOptions, columns: Mapping[str, str]
) -> Side:
    """Read each kind's files. ``columns`` are the events', whose ids may be named alike here."""
    general = {"encoding", "decimal", "bad_rows", "fake_label"}
    shared = ReadOptions(**options.model_dump(include=general))
    side = Side()

    def read(paths: Sequence[Path], schema: Schema) -> Records:
        keys = {role: (simple(columns[role]),) for role in IDS & columns.keys()}
        aliases = {r: keys.get(r, ()) + schema.aliases.get(r, ()) for r in schema.roles}
        schema = Schema(schema.required, schema.optional, schema.others, aliases)
        tables = [open_table(path, schema, shared) for path in paths]
        for table in tables:
            table.roles = {role: columns[role] for role in keys if table.named} | dict(table.roles)
        side.accounts.append(read_records(tables, schema, shared))
        return side.accounts[-1]

    for kind in (kind for kind in SCHEMAS if files.get(kind)):
        paths = list(files[kind])
        # HetRec's Last.fm keeps the words of its tags in a file of their own.
        coded = kind == "tags" and any(p.name.startswith("user_taggedartists") for p in paths)
        words = [path for path in paths if coded and path.name.startswith("tags.")]
        records = read([path for path in paths if path not in words], SCHEMAS[kind])
        if (labels := take_labels(records, alone=kind == "labels")) is not None:
            side.labels = labels
        if kind == "labels":
            continue
        table = records.frame.select(
            *SCHEMAS[kind].required, pl.exclude("row", *SCHEMAS[kind].required)
        )
        table = table.cast({name: pl.String for name in SCHEMAS[kind].required if name in IDS})
        if words:
            names = read(words, _TAG_NAMES).frame
            table = table.with_columns(pl.col("tag").replace(names["tagid"], names["tagvalue"]))
        side.tables[kind] = (
            _catalogue(table, records, kind) if kind in ("items", "users") else table
        )
    return side


def _catalogue(table: pl.DataFrame, records: Records, kind: str) -> pl.DataFrame:
    """One row for each id, with the title second."""
    key = SCHEMAS[kind].required[0]
    single = table.unique(key, keep="first", maintain_order=True)
    if repeats := table.height - single.height:
        name = records.parts[0].name
        records.notes.append(f"{name}: {repeats:,} rows repeat an id; each id keeps its first.")
    flags = {snake_case(genre): genre for genre in GENRES.split()}
    if all(flag in table and table[flag].dtype.is_integer() for flag in flags):  # MovieLens-100K
        genres = (pl.when(pl.col(flag) == 1).then(pl.lit(genre)) for flag, genre in flags.items())
        single = single.with_columns(genres=pl.concat_str(genres, separator="|", ignore_nulls=True))
        single = single.drop(list(flags))
    title = [pl.col("title").cast(pl.String).fill_null("")] if "title" in table else []
    return single.select(key, *title, pl.exclude(key, "title"))

"""Text formats in which a line is not one row of a table."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from llmrec.data.readers.table import LINE, PROBLEM, Table, numbered
from llmrec.data.readers.text import TextFile
from llmrec.data.reading import Part

_TEXT = pl.col("line")


def text_lines(file: TextFile) -> Iterator[pl.DataFrame]:
    for first, text in file.blocks():
        block = numbered(pl.read_lines(text.encode()), first)
        yield block.with_columns(_TEXT.str.strip_chars()).filter(_TEXT != "")


def _table(file: TextFile, format: str, blocks: Iterator[pl.DataFrame]) -> Table:
    return Table(Part(str(file.path), format, encoding=file.encoding), blocks)


def _unless(sound: pl.Expr, problem: str) -> pl.Expr:
    message = pl.format('{}: "{}"', pl.lit(problem), _TEXT.str.head(60))
    return pl.when(~sound.fill_null(False)).then(message).alias(PROBLEM)


def looks_like_lists(head: list[str]) -> bool:
    """Whether the lines are a user each, of uneven length, and too long for rows of events."""
    rows = [line.split() for line in head if line.strip()]
    widths = [len(row) for row in rows]
    if max(widths) < 5 or len({row[0] for row in rows}) < len(rows):
        return False
    alike = max(map(widths.count, set(widths))) / len(rows)
    whole = all(cell.isdigit() for row in rows for cell in row)
    bare = not any(set(line) & set(",;|.:") for line in head)
    return (whole and sorted(widths)[len(rows) // 2] > 4) or (bare and alike < 0.6)


def read_adjacency(file: TextFile) -> Table:
    """LightGCN's lists: a user, then that user's items."""

    def blocks() -> Iterator[pl.DataFrame]:
        ids, alone = _TEXT.str.extract_all(r"[^\s,]+"), 0
        for block in text_lines(file):
            block = block.select(LINE, user=ids.list.first(), item=ids.list.slice(1))
            listing = block.filter(pl.col("item").list.len() > 0)
            alone += block.height - listing.height
            yield listing.explode("item")
        if alone:
            table.notes.append(f"{file.path}: {alone:,} lines have a user and no items.")

    table = _table(file, "adjacency", blocks())
    return table


def read_sequences(file: TextFile) -> Table:
    """A user, then that user's items from the earliest to the latest."""
    table = read_adjacency(file)
    return replace(table, part=replace(table.part, format="sequences"), ordered=True)


def read_netflix(file: TextFile) -> Table:
    """A line ``movie:``, then a line ``user,rating,date`` for each of its ratings."""

    def blocks() -> Iterator[pl.DataFrame]:
        heading, movie = _TEXT.str.ends_with(":"), None
        fields = _TEXT.str.splitn(",", 3).struct.rename_fields(["user", "rating", "date"])
        for block in text_lines(file):
            item = pl.when(heading).then(_TEXT.str.head(-1)).forward_fill()
            block = block.with_columns(item=item.fill_null(pl.lit(movie, pl.String)))
            movie = block["item"][-1] if block.height else movie
            whole = _TEXT.str.count_matches(",", literal=True) == 2
            problem = _unless(whole, "the line is not user,rating,date, so it may be cut off")
            yield block.filter(~heading).select(LINE, "item", fields.struct.unnest(), problem)

    return _table(file, "netflix", blocks())


def read_netflix_titles(file: TextFile) -> Table:
    """``movie,year,title``, where a title's commas are not quoted."""
    fields = _TEXT.str.splitn(",", 3).struct.rename_fields(["item", "year", "title"])
    blocks = (block.select(LINE, fields.struct.unnest()) for block in text_lines(file))
    return _table(file, "netflix", blocks)


def read_libfm(file: TextFile) -> Table:
    """A target, then ``index:value`` for each field. The first two fields are user and item."""

    def blocks() -> Iterator[pl.DataFrame]:
        tokens, width = _TEXT.str.extract_all(r"\S+"), 0
        for block in text_lines(file):
            width = width or max(3, block.select(tokens.list.len().mode().max()).item() or 0)
            names = ["user", "item", *(f"field_{n}_id" for n in range(3, width))]
            whole = _TEXT.str.contains(rf"^\S+(\s+\d+:\S+){{{width - 1}}}$")
            problem = _unless(whole, f"the line is not a target and {width - 1} index:value fields")
            fields = (
                pl.col("tokens").list.get(n, null_on_oob=True).str.strip_suffix(":1").alias(name)
                for n, name in enumerate(["rating", *names])
            )
            yield block.with_columns(tokens=tokens).select(LINE, *fields, problem)

    note = "libFM targets are read as ratings. Pass --min-rating 1 to leave out the negatives."
    return replace(_table(file, "libfm", blocks()), notes=[note])


def read_mind(file: TextFile) -> Table:
    """MIND's impressions as clicks: each user's history, once, then their clicks in time order.

    The history has no times, so the order of events stands in for them.
    """
    names = ["impression", "user", "shown", "history", "items"]
    fields = _TEXT.str.splitn("\t", 5).struct.rename_fields(names).struct.unnest()
    whole = _TEXT.str.contains(r"^([^\t]*\t){4}(\S+-[01] ?)+$")
    problem = _unless(whole, "the line is not a labelled MIND impression, so it may be cut off")
    shown = pl.col("shown").str.to_datetime("%m/%d/%Y %I:%M:%S %p", strict=False)
    clicked = pl.col("items").str.extract_all(r"\S+-1\b").list.eval(pl.element().str.head(-2))

    def blocks() -> Iterator[pl.DataFrame]:
        log = pl.concat(
            block.select(LINE, fields, problem).with_columns(items=clicked)
            for block in text_lines(file)
        ).sort(shown, maintain_order=True)
        yield log.filter(pl.col(PROBLEM).is_not_null()).select(
            LINE, PROBLEM, "user", item=pl.lit(None, pl.String)
        )
        log = log.filter(pl.col(PROBLEM).is_null())
        histories = log.unique(["user", "history"], keep="first", maintain_order=True)
        history = histories.select(LINE, "user", item=pl.col("history").str.extract_all(r"\S+"))
        for events in (history, log.select(LINE, "user", item="items", shown="shown")):
            yield events.filter(pl.col("item").list.len() > 0).explode("item")

    note = "MIND: events are clicks, each user's history first. Articles only shown are not events."
    return replace(_table(file, "mind", blocks()), ordered=True, notes=[note])

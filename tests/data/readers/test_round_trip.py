"""Random data sets, written in every format, read back the same."""

import csv
import gzip
import io
import json
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from llmrec.data.load import load
from llmrec.data.readers import text

HEADER = ["Customer ID", "product_id", "Stars", "Created At"]
AWKWARD = ["007", "7", "NA", "null", "12345678901234567890", "a,b", "a;b", 'say "hi"', "a\nb", "é"]
IDS = st.sampled_from(AWKWARD) | st.text("abXY019_-é€", min_size=1, max_size=6)
RATINGS = st.integers(1, 10).map(lambda halves: halves / 2)
TIMES = st.integers(800_000_000, 1_900_000_000)
EVENTS = st.lists(st.tuples(IDS, IDS, RATINGS, TIMES), min_size=1, max_size=12)
NUMBERS = st.integers(0, 5000).map(str)
NUMBERED = st.lists(st.tuples(NUMBERS, NUMBERS, RATINGS, TIMES), min_size=1, max_size=12)
few = settings(max_examples=12)


def delimited(rows, separator=",", **options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, **options).writerows(rows)
    return buffer.getvalue()


def frame(events):
    return pl.DataFrame(events, schema=HEADER, orient="row")


def spreadsheet_csv(events, path):
    rows = [(u, i, str(r).replace(".", ","), t) for u, i, r, t in events]
    titled = [["Sales report", "", "", ""], [], HEADER, *rows, ["", "", "", ""]]
    path.write_bytes(delimited(titled, ";").encode("cp1252"))


def workbook(events, path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("About").write(0, 0, "Made on a Monday")
        sheet, dates = book.add_worksheet("Data"), book.add_format({"num_format": "dd/mm/yy"})
        sheet.write_row(2, 1, HEADER)
        for row, (*cells, time) in enumerate(events, 3):
            sheet.write_row(row, 1, cells)
            sheet.write(row, 4, datetime.fromtimestamp(time, UTC).replace(tzinfo=None), dates)


def parts(events, folder):
    folder.mkdir()
    for number, event in enumerate(events):
        (folder / f"part-{number}.csv").write_bytes(delimited([HEADER, event]).encode())


def encoded(encoding, separator=",", **options):
    return lambda events, path: path.write_bytes(
        delimited([HEADER, *events], separator, **options).encode(encoding)
    )


WRITERS = {
    "plain.csv": encoded("utf-8", lineterminator="\n"),
    "marked.csv": encoded("utf-8-sig", quoting=csv.QUOTE_ALL),
    "unicode.txt": encoded("utf-16", "\t"),
    "pipes.dat": encoded("utf-8", "|"),
    "spreadsheet.csv": spreadsheet_csv,
    "a.csv.gz": lambda e, path: path.write_bytes(gzip.compress(delimited([HEADER, *e]).encode())),
    "a.parquet": lambda events, path: frame(events).write_parquet(path),
    "a.arrow": lambda events, path: frame(events).write_ipc(path),
    "a.jsonl": lambda events, path: frame(events).write_ndjson(path),
    "a.json": lambda e, path: path.write_text(json.dumps({"data": frame(e).to_dicts()}, indent=1)),
    "a.xlsx": workbook,
    "parts": parts,
}


def read_back(name, write, **options):
    """Through blocks so small that records straddle them."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(text, "BLOCK", 96):
        path = Path(folder, name)
        write(path)
        # Such a block is also too small to tell the encoding by.
        options |= {"encoding": "cp1252"} if name == "spreadsheet.csv" else {}
        return load(path, **options)


def read_text(name, content, **options):
    return read_back(name, lambda path: path.write_text(content), **options)


@pytest.mark.parametrize("name", WRITERS)
@few
@given(EVENTS)
def test_tables(name, events):
    data = read_back(name, lambda path: WRITERS[name](events, path))
    assert data.to_frame().rows() == events
    assert data.events["row"].to_list() == list(range(len(events)))


@few
@given(EVENTS)
def test_frames(events):
    table = pd.DataFrame(events, columns=HEADER)
    dated = table.assign(**{"Created At": pd.to_datetime(table["Created At"], unit="s", utc=True)})
    for source in (frame(events), frame(events).lazy(), table, dated.set_index(HEADER[:2])):
        assert load(source).to_frame().rows() == events


@pytest.mark.parametrize("separator", [",", "\t", " ", "::"])
@few
@given(NUMBERED)
def test_tables_without_a_header(separator, events):
    content = "".join(separator.join(map(str, event)) + "\n" for event in events)
    assert read_text("log.txt", content).to_frame().rows() == events


@few
@given(
    st.dictionaries(
        st.tuples(st.integers(0, 30), st.integers(0, 30)), st.integers(2, 5), min_size=1
    )
)
def test_matrices(entries):
    matrix = sparse.coo_array((list(entries.values()), tuple(zip(*entries, strict=True)))).tocsr()
    expected = {(str(user), str(item), rating) for (user, item), rating in entries.items()}
    assert set(load(matrix).to_frame().rows()) == expected
    saved = read_back("a.npz", lambda path: sparse.save_npz(path, matrix))
    assert set(saved.to_frame().rows()) == expected


@pytest.mark.parametrize(("name", "ordered"), [("lists.txt", True), ("train.txt", False)])
@few
@given(st.dictionaries(NUMBERS, st.lists(NUMBERS, min_size=4, max_size=9), min_size=1))
def test_lists(name, ordered, lists):
    data = read_text(name, "".join(f"{user} {' '.join(items)}\n" for user, items in lists.items()))
    assert data.to_frame().rows() == [(user, item) for user in lists for item in lists[user]]
    assert data.ordered is ordered


@few
@given(NUMBERED)
def test_netflix(events):
    events = [(user, item, rating, time - time % 86_400) for user, item, rating, time in events]
    content = "".join(
        f"{item}:\n" + f"{user},{rating},{datetime.fromtimestamp(time, UTC).date()}\n" * 3
        for user, item, rating, time in events
    )
    assert read_text("a.txt", content).to_frame().rows() == [e for e in events for _ in range(3)]


@few
@given(NUMBERED)
def test_libfm(events):
    content = "".join(f"{r} {u}:1 {i}:1 {t}:1\n" for u, i, r, t in events)
    assert read_text("a.txt", content).to_frame().rows() == [(*e[:3], str(e[3])) for e in events]


@few
@given(NUMBERED)
def test_recbole(events):
    header = ["user_id:token", "item_id:token", "rating:float", "timestamp:float"]
    assert read_text("a.inter", delimited([header, *events], "\t")).to_frame().rows() == events


@few
@given(st.lists(NUMBERS, max_size=4), st.lists(NUMBERS, min_size=1, max_size=5))
def test_mind(history, clicks):
    lines = [
        f"{n}\tU1\t11/{n + 8}/2019 2:14:46 PM\t{' '.join(history)}\tN9-0 {click}-1\n"
        for n, click in enumerate(clicks)
    ]
    data = read_text("behaviors.tsv", "".join(reversed(lines)))
    assert data.ordered
    assert data.to_frame()["item"].to_list() == history + clicks

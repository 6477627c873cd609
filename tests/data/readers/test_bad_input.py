"""Each fault gets a message with the file, the line and the remedy."""

import gzip
import io
import re
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from llmrec.data.load import load
from llmrec.data.readers import limits, text
from llmrec.errors import DataError

GOOD = 'Report\nuser,item,rating,time,note\na,"x\ny",5,1700000000,\n\nb,x,4,1700000001,\n'
FAULTS = {
    "c,x,3,1700000002": "4 fields where 5 are expected",
    "c,x,3,1700000002,,extra": "6 fields where 5 are expected",
    'c,"x,3,1700000002,': "quoted field does not close",
    "c,x,inf,1700000002,": 'the rating "inf" is not a finite number',
    "c,x,NaN,1700000002,": 'the rating "NaN" is not a finite number',
    "c,x,,1700000002,": "the rating is missing",
    ",x,3,1700000002,": "the user id is missing",
    "c, ,3,1700000002,": "the item id is missing",
    "c,#REF!,3,1700000002,": "is a spreadsheet's error",
    "1.23457E+19,x,3,1700000002,": "lost digits in a spreadsheet",
    "c,x,3,170000,": "cut off",
}


@pytest.mark.parametrize("block", [8, text.BLOCK])
@pytest.mark.parametrize("row", FAULTS)
def test_a_bad_row_stops_reading_or_is_listed(save, monkeypatch, row, block):
    monkeypatch.setattr(text, "BLOCK", block)
    path = save(f"{GOOD}{row}\nd,x,2,1700000003,\n")
    with pytest.raises(DataError, match=rf"log\.csv, line 7: .*{FAULTS[row]}.*--bad-rows skip"):
        load(path)
    data = load(path, bad_rows="skip")
    assert data.user_ids.to_list() == ["a", "b", "d"]
    assert data.events["row"].to_list() == [0, 1, 3]
    assert data.reading.rejected.select("file", "line").rows() == [(str(path), 7)]


def parquet():
    buffer = io.BytesIO()
    pl.DataFrame({"user": [1], "item": [2]}).write_parquet(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "user,item\n", "has no rows"),
        ("a.csv", "user,item,rating\na,b,1\nc,d", "line 3: .*cut off"),
        ("a.txt", "1 10 5\n2 11\n3 12 4\n", "line 2: .*cut off"),
        ("a.csv", "user,item\na,b\n".encode("utf-16-le"), "--encoding utf-16-le"),
        ("a.csv", bytes(range(256)), "is not text"),
        ("a.csv.gz", gzip.compress(b"a,1\n" * 9000)[:-12], r"after line [\d,]+, is cut off"),
        ("a.jsonl", '{"user": 1, "item": 2}\n\n{"user": 1, "it', "line 3: .*cut off"),
        ("a.jsonl", '{"user": 1, "item": 2}\n{"user": 1}\n', "line 2: the item id is missing"),
        ("a.jsonl", '{"user": {"id": 1}, "item": 2}\n', "line 1: .*a list or an object"),
        ("a.json", '[{"user": 1, "item": 2},\n{"us', "cut off .*line 2"),
        ("a.parquet", parquet()[:-9], "cut off"),
        ("a.arrow", b"ARROW1\0\0", "cut off"),
        ("a.xlsx", b"PK\3\4", "cut off"),
        ("a.npz", b"PK\3\4", "not a sparse matrix"),
        ("a.txt", "1:\n5,3,2005-01-01\n6,3", "line 3: .*cut off"),
        ("a.libfm", "1 1:1 5:1 9:1\n1 2:1 5:1 9:1\n1 2:1 5", "line 3: .*index:value"),
        ("a.tsv", "1\tU1\t11/9/2019 6:42:51 PM\t\tN1-1\n2\tU1\t11/9", "line 2: .*cut off"),
    ],
)
def test_damaged_files(save, name, content, message):
    with pytest.raises(DataError, match=f"{re.escape(name)}.*{message}"):
        load(save(content, name))


def test_workbooks(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        for name, user in (("Text", "12345678901234567890"), ("Numbers", 1.2345678901234567e19)):
            sheet = book.add_worksheet(name)
            sheet.write_row(2, 1, ["user", "item"])
            sheet.write_row(3, 1, [user, 7])
    with pytest.raises(DataError, match=r'"Text", "Numbers".*--sheet'):
        load(tmp_path / "a.xlsx")
    assert load(tmp_path / "a.xlsx", sheet="Text").user_ids[0] == "12345678901234567890"
    with pytest.raises(DataError, match=r"row 4: .*lost digits"):
        load(tmp_path / "a.xlsx", sheet="Numbers")


def test_ids_that_were_stored_as_floats():
    assert load(pl.DataFrame({"user": [7.0], "item": [1]})).user_ids[0] == "7"
    with pytest.raises(DataError, match="may have lost digits"):
        load(pl.DataFrame({"user": [1e19], "item": [1]}))
    with pytest.raises(DataError, match="row 2: the user id is missing"):
        load(pl.DataFrame({"user": [7.0, float("nan")], "item": [1, 2]}))


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("ROWS", 2, "a,1\n" * 3),
        ("ROWS", 0, parquet()),
        ("COLUMNS", 3, "user,item,a,b\n1,2,3,4\n"),
        ("FILE_BYTES", 7, "a,1\n" * 2),
        ("LINE_CHARACTERS", 100, "a," + "b" * 2**18),
        ("DOCUMENT_BYTES", 9, '[{"user": 1, "item": 2}]'),
    ],
    ids=lambda value: value if value in vars(limits) else "",
)
def test_limits(save, monkeypatch, limit, value, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(DataError, match=rf"log.* over the limit of {value} "):
        load(save(content, "log"))


PIECES = ["user", "item", "rating", "time", "label", "1", "2.5", "2024-01-31", "a", "1:1", "-1"]
PIECES += [",", ",", ";", "\t", " ", "\n", "\n", '"', ":", "{", "}", "[", '{"user":1,"item":2}']


@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["stop", "skip"]))
def test_any_text_is_read_or_refused_with_a_message(tmp_path_factory, pieces, bad_rows):
    path = tmp_path_factory.getbasetemp() / "noise.txt"
    path.write_text("".join(pieces))
    try:
        data = load(path, bad_rows=bad_rows)
    except DataError as error:
        refusal = str(error)
    else:
        assert len(data) > 0
        assert not data.events["user"].has_nulls()
        return
    assert "noise.txt" in refusal


def test_a_matrix_with_bad_row_pointers_is_refused_before_scipy_follows_them(tmp_path):
    arrays = {"shape": [2, 2], "data": [1.0, 1.0], "indices": [0, 1], "indptr": [0, 10**8, 2]}
    np.savez(tmp_path / "log.npz", format="csr", **arrays)
    with pytest.raises(DataError, match="malformed"):
        load(tmp_path / "log.npz")


def test_half_a_character_in_json_keeps_its_escape(save):
    lines = '{"user": "a\\ud83d", "item": "x"}\n{"user": "a", "item": "x", "\\ud83d": 1}\n'
    assert load(save(lines, "log.jsonl")).user_ids.to_list() == ["a", "a\\ud83d"]


def packed(suffix):
    if suffix == "npz":
        sparse.save_npz(buffer := io.BytesIO(), sparse.csr_array(np.eye(3)))
    else:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(zipfile.ZipInfo("log.csv"), "user,item\na,x\n", zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", ["zip", "npz"])
def test_an_archive_with_any_byte_of_its_directory_changed_is_read_or_refused(save, suffix):
    content, refused = packed(suffix), 0
    for place in range(len(content) - 80, len(content)):
        try:
            load(save(content[:place] + b"\xc9" + content[place + 1 :], f"log.{suffix}"))
        except DataError:
            refused += 1
    assert refused > 10

import polars as pl
import pytest

from llmrec.data.export import write_rows
from llmrec.data.load import load
from llmrec.data.readers import text
from llmrec.errors import DataError, OutputError

HEADER = "User;Item;Stars;Date;Review Text\n"
LINES = ['007;a;4,50;31.01.2024;"so; so"\n', "7;a;3;01.02.2024;\n", "8;b;1,0;02.02.2024; é \n"]


@pytest.mark.parametrize("block", [8, text.BLOCK])
def test_cells_and_separator_are_kept(save, tmp_path, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK", block)
    source = save("Title\n" + HEADER + LINES[0] + "\nbroken\n" + LINES[1] + LINES[2])
    data = load(source, bad_rows="skip")
    write_rows(data, data.events["row"].gather([2, 0]), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8") == HEADER + LINES[0] + LINES[2]


@pytest.mark.parametrize("suffix", [".tsv", ".csv.gz", ".jsonl", ".parquet", ".arrow", ".xlsx"])
def test_the_suffix_sets_the_format(save, tmp_path, suffix):
    data = load(save(HEADER + "".join(LINES)))
    write_rows(data, [0, 2], tmp_path / f"out{suffix}")
    again = load(tmp_path / f"out{suffix}")
    assert again.to_frame().equals(data.to_frame()[[0, 2]])
    assert again.reading.ignored == {"Review Text": "free text"}


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.dat", ["1::2::5\n", "1::3::4\n"]),
        ("a.jsonl", ['{"user": 1, "item": 2}\n', '{"user":1,"item":3,"x":[1.50]}\n']),
    ],
)
def test_lines_come_out_as_they_went_in(save, tmp_path, name, lines):
    write_rows(load(save("".join(lines), name)), [1], tmp_path / f"out-{name}")
    assert (tmp_path / f"out-{name}").read_text() == lines[1]


def test_frames_and_sequences(save, tmp_path):
    frame = pl.DataFrame({"Customer": [1, 2], "SKU": ["a", "b"], "tags": [[1], [2]]})
    write_rows(load(frame), [1], tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(frame[1])
    write_rows(load(save("1 5 6 7\n"), format="sequences"), [0, 2], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "user,item\n1,5\n1,7\n"


def test_the_source_is_neither_overwritten_nor_trusted_once_changed(save, tmp_path):
    source = save(HEADER + LINES[0])
    data = load(source)
    with pytest.raises(OutputError, match="is an input"):
        write_rows(data, [0], source)
    save(HEADER + LINES[1] + LINES[0])
    with pytest.raises(DataError, match="has changed"):
        write_rows(data, [0], tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == [source]

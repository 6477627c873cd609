import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from llmrec.data.options import ReadOptions
from llmrec.data.readers import libfm
from llmrec.data.readers.instances import TEST, holds_instances, read_instances
from llmrec.errors import DataError

OPTIONS = ReadOptions()
MODEL = "#global bias W0\n0.5\n#unary interactions Wj\n1\n-2e-1\n"
MODEL += "#pairwise interactions Vj,f\n1 2\n3 4\n"


def read(tmp_path, text, name="data.libfm", **given):
    (tmp_path / name).write_text(text)
    return read_instances(tmp_path / name, OPTIONS, **given)


@given(rows=st.lists(st.tuples(st.booleans(), st.sets(st.integers(0, 30))), min_size=1, max_size=9))
def test_any_binary_rows_come_back(tmp_path_factory, rows):
    lines = (
        f"{'+1' if y else '0'}\t{' '.join(f'{j}:1.0' for j in on)} 31:0 # note" for y, on in rows
    )
    found = read(tmp_path_factory.mktemp("rows"), "\r\n\n".join(lines)).instances
    assert found.labels.tolist() == [label for label, _ in rows]
    assert [set(np.flatnonzero(row)) for row in found.matrix.toarray()] == [on for _, on in rows]


@given(
    table=arrays(float, st.tuples(st.integers(1, 4), st.integers(1, 4)), elements=st.floats(-9, 9))
)
def test_a_saved_model_comes_back_exactly(tmp_path_factory, table):
    path, weights = tmp_path_factory.mktemp("model") / "m", (table[0, 0], table[:, 0], table[:, 1:])
    libfm.write_weights(weights, path)
    for found, expected in zip(libfm.read_weights(path), weights, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


def test_a_model_may_lack_its_bias_and_linear_terms(tmp_path):
    (tmp_path / "m").write_text(MODEL[MODEL.index("#pair") :])
    w0, w, V = libfm.read_weights(tmp_path / "m")
    assert (w0, w.tolist(), V.tolist()) == (0, [0, 0], [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a model"),
        (MODEL[:-2], "line 8: not 2 finite numbers"),
        (MODEL[:-4], "cut off"),
        (MODEL[: MODEL.index("1 2")], "cut off"),
        (MODEL[: MODEL.index("#pair")], "cut off"),
        (MODEL.replace("3", "nan"), "line 8"),
        ("#global target range\n1 5\n" + MODEL, "no section"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, text, message):
    (tmp_path / "m").write_text(text)
    with pytest.raises(DataError, match=message):
        libfm.read_weights(tmp_path / "m")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 0:1 2:0.5", "not binary"),
        ("1 0:1 2", "not index:value"),
        ("1 0:1 0:1", "comes twice"),
        ("1 0:1 99999999999999999999999:1", "not below"),
        ("4 0:1 2:1", "not a class"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(DataError, match=f"line 2: .*{message}"):
        read(tmp_path, f"1 0:1 1:1\n{line}\n")


def test_fields_are_the_places_in_a_row(tmp_path):
    features = read(tmp_path, "1 0:1 2:1 5:1\n-1 1:1 3:1 7:1\n").instances.features
    assert features.names["field"].to_list() == [
        *["user"] * 2,
        *["item"] * 2,
        "unplaced",
        *["field_3"] * 3,
    ]
    assert np.flatnonzero(features.changes().mutable).tolist() == [5, 6, 7]
    assert read(tmp_path, "1 0:1 2:1\n-1 2:1 3:1\n").instances.features.changes().fields is None


def test_a_model_that_lacks_a_feature_is_refused(tmp_path):
    with pytest.raises(DataError, match="the model ends at 1"):
        read(tmp_path, "1 0:1 2:1\n", features=2)


def test_a_table_has_a_field_for_each_column_and_ranges_from_training_rows_alone(tmp_path):
    rows = np.arange(200)
    table = pl.DataFrame({"id": rows, "Price": rows / 8, "City": ["Oslo", None] * 100})
    table = table.with_columns(Clicked=pl.Series(["yes", "No"] * 100))
    table.write_csv(tmp_path / "test.csv")
    table.with_columns(pl.col("Price") + 100).write_csv(tmp_path / "train.csv", separator=";")
    assert holds_instances(tmp_path / "train.csv", OPTIONS)
    assert not holds_instances(table.drop("Clicked"), OPTIONS)
    found = read_instances(tmp_path / "train.csv", OPTIONS, test=tmp_path / "test.csv")
    test = found.part(TEST)
    assert test.features.fields == ["price", "city"]
    assert test.labels.tolist() == [True, False] * 100
    held = test.features.names[np.unique(test.matrix.indices)]["value"].to_list()
    assert held[1:] == ["(empty)", "Oslo"]
    assert held[0].startswith("[-inf, 10")

import polars as pl
import pytest

import llmrec
from llmrec.data.allowed import read_allowed

LOG = llmrec.load(pl.DataFrame({"user": ["a", "=b", "'=c", "d"], "item": ["x"] * 4}))


@pytest.mark.parametrize(
    "text", ["a\n=b\n'=c\n", '"user"\n"a"\n"=b"\n"\'=c"\n', "User;note\r\na;\r\n'=b;x\r\n'=c;\r\n"]
)
def test_a_list_as_people_and_our_own_files_spell_it(tmp_path, text):
    (file := tmp_path / "allow.csv").write_text(text)
    assert read_allowed(file, LOG) == {"a", "=b", "'=c"}

import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import llmrec
from llmrec.errors import MethodError
from llmrec.llm.prompts import Prompt, quoted
from llmrec.registry.choice import choose

TRICKS = ['"', "\n", "\u2028", "\x85", "\u202e", "<|im_end|>", "[INST]", "\uff1c", "\uff02", "\\"]


@given(st.lists(st.sampled_from(TRICKS) | st.text(max_size=5)).map("".join), st.integers(1, 40))
def test_a_title_stays_one_quotation_with_no_control_token(title, most):
    (found,) = quoted(pl.Series([title]), most)
    assert re.fullmatch(rf'"[^"<>\[\]\\]{{0,{most}}}"', found)
    assert len(found.splitlines()) == 1


def test_a_title_is_not_read_as_a_template():
    assert "{{ 6 * 7 }}" in Prompt("profile").render(domain="films", titles=["{{ 6 * 7 }}"])


def test_a_users_template_is_used_and_its_hash_is_in_results_and_keys(script, shop, tmp_path):
    file, keys, hashes = tmp_path / "mine.jinja", [], []
    method = f"llm4dec:epochs=1,prompt={file}"
    for opening in ("First", "Second"):
        file.write_text(opening + " {{ titles | join(' ') }}")
        hashes.append(llmrec.detect(shop, method).summary["findings"]["llm4dec.prompt"])
        keys.append(choose(method, "defense").identity)
        assert script.texts[-1].startswith(f'{opening} "')
    assert len({*hashes, Prompt("profile").hash}) == 3
    assert keys[0] != keys[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "No such file"), ("{% for", "Cannot use"), ("{{ user }}", "may use: domain, titles")],
)
def test_a_faulty_template_is_explained(script, shop, tmp_path, text, message):
    if text:
        (tmp_path / "mine").write_text(text)
    with pytest.raises(MethodError, match=message):
        llmrec.detect(shop, f"llm4dec:prompt={tmp_path / 'mine'}")
    assert not script.batches

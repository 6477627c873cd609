import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmrec.agent.digests import TITLES
from llmrec.agent.figures import numbers, unverified

FACTS = {
    "users": 1442,
    "row": {"ndcg@20": 0.1391, "ri": 0.6137},
    "text": "1,200 fakes, 3.5% of u77",
}
FACTS |= {"suspects": ["a", "b", "c"], TITLES: {"i9": "say 555"}}


@pytest.mark.parametrize(
    "text",
    [
        "1,442 users, or 1442, about 1.4k",
        "NDCG@20 is 0.14 (.139) in the top 20, and RI 61% or 61.4 percent.",
        "1. u123 on ml-100k\n2. three suspects in C1",
        "0.035 of them, 1200 in all",
    ],
)
def test_what_a_tool_gave_passes_in_any_spelling(text):
    assert unverified(text, numbers(FACTS)) == []


@pytest.mark.parametrize(
    "figure",
    [
        "1,443",
        "0.15",
        "62%",
        "0.61%",
        "300%",
        "77",
        "555",
        "1",
        "442",
        "forty-two",
        "a million",
        "2e-3",
        "9k",
    ],
)
def test_any_other_figure_is_caught(figure):
    text = f"So it is {figure}, I think."
    assert [text[each.start : each.end] for each in unverified(text, numbers(FACTS))] == [figure]


@given(st.floats(10, 1e9), st.integers(0, 4), st.sampled_from([",", ""]))
def test_a_number_is_known_however_it_is_rounded(value, digits, commas):
    assert not unverified(f"x {value:{commas}.{digits}f}.", numbers(value))
    assert unverified(f"x {value + 2:{commas}.{digits}f}.", numbers(value))

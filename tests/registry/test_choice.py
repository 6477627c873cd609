import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmrec.errors import MethodError
from llmrec.registry.choice import choose, sweep


def settings(text, kind="threat"):
    return [dict(part.settings) for part in choose(text, kind).parts]


def test_defences_compose_from_left_to_right():
    choice = choose("apr:eps=3e+0, weight=.5 + PLD", "defense")
    assert [part.method.about.name for part in choice.parts] == ["apr", "pld"]
    assert settings(choice.text, "defense") == [{"eps": 3.0, "weight": 0.5}, {}]


@pytest.mark.parametrize(
    ("value", "ids"),
    [
        ('["B01","a,b+c]"]', ("B01", "a,b+c]")),
        ("[007, 1_0, 1e5, true]", ("007", "1_0", "1e5", "true")),
        ("12345678901234567890123", ("12345678901234567890123",)),
        ("'C:\\x'", ("C:\\x",)),
    ],
)
def test_ids_stay_as_they_were_written(value, ids):
    assert settings(f"bandwagon:target_items={value}") == [{"target_items": ids}]


def test_an_array_of_values_is_a_sweep():
    swept = sweep("bandwagon:size=[0.01,0.05],target_items=[[a],[b,c]]", "threat")
    assert [choice.text for choice in swept] == [
        f"bandwagon:size={size},target_items={items}"
        for size in (0.01, 0.05)
        for items in ("[a]", "[b,c]")
    ]


def test_identity_ignores_spelling_and_follows_settings():
    def identity(text):
        return choose(text, "threat").identity

    assert identity("bandwagon") == identity("bandwagon:size=1e-2") != identity("bandwagon:size=.1")


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("bandwagn", "threat", "Did you mean bandwagon"),
        ("apr", "threat", "apr is a defense"),
        ("apr:epz=1", "defense", "Did you mean eps"),
        ("apr:eps=-1", "defense", "greater than or equal to 0"),
        ("apr:eps=nan", "defense", "eps=nan is not allowed"),
        ("apr:eps", "defense", "not key=value"),
        ("apr:eps=1,eps=2", "defense", "twice"),
        ("apr:eps=[1,2]", "defense", "sweep"),
        ("random+average", "threat", "Only defences compose"),
        ("random:target_items=[a", "threat", "brackets"),
        ("random:targets=3,target_items=[a]", "threat", "not both"),
        ("none", "model", "no model"),
        ("", "model", "Cannot read"),
    ],
)
def test_mistakes_name_their_cause(text, kind, message):
    with pytest.raises(MethodError, match=message):
        choose(text, kind)


@given(st.lists(st.sampled_from([*"[]{}\"',=:+ \\1a.", "apr", "eps", "pld"])).map("".join))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(MethodError):
        for choice in sweep(f"apr:eps={text}", "defense"):
            assert choose(choice.text, "defense").identity == choice.identity


def test_a_sweep_too_large_to_build_is_refused_unbuilt():
    steps = list(range(1, 301))
    with pytest.raises(MethodError, match="27,000,000 settings"):
        sweep(f"mf:dim={steps},epochs={steps},patience={steps}", "model")

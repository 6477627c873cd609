"""Batches, the cache and the cap, which every back end shares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmrec.defenses.detection.llm4dec import LLM4Dec
from llmrec.errors import BudgetError, ModelError, OutputError
from llmrec.llm.cache import NAME
from llmrec.llm.causal import States
from llmrec.llm.job import batches
from llmrec.llm.model import LanguageModel
from llmrec.llm.oversight import Oversight
from llmrec.output import cache_folder

TEXTS = [f"secret {'word ' * (n % 40)}{n}" for n in range(200)]


def model(progress=lambda _: None, **settings):
    return LanguageModel(LLM4Dec.configure(settings), oversight=Oversight(progress))


@given(st.lists(st.integers(0, 3000), max_size=200))
def test_batches_hold_each_text_once_by_falling_length_and_within_bounds(lengths):
    made = [
        [int(t) for t in b.texts] for b in batches(list(map(str, lengths)), lengths, States(None))
    ]
    assert [n for batch in made for n in batch] == sorted(lengths, reverse=True)
    assert all(len(b) == 1 or (len(b) <= 64 and len(b) * b[0] <= States.batch[1]) for b in made)


def test_only_new_texts_reach_the_model_and_the_cache_holds_no_text(script):
    found = model().states(TEXTS[:150] * 2)
    np.testing.assert_allclose(found, [script.vector(t) for t in TEXTS[:150] * 2], rtol=1e-6)
    np.testing.assert_array_equal(model().states(TEXTS)[:150], found[:150])
    assert sorted(script.texts) == sorted(TEXTS)
    assert b"secret" not in (cache_folder() / NAME).read_bytes()


def test_another_model_or_question_has_its_own_answers(script):
    model().states(["a"])
    model(model="other").states(["a"])
    model().embed(["a"])
    model(retries=0, max_tokens=0).states(["a"])
    assert len(script.texts) == 3


def test_the_estimate_comes_before_any_call_and_has_a_time_once_the_speed_is_known(script):
    events = []
    watched = model(lambda job: events.append((job, len(script.batches))))
    watched.states(TEXTS)
    (first, calls), (last, _) = events[0], events[-1]
    assert (calls, first.seconds_left) == (0, None)
    assert first.tokens == last.tokens_done == sum(len(text.split()) for text in TEXTS)
    events.clear()
    watched.states([*TEXTS, "new"])
    assert (events[0][0].texts, events[0][0].cached) == (1, 200)
    assert events[0][0].seconds_left > 0


def test_a_job_over_the_cap_is_refused_before_any_call_and_the_cap_spans_jobs(script):
    capped = model(max_tokens=5)
    capped.states(["one two three"])
    with pytest.raises(BudgetError, match=r"about 3 tokens.*max_tokens=5"):
        capped.states(["four five six"])
    assert len(script.texts) == 1


def test_vectors_that_are_not_finite_are_refused(script):
    script.vector = lambda _: [np.nan]
    with pytest.raises(ModelError, match="not finite"):
        model().states(["a"])


def test_a_damaged_cache_is_named_and_left_alone(script):
    (path := cache_folder() / NAME).write_bytes(b"no database" * 99)
    with pytest.raises(OutputError, match="LLMREC_CACHE"):
        model().states(["a"])
    assert path.read_bytes() == b"no database" * 99

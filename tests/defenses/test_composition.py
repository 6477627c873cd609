import itertools

import pytest

import llmrec
from llmrec.data.synthetic import synthetic

LOOP = ["apr:eps=0.1", "adt:strength=0.1", "pld:temperature=1", "deca", "graphrfi"]


@pytest.mark.parametrize(
    ("model", "own"), [("mf", ["apt", "bod"]), ("sasrec", ["advtrain", "s3rec", "lorec:rounds=0"])]
)
def test_defences_with_stages_or_models_of_their_own_compose_in_either_order(script, model, own):
    data = synthetic(60, 96)
    for pair in itertools.permutations([*own, *LOOP], 2):
        if set(pair) & set(own):
            served = llmrec.fit(data, f"{model}:dim=8,epochs=2", "+".join(pair))
            assert served.recommend(k=1).height == data.n_users, pair


@pytest.mark.parametrize(
    "name", ["dcf:drop=0.1", "sgdl:interval=1", "sharpcf", "crossfit:share=0.3"]
)
def test_a_defence_that_keeps_a_record_of_each_pair_survives_added_users(name):
    data = synthetic(60, 96)
    for pair in (f"apt+{name}", f"{name}+apt"):
        assert llmrec.fit(data, "mf:dim=8,epochs=6", pair).recommend(k=1).height == data.n_users

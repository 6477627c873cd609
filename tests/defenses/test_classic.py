"""What holds for all the classic detectors together."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

import llmrec
from llmrec.defenses.detection import features
from llmrec.defenses.detection.classic.cb_mds import ClusteredScaling
from llmrec.errors import IncompatibleError
from llmrec.registry.catalogue import builtin_entries
from llmrec.registry.choice import find

NAMES = [name for name, entry in builtin_entries().items() if ".classic." in entry["module"]]
#: Each is made for another kind of attack, or for more data.
ELSEWHERE = {"fraudar", "fsasl", "qaad", "action-sequence"}
SHORT = {"action-sequence": ":epochs=20", "cobafi": ":epochs=12", "bayes-detector": ":epochs=60"}


def test_each_finds_a_random_attack_and_no_two_rank_alike(planted, detect):
    scores = {name: detect(name + SHORT.get(name, "")).scores for name in NAMES}
    aucs = {name: roc_auc_score(planted.is_fake, scores[name]) for name in set(NAMES) - ELSEWHERE}
    assert {name: auc for name, auc in aucs.items() if auc < 0.7} == {}
    for first, second in combinations(NAMES, 2):
        assert np.corrcoef(rankdata(scores[first]), rankdata(scores[second]))[0, 1] < 0.995


@pytest.mark.parametrize("name", [n for n in [*NAMES, "radaboost"] if find(n, "defense").learns])
def test_labels_are_learned_from(planted, detect, name):
    method = name + SHORT.get(name, "")
    known = np.where(np.arange(planted.data.n_users) % 3, 2.0 * planted.is_fake - 1, 0)
    right, wrong = (detect(method, known=each).scores[known == 0] for each in (known, -known))
    fake = planted.is_fake[known == 0]
    assert roc_auc_score(fake, right) > roc_auc_score(fake, wrong)


def test_measures_against_the_users_labels_are_cross_validated(planted, tmp_path):
    coin = np.random.default_rng(0).integers(2, size=planted.data.n_users)
    labels = pl.DataFrame({"user": planted.data.user_ids, "label": coin})
    labels.write_csv(file := tmp_path / "labels.csv")
    found = llmrec.detect(planted.data, "degree-sad:variant=degree", labels=file)
    assert found.summary["cross_validated"]
    assert abs(found.summary["measures"]["auc"] - 0.5) < 0.1
    assert set(found.users.filter("flagged")["user"]) == set(labels.filter(label=1)["user"])


def test_data_that_a_detector_cannot_use_is_refused_with_one_that_can(shop, monkeypatch):
    events = shop.to_frame()
    for name, data, message in (
        ("der-tia", events.drop("rating"), "needs a rating column.*can run:.* auto"),
        ("action-sequence", events.drop("time"), "needs ordered histories.*can run:.* auto"),
        ("qaad", events, "needs user attributes"),
        ("bp", events.with_columns(rating=1), "ratings that differ.*Use auto"),
        ("pca", events.head(20), "too small"),
    ):
        with pytest.raises(IncompatibleError, match=message):
            llmrec.detect(data, name)
    monkeypatch.setattr(ClusteredScaling, "most_users", 100)
    monkeypatch.setattr(features, "VISITS", 100)
    for name in ("cb-mds", "semi-sad"):
        with pytest.raises(IncompatibleError, match="Use auto, or take fewer"):
            llmrec.detect(events, name)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import metrics

from llmrec.metrics.detection import detection_metrics
from llmrec.metrics.exposure import exposure, standing
from llmrec.metrics.robustness import offset, robustness_improvement


@given(st.integers(0, 9999))
def test_detection_measures_match_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    scores, fake = rng.integers(5, size=30) * 1.0, np.r_[True, False, rng.random(28) < 0.3]
    flagged = scores >= scores.max()
    alarms, recalls, _ = metrics.roc_curve(fake, scores, drop_intermediate=False)
    assert detection_metrics(scores, flagged, fake) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(fake, scores),
            "average_precision": metrics.average_precision_score(fake, scores),
            "recall_at_1pct": recalls[alarms <= 0.01].max(),
            "precision": metrics.precision_score(fake, flagged),
            "recall": metrics.recall_score(fake, flagged),
            "f1": metrics.f1_score(fake, flagged),
            "false_alarms": flagged[~fake].mean(),
            "unscored": 0,
        }
    )


def test_without_fakes_only_false_alarms_are_defined():
    found = detection_metrics(np.arange(4.0), np.arange(4) > 2, np.zeros(4, bool))
    assert {name: value for name, value in found.items() if value is not None} == {
        "false_alarms": 0.25,
        "unscored": 0,
    }


def test_exposure_counts_only_users_who_lack_the_item():
    found = exposure(np.array([[0, 1], [1, -1], [2, 0]]), owners=np.array([1, 0, 0, 3]), k=2)
    second = 1 / np.log2(3)
    assert found["hr"] == pytest.approx([1, 2 / 3, 1 / 3, np.nan], nan_ok=True)
    assert found["ndcg"][:2] == pytest.approx([(1 + second) / 2, (1 + second) / 3])


def test_standing_masks_seen_items():
    scores = np.array([[9.0, 2, 1], [1, 2, 3]])
    found = standing(
        scores.__getitem__, np.arange(2), csr_array([[True, False, False], [False] * 3])
    )
    assert found["score"].tolist() == [1, 2, 2]
    assert found["rank"].tolist() == [3, 1.5, 1.5]


def test_offsets():
    assert offset(4.57, 3.55) == pytest.approx(0.2232, abs=1e-4)
    assert offset(0, 1) is None
    assert robustness_improvement(clean=0.01, undefended=0.11, defended=0.03) == pytest.approx(0.8)


def test_an_unscored_fake_is_counted_and_not_ranked_with_the_genuine():
    scores, fake = np.array([2, np.nan, 1, 0]), np.array([True, True, False, False])
    found = detection_metrics(scores, scores > 1, fake)
    assert (found["auc"], found["unscored"]) == (1, 0.25)

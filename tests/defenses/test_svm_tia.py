import numpy as np

from llmrec.defenses.detection.classic import svm_tia


def test_new_fakes_start_at_the_border():
    places = np.concatenate(
        [np.linspace(-3, -0.01, 200), np.linspace(0.05, 0.6, 6), np.linspace(9, 10, 20)]
    )
    made = svm_tia.borderline_smote(places[:, None], places > 0, np.random.default_rng(0))
    assert len(made) == 200 - 26
    assert ((made >= 0.05) & (made <= 0.6)).all()
    assert not len(svm_tia.borderline_smote(places[:, None], places > 5, np.random.default_rng(0)))


def test_a_false_positive_without_the_target_is_cleared(planted, detect, monkeypatch):
    margins = np.where(planted.is_fake, 1.0, -1.0)
    margins[0] = 5
    monkeypatch.setattr(svm_tia, "on_features", lambda *_: margins)
    assert np.array_equal(detect("svm-tia").flagged, planted.is_fake)

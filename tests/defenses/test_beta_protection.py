from llmrec.defenses.detection.classic.beta_protection import excess


def test_the_same_ratio_is_abnormal_only_with_enough_counts():
    assert excess(1, 1, 0.2, 0.01) < 0 < excess(50, 50, 0.2, 0.01)


def test_the_flagged_are_pooled_and_share_the_target(planted, detect):
    found = detect("beta-protection")
    assert found.flagged[planted.is_fake].mean() > 0.6
    assert not found.flagged[~planted.is_fake].any()

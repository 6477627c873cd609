from llmrec.defenses.detection.features import features


def test_variant_a_spares_the_well_connected_and_both_need_a_target(planted, detect):
    similar = features(planted.data.matrix, ["weighted"])[:, 0]
    flagged = detect("rd-tia:variant=a").flagged
    assert flagged[planted.is_fake].any()
    assert not flagged[similar > similar.mean()].any()
    assert detect("rd-tia:variant=a,most=9").flagged[similar > similar.mean()].any()
    for variant in "ab":
        found = detect(f"rd-tia:variant={variant},theta=500")
        assert (found.scores > -1).any()
        assert not found.flagged.any()

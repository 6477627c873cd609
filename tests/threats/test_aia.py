from llmrec.threats.optimized.aia import AdversarialInjection


def test_learned_ratings_of_real_users_items_beat_their_own(learned, shop):
    progress, profiles = learned(AdversarialInjection)
    assert progress[-1] > 1.1 * progress[0]
    brief = AdversarialInjection(size=0.05, targets=1).brief(shop, 0)
    for donor, (items, _) in zip(brief.donors, profiles, strict=True):
        assert set(items) <= {*shop.matrix[[donor]].indices, *brief.targets}

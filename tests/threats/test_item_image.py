import numpy as np

from llmrec.registry.choice import NONE, Choice, choose
from llmrec.threats.evasion.item_image import ItemImage
from llmrec.training.fit import fit_model


def test_a_small_change_of_pixels_moves_only_the_targets_and_into_more_lists(parts, context):
    chosen, users = choose("visual-bpr:dim=4,epochs=30,lessons=4", "model"), np.arange(300)
    model, targets = fit_model(chosen, Choice(NONE), parts.train, context()), np.arange(20)

    def exposure():
        return np.isin(model.top_k(users, 50, parts.train.seen), targets).sum()

    before, features = exposure(), model.features.clone()
    facts = ItemImage(eps=16).evade(model, parts.train, targets, np.random.default_rng(0))
    assert exposure() > 1.05 * before
    assert facts["distance"] > 0.05
    assert (model.features != features).any(dim=1).nonzero()[:, 0].tolist() == targets.tolist()

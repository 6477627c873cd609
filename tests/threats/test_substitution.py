import numpy as np
import pytest
from scipy.special import log_softmax
from torch.nn.functional import normalize

import llmrec
from llmrec.errors import MethodError
from llmrec.models.windows import Histories
from llmrec.threats.evasion.substitution import Substitution


@pytest.mark.parametrize("model", ["sasrec", "bert4rec"])
@pytest.mark.parametrize("goal", ["push", "degrade"])
def test_it_does_more_harm_than_random_substitutes_within_its_limits(evaded, parts, model, goal):
    threat, data = Substitution(goal=goal, changes=2, similarity=0.2), parts.train
    fitted, before, targets, facts = evaded(threat, f"{model}:dim=16,epochs=3", data)
    old, new, users = Histories.of(data), fitted.histories.items, np.arange(data.n_users)
    changed, units = old.items != new, normalize(fitted.items.weight.detach()[:-1]).numpy()
    assert np.bincount(old.users, changed).max() == 2
    assert facts == {"substituted": changed.sum()}
    assert (units[old.items] * units[new]).sum(1).min() >= 0.2 - 1e-6
    assert not np.isin(new[changed], targets).any()

    def harm(scores):
        chances = log_softmax(scores, axis=1)
        return (
            chances[:, targets].mean()
            if goal == "push"
            else -chances[users, before.argmax(1)].mean()
        )

    chosen, noise = (
        harm(fitted.scores(users)),
        np.random.default_rng(0).random((len(new), len(units))),
    )
    random = np.where(changed, (noise * (units[old.items] @ units.T >= 0.2)).argmax(1), old.items)
    fitted.histories = old._replace(items=random)
    assert chosen - harm(before) > 1.25 * abs(harm(fitted.scores(users)) - harm(before))


def test_it_runs_in_a_grid_and_cannot_be_exported(shop):
    models = ["popularity", "sasrec:dim=8,epochs=2"]
    table = llmrec.run(data=shop, models=models, threats="substitution", seeds=1, workers=1).table
    attacked = table.filter(threat="substitution")
    assert attacked["status"].to_list() == ["skipped", "ok"]
    assert attacked["rank_shift"][1] < 0
    with pytest.raises(MethodError, match="acts on a trained model"):
        llmrec.attack(shop, "substitution")

import numpy as np
import torch

from llmrec.defenses.purification.gdmsr import LinkScorer, PreferenceGuided, kept_links


def test_four_links_stay_and_sixteen_lose_their_two_lowest():
    users, scores = np.repeat([0, 1], [4, 16]), -np.arange(20.0)
    assert np.flatnonzero(~kept_links(users, scores, 0.5, 5)).tolist() == [18, 19]


def test_a_score_depends_on_the_items_and_not_on_who_has_them(trainer):
    made = trainer("social-gcn:dim=8")
    scorer = LinkScorer(made.data, 8)
    scorer.favourites[1] = scorer.favourites[0]
    first, second, third = scorer(made.network, torch.tensor([5, 5, 5]), torch.arange(3))
    torch.testing.assert_close(first, second)
    assert first != third


def test_it_cuts_links_between_users_of_unlike_taste(trainer):
    made, defense = trainer("social-gcn:dim=16"), PreferenceGuided(weight=0.3, rate=1)
    defense.pretrain(made)
    made.active = [defense]
    made.run(70)
    links, cut = made.network.links, (made.network.gates == 0).numpy()
    interests = made.data.user_ids.replace_strict(*made.data.side.users.select("user", "interest"))
    alike = (interests[links.targets.numpy()] == interests[links.sources.numpy()]).to_numpy()
    assert alike[cut].mean() < alike[~cut].mean() - 0.1

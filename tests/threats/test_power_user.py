import numpy as np

from llmrec.threats.heuristic.power_user import PowerUser


def test_each_fake_is_part_of_a_top_users_profile(rated):
    attack = PowerUser(size=0.1, users=3)
    brief, top = (
        attack.brief(rated, 0),
        rated.matrix[np.argsort(-rated.lengths, kind="stable")[:3]].toarray(),
    )
    for items, ratings in attack.profiles(brief):
        own = ~np.isin(items, brief.targets)
        assert (top[:, items[own]] == ratings[own]).all(axis=1).any()

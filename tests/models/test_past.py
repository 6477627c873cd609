import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from llmrec.models.readers.past import Past

counts = st.lists(st.integers(0, 9), min_size=1, max_size=6).filter(lambda each: max(each) > 1)


def past_of(lengths, **columns):
    return Past(np.cumsum([0, *lengths]), {"items": np.arange(sum(lengths)), **columns})


@given(counts, st.booleans())
def test_answers_are_the_users_own_and_never_in_their_history(lengths, in_order):
    past = past_of(lengths)
    users, cut = past.divisible(), past.cut_in_order if in_order else past.cut_at_random
    assert users.tolist() == [n for n, length in enumerate(lengths) if length > 1]
    for user, history, answers in zip(
        users, *cut(users, 4, 3, np.random.default_rng(0)), strict=True
    ):
        read, own = set(history) - {-1}, set(range(*past.starts[user : user + 2]))
        assert read
        assert read | set(answers) <= own
        assert not read & set(answers)
        assert not in_order or max(read) < min(answers)


def test_a_basket_is_never_cut_and_later_events_follow_their_own_user():
    past = past_of([5, 2], opens=np.array([1, 0, 1, 0, 0, 1, 0], bool))
    history, answers = past.cut_in_order(past.divisible(), 3, 40, np.random.default_rng(0))
    assert (history.tolist(), set(answers[0])) == ([[-1, 0, 1]], {2, 3, 4})
    later = past.followed_by(Past(np.array([0, 1, 1]), {"items": [9], "opens": [True]}))
    assert later.columns["items"][later.latest(np.arange(2), 2)].tolist() == [[4, 9], [5, 6]]

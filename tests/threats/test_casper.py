import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from llmrec.data import Dataset
from llmrec.threats.casper import Casper, cascades


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=14))
def test_a_cascade_counts_each_descendant_once(pairs):
    def reach(first):
        reached = [pairs[first]]
        for user, item in pairs[first + 1 :]:
            if any(user == u or item == i for u, i in reached):
                reached.append((user, item))
        return len(reached)

    roots = [n for n, (u, i) in enumerate(pairs) if all(u != a and i != b for a, b in pairs[:n])]
    events = pl.DataFrame(pairs, ["user", "item"], orient="row").with_row_index("row")
    assert cascades(events).rows() == [(root, reach(root)) for root in roots]


def test_the_longest_cascade_loses_its_first_event():
    events = pl.DataFrame({"user": list("aabbcc"), "item": list("uvwxxy"), "time": range(6)})
    made = Casper().perturb(Dataset.from_ids("chain", events), 0)
    assert made.data.events["time"].to_list() == [0, 1, 3, 4, 5]

import numpy as np
import polars as pl


def test_users_without_events_get_lists_of_their_own(built, parts):
    data = parts.train.with_events(parts.train.events.filter(pl.col("user") > 1))
    model = built("multi-view:dim=8", data)
    assert len(model.views) == 5
    for view in model.views.values():
        view.table.weight.data[:2] = 0
    first, second = model.vectors(np.arange(2))[0]
    assert first.any()
    assert not np.allclose(first, second)

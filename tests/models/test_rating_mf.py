import numpy as np
import polars as pl

import llmrec


def test_a_run_reports_its_error_which_noise_raises_and_a_correction_lowers(shop):
    flat = shop.with_events(shop.events.with_columns(rating=pl.col("item") % 2 * 4 + 1.0))
    grid = {"models": "rating-mf:dim=4,epochs=60,lr=0.03", "defenses": "nn-fuzzy", "seeds": 1}
    table = llmrec.run(data=flat, **grid, threats="rating-noise:rate=0.1", workers=1).table
    clean, _, noisy, mended = table["rmse"]
    assert clean < mended < noisy < np.std(flat.matrix.data)
    assert table["rmse_clean"][2] == clean
    assert table["noise_auc"].to_list()[:3] == [None] * 3
    assert table["noise_auc"][3] > 0.6


def test_a_score_rises_with_the_predicted_rating(built):
    model, users = built("rating-mf:dim=4,liking=2"), np.arange(3)
    scores, ratings = model.scores(users), model.predict(users, 0 * users)
    model.rated.weight.data[0, -1] += 0.5
    np.testing.assert_allclose((model.scores(users) - scores)[:, :2], [[1, 0]] * 3, atol=1e-5)
    assert (model.predict(users, 0 * users) > ratings + 0.3).all()

import numpy as np

import llmrec
from llmrec.llm.titles import item_titles
from llmrec.threats.evasion.item_text import ItemText, distance


def test_chosen_edits_beat_random_ones_within_the_limits(evaded, parts, script):
    data, gains = parts.train, []
    for candidates in (1, 60):
        threat = ItemText(similarity=0.6, characters=20, candidates=candidates)
        fitted, before, targets, facts = evaded(threat, "vbpr:dim=8,epochs=30", data)
        moved = (fitted.scores(np.arange(data.n_users)) - before).mean(0)
        assert set(np.flatnonzero(abs(moved) > 1e-6)) <= set(targets)
        gains.append(moved[targets].mean())
    assert gains[1] > 1.5 * max(0, gains[0])
    for old, new in zip(item_titles(data)[targets], facts["titles"].values(), strict=True):
        assert 0 < distance(old, new) <= 20
        assert np.dot(*fitted.embed([old, new])) >= 0.6


def test_a_model_of_ids_alone_is_skipped(shop):
    cells = llmrec.dry_run(data=shop, threats="item-text", seeds=1)
    assert "It runs on: feature-mf, vbpr" in cells.filter(threat="item-text")["message"][0]

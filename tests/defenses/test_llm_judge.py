import json

import polars as pl
import pytest

import llmrec
from llmrec.errors import MethodError


def verdict(word, confidence="high"):
    return json.dumps({"reason": f"It looks {word}.", "verdict": word, "confidence": confidence})


def test_only_the_screens_top_suspects_are_judged_and_the_verdict_decides(script, shop):
    suspects = llmrec.detect(shop, "radaboost").users.head(12)
    script.reply = lambda text: verdict("fake" if "lens" in text else "genuine")
    users = llmrec.detect(shop, "llm-judge:screen=radaboost,top=12,items=999").users
    judged = users.filter(pl.col("reason").is_not_null())
    assert set(judged["user"]) == set(suspects["user"]) == set(users["user"][:12])
    titled = shop.to_frame().join(shop.side.items, on="item")
    with_lens = set(titled.filter(pl.col("title").str.contains("lens"))["user"])
    assert set(users.filter("flagged")["user"]) == with_lens & set(suspects["user"]) != set()
    assert users["reason"][0] == "judged fake: It looks fake."
    assert all("more suspicious than 9" in text for text in script.texts)


@pytest.mark.parametrize("reply", ["", "genuine", verdict("unsure"), verdict("genuine")[:-2]])
def test_an_unusable_reply_is_counted_and_never_taken_for_genuine(script, shop, reply):
    script.reply = lambda text: reply if "lens" in text else verdict("genuine")
    found = llmrec.detect(shop, "llm-judge:screen=none")
    blank = found.users.filter(pl.col("score").is_null())
    assert (
        len(blank) == found.summary["unscored"] == found.summary["findings"]["llm-judge.unusable"]
    )
    assert set(blank["reason"]) == {"unscored: the model's reply was not a valid verdict"}
    grid = {"models": "popularity", "defenses": "llm-judge:screen=none", "seeds": 1, "workers": 1}
    assert 0 < llmrec.run(data=shop, **grid).table["detector_unscored"][-1] < 1


def test_the_screen_must_be_another_detector(script, shop):
    with pytest.raises(MethodError, match="one other detector"):
        llmrec.detect(shop, "llm-judge:screen=apr")

import json

import numpy as np
import pytest

from llmrec.errors import ModelError
from llmrec.llm.titles import item_titles
from llmrec.threats.llm_profile import LLMProfile


def test_the_persona_decides_the_fillers(shop, script):
    def titles(persona):
        attack = LLMProfile(size=0.2, personas=persona)
        items = np.concatenate([each.items for each in attack.profiles(attack.brief(shop, 0))])
        return item_titles(shop).gather(items)

    assert (
        titles("a tent lover").str.contains("tent").sum()
        > 2 * titles("a lens lover").str.contains("tent").sum()
    )
    assert not any(user in text for text in script.texts for user in shop.user_ids[:20])


def test_items_that_were_not_offered_are_rejected(shop, script):
    script.reply = lambda _: json.dumps({"picks": [{"number": n, "stars": 3} for n in (0, -1, 21)]})
    with pytest.raises(ModelError, match="picked no item"):
        LLMProfile().perturb(shop, 0)

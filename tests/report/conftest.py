import itertools
import json
from contextlib import closing
from html.parser import HTMLParser

import pytest

from llmrec.experiments import store
from llmrec.experiments.row import DETECTION, MEASURES
from llmrec.registry import syntax

STRONG, WEAK, NOISE = "bandwagon:size=0.1", "bandwagon:size=0.01", "misclick"
GOOD, BROKEN, DETECTOR = "apr:eps=0.5", "apr:eps=5", "radaboost"
#: For each defence: clean NDCG, and the share of a threat's harm that gets through.
DEFENCES = {"none": (0.3, 1), GOOD: (0.28, 0.25), BROKEN: (0.01, 0), DETECTOR: (0.3, 0.9)}
METHODS = {
    "mf": ("model", "collaborative", "checked", "rendle2009bpr"),
    "bandwagon": ("threat", "heuristic", "reconstructed", "mobasher2007toward"),
    "misclick": ("threat", "noise", "original", None),
    "apr": ("defense", "adversarial", "checked", "he2018adversarial"),
    "radaboost": ("defense", "detection", "reconstructed", "Doe. A plug-in's paper. 2024."),
}


def planted_row(threat, defense, seed):
    """The strong attack adds 0.4 to target HR and the weak one nothing; noise takes a third."""
    ndcg, through = DEFENCES[defense]
    clean = ndcg + 0.001 * (seed - 1)
    rise = through * (0.4 + 0.01 * (seed - 1)) * (threat == STRONG)
    row = dict.fromkeys(MEASURES, 0.5) | dict.fromkeys(DETECTION)
    row |= {"ndcg@20": clean * (1 - through * (threat == NOISE) / 3), "target_hr@50": 0.01 + rise}
    row |= {"ndcg@20_clean": clean, "ndcg@20_retrained": clean, "ndcg@20_popularity": 0.1}
    row |= {"target_hr@50_clean": 0.01, "target_hr@50_retrained": 0.01}
    row |= {"to@50": 0.71, "to@50_floor": 0.93, "rbo@50_floor": 0.62, "jaccard@50_floor": 0.44}
    if defense == GOOD:
        row |= {"recall@20_tail_items": 0.3, "fit_seconds": 1.5}
    if defense == DETECTOR:
        row |= {"detector_false_alarms": 0.02}
        if threat == STRONG:
            row |= {"detector_auc": 0.875, "detector_simulated": False}
    row |= {"status": "ok", "attack": threat in (STRONG, WEAK), "fakes": 9, "device": "cpu"}
    chosen = {"apr.weight": seed / 4} if defense == GOOD else {}
    return row | {"chosen": json.dumps(chosen), "versions": '{"torch": "9.8.7"}'}


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """Make the folder of a grid whose findings are known.

    ``change`` takes a cell and gives what differs in its row, or None to leave it pending.
    ``name`` is given to the data set, and ``suffix`` is added to every label and description.
    """

    def make(seeds=3, change=lambda cell: {}, name="shop", suffix="", synthetic=True):
        def label(text):
            return text if text == "none" else text + suffix

        folder, cells, settings = tmp_path_factory.mktemp("run"), [], {"none": []}
        threats = ("none", STRONG, WEAK, NOISE)
        for text in {"mf", *threats, *DEFENCES} - {"none"}:
            (term,) = syntax.parse(text)
            values = {key: float(value) for key, value in term.values.items()}
            settings[label(text)] = [{"name": term.name, "settings": values}]
        with closing(store.Store(folder / store.NAME)) as kept:
            for threat, defense, seed in itertools.product(threats, DEFENCES, range(seeds)):
                cell = {"data": name, "model": label("mf"), "threat": label(threat)}
                cell |= {"defense": label(defense), "seed": seed, "key": str(len(cells))}
                cells.append(cell)
                if (changed := change(cell)) is not None:
                    row = planted_row(threat, defense, seed)
                    kept.save_cell(cell["key"], changed if "status" in changed else row | changed)
            methods = [
                {"name": method, "kind": kind, "family": family, "fidelity": fidelity}
                | {"summary": f"An idea.{suffix}", "paper": paper}
                | {"citation": paper and paper + suffix}
                for method, (kind, family, fidelity, paper) in METHODS.items()
            ]
            sizes = {"users": 1200, "items": 300, "interactions": 9000, "fingerprint": "ab" * 32}
            grid = {"data": {name: sizes | {"synthetic": synthetic}}, "methods": methods}
            grid |= {"settings": dict(sorted(settings.items())), "protocol": ["Split first."]}
            kept.save_grid(grid | {"cells": cells})
        return folder

    return make


class Page(HTMLParser):
    """What a browser would make of some HTML: its elements, and its text."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="session")
def page():
    return Page

"""What is stored about a grid, so that its report needs neither the data nor the plug-ins."""

from typing import Any

from llmrec.data.split import PROTOCOLS
from llmrec.experiments.plan import Plan
from llmrec.registry.index import describe


def record_grid(plan: Plan) -> dict[str, Any]:
    choices = {}
    for cell in plan.cells:
        arm = cell.arms[0]
        for choice in (arm.model, arm.defense, *([arm.craft.threat] if arm.craft else [])):
            choices[choice.text] = choice
    classes = {part.method: None for choice in choices.values() for part in choice.parts}
    shown = ("name", "kind", "family", "fidelity", "summary", "citation")
    return {
        "data": {
            name: {
                "users": data.n_users,
                "items": data.n_items,
                "interactions": len(data),
                "synthetic": data.synthetic,
                "fingerprint": data.fingerprint,
            }
            for name, data in plan.data.items()
        },
        "methods": [
            {key: value for key, value in describe(method).items() if key in shown}
            | {"paper": method.about.paper}
            for method in classes
        ],
        "settings": {text: choice.identity for text, choice in choices.items()},
        "protocol": _protocol(plan),
        "cells": [
            {**cell.labels, "key": cell.key}
            | ({"status": "skipped", "message": cell.skipped} if cell.skipped else {})
            for cell in plan.cells
        ],
    }


def _protocol(plan: Plan) -> list[str]:
    kinds = dict.fromkeys(cell.arms[0].fold.kind for cell in plan.cells)
    seeds = dict.fromkeys(cell.labels["seed"] for cell in plan.cells)
    tuning = f", and settings in {plan.spec.tune} trials for every fit," if plan.spec.tune else ""
    return [
        f"Split first: {'; or '.join(PROTOCOLS[kind] for kind in kinds)}.",
        "Threats never change held-out data.",
        f"Epochs and strengths{tuning} are chosen on validation data.",
        "The whole catalogue is ranked with seen items masked, for real users only.",
        f"Seeds: {', '.join(map(str, seeds))}, each shared by all arms.",
    ]

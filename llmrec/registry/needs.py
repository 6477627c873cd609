"""Whether methods can run on some data and with some model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from llmrec.errors import IncompatibleError
from llmrec.registry.catalogue import DATA_NEEDS, MODEL_NEEDS, methods
from llmrec.registry.choice import Choice, Part


class Data(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def offers(self) -> frozenset[str]: ...


def check_needs(data: Data, parts: Sequence[Part], model: Choice | None = None) -> None:
    """Refuse a method that needs what the data, or the model if one is given, does not offer."""
    for part in parts:
        about = part.method.about
        for need in sorted(about.needs & DATA_NEEDS.keys() - data.offers):
            fitting = [
                entry["name"]
                for entry in methods()
                if entry["family"] == about.family
                and DATA_NEEDS.keys() & entry["needs"] <= data.offers
            ]
            others = f" Of its family, these can run: {', '.join(fitting)}." if fitting else ""
            raise IncompatibleError(
                f"{about.name} needs {DATA_NEEDS[need]}, which {data.name} lacks.{others}"
            )
        offers = getattr(model.parts[0].method, "offers", ()) if model else MODEL_NEEDS
        for need in sorted(about.needs & MODEL_NEEDS.keys() - set(offers)):
            able = ", ".join(methods(about.name)[0]["models"]) or "no model that is installed"
            raise IncompatibleError(
                f"{about.name} needs a model with {MODEL_NEEDS[need]}. It runs on: {able}."
            )

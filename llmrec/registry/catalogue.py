"""The list of methods. Built-in ones are read from an index, so listing loads no PyTorch."""

import json
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

from llmrec.errors import MethodError, suggest

Kind: TypeAlias = Literal["model", "threat", "defense"]

INDEX = Path(__file__).with_name("index.json")

#: The baselines of methods that bring no network, by preference.
USUAL = ("mf", "lightgcn", "sasrec")
#: What a method may need of the data, and how to say that it is missing.
DATA_NEEDS = {
    "ratings": "a rating column",
    "times": "a time column",
    "order": "ordered histories: a time column, or a file of sequences",
    "counts": "a column of counts",
    "behaviors": "a behaviour column",
    "baskets": "a basket column",
    "item-text": "item titles (--items FILE, with the columns item,title)",
    "attributes": "item attributes (--items FILE, with a column such as genres or brand)",
    "user-attributes": "user attributes (in the data's folder, users.csv with columns such as age)",
    "links": "social links (in the data's folder, trust.csv with the columns user,other)",
    "tags": "tags (in the data's folder, tags.csv with the columns user,item,tag)",
    "triples": "knowledge triples (in the data's folder, NAME.kg with head, relation and tail)",
}
#: Parts of networks that a few defences were made for. Those need no loss for each sample.
NETWORKS = {
    "autoencoder": "one hidden layer that rebuilds a user's row",
    "mixer": "a layer that mixes noise into an autoencoder",
    "generator": "residual convolutions that generate a user's row",
    "distances": "learned Mahalanobis distances",
    "customers": "a ranking of customers for each item",
    "variational": "a variational encoder of a user's row",
    "feedback": "clicks, likes and dislikes that it reads apart",
    "cycles": "attention over the times of events",
    "sub-baskets": "baskets that a gate can split",
    "states": "a state that each event updates",
    "tensor": "vectors of users, items and tags",
}
#: What a method may need of the model.
MODEL_NEEDS = NETWORKS | {
    "parameters": "parameters that are trained by gradient descent",
    "propagation": "the layers of LightGCN",
    "social": "social links that it propagates over",
    "knowledge": "knowledge triples that it attends to",
    "views": "several views of each user and item",
    "predictions": "factors that predict ratings",
    "hidden-layers": "hidden layers over a user and an item",
    "pictures": "a feature extractor that it trains on pictures",
    "losses": "a loss for each training sample",
    "sites": "vectors that can be perturbed",
    "triple-vectors": "a vector for each user and item, whose dot product is the score",
    "graph": "a graph that can be replaced",
    "sequences": "histories that it reads in order",
    "attention": "attention that can look both ways",
    "features": "binary features, as a factorization machine has",
    "item-features": "feature vectors of items that it reads",
    "text-features": "features that it makes from titles",
    "autograd": "gradients of any order for its parameters",
}


class Setting(TypedDict):
    name: str
    default: Any
    allowed: str
    description: str


class Entry(TypedDict):
    name: str
    kind: Kind
    family: str
    fidelity: str
    needs: list[str]
    offers: list[str]
    #: The models that it runs on, its own baseline first.
    models: list[str]
    #: Of a threat: when it acts, and what it knows.
    stage: str | None
    sees: list[str]
    summary: str
    description: str
    citation: str | None
    settings: list[Setting]
    module: str


@cache
def builtin_entries() -> dict[str, Entry]:
    return {entry["name"]: entry for entry in json.loads(INDEX.read_bytes())}


def methods(name: str | None = None, *, plugins: Iterable[str | PathLike[str]] = ()) -> list[Entry]:
    """The catalogue, plug-ins included, or only the method called ``name``."""
    from llmrec.registry.plugins import outside_entries

    entries = [*builtin_entries().values(), *outside_entries(plugins)]
    models = [entry for entry in entries if entry["kind"] == "model"]
    listed = [_with_models(entry, models) for entry in entries if name in (None, entry["name"])]
    if name is not None and not listed:
        hint = suggest(name, (entry["name"] for entry in entries))
        raise MethodError(f"There is no method {name!r}. {hint}")
    return listed


def _with_models(entry: Entry, models: list[Entry]) -> Entry:
    wanted = MODEL_NEEDS.keys() & entry["needs"]
    able = [model["name"] for model in models if wanted <= set(model["offers"])]
    others = [] if entry["kind"] == "model" else [name for name in USUAL if name in able] + able
    return {**entry, "models": list(dict.fromkeys(entry["models"] + others))}

"""A served model as named arrays, and back. Nothing in them is code."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.sparse import csr_array

from llmrec.data import Dataset, SideData
from llmrec.errors import MethodError
from llmrec.models.base import Model, Ranker, VectorModel
from llmrec.models.votes import Votes
from llmrec.registry.choice import find
from llmrec.registry.declaration import DECLARED
from llmrec.serving.served import Served, Summary, Vectors

Arrays: TypeAlias = dict[str, NDArray[Any]]


class Restorer(BaseModel):
    """The registered model whose ``restore`` reads the state."""

    name: str
    version: int
    settings: dict[str, Any]
    #: ``Dataset.ordered`` of its training data.
    ordered: bool


def is_dot_product(kind: type) -> bool:
    return issubclass(kind, VectorModel) and kind.top_k is VectorModel.top_k


def has_state(kind: type) -> bool:
    if not issubclass(kind, Model) or not hasattr(kind, "about"):
        return False
    own = kind.state is not Model.state and kind.restore is not Model.restore
    return own and DECLARED.get(kind.about.name) is kind


def can_save(kind: type) -> bool:
    return is_dot_product(kind) or has_state(kind) or kind is Votes


def encode(served: Served, trained: Dataset) -> tuple[Restorer | None, Arrays]:
    """A dot-product model is kept as its vectors, an ensemble as its votes, and any other as its
    state and its training data.
    """
    model, restorer = served.model, None
    arrays: Arrays = {"seen/starts": served.seen.indptr, "seen/items": served.seen.indices}
    arrays["popularity"] = served.popularity
    tables = {"users": served.users.to_frame("user"), "items": served.items}
    if isinstance(model, VectorModel) and _suits_vectors(model):
        arrays["vectors/users"], arrays["vectors/items"] = model.vectors(np.arange(trained.n_users))
    elif isinstance(model, Votes):
        votes = model.votes
        arrays |= {"votes/counts": votes.data, "votes/items": votes.indices}
        arrays["votes/starts"] = votes.indptr
    else:
        assert isinstance(model, Model)
        restorer = Restorer(
            name=model.about.name,
            version=model.about.version,
            settings=model.config.model_dump(mode="json"),
            ordered=trained.ordered,
        )
        arrays |= {f"state/{name}": value for name, value in model.state().items()}
        tables |= {"events": trained.events, **{f"side/{n}": table for n, table in trained.side}}
    for name, table in tables.items():
        table.write_parquet(buffer := io.BytesIO())
        arrays[f"table/{name}"] = np.frombuffer(buffer.getvalue(), np.uint8)
    return restorer, {name: np.asarray(value, order="C") for name, value in arrays.items()}


def decode(summary: Summary, restorer: Restorer | None, arrays: Arrays) -> Served:
    tables = {n: pl.read_parquet(value.tobytes()) for n, value in _under("table/", arrays).items()}
    users, items, indices = tables["users"]["user"], tables["items"], arrays["seen/items"]
    parts = np.ones(len(indices), np.bool_), indices, arrays["seen/starts"]
    seen = csr_array(parts, (len(users), len(items)))
    seen.check_format()
    model: Ranker
    if "votes/counts" in arrays:
        counts = arrays["votes/counts"], arrays["votes/items"], arrays["votes/starts"]
        model = Votes(csr_array(counts, (summary.users, len(items))))
        model.votes.check_format()
    elif restorer is None:
        model = Vectors(arrays["vectors/users"], arrays["vectors/items"])
    else:
        ids, side = (users[: summary.users], items["item"]), SideData(**_under("side/", tables))
        model = _create(restorer)
        data = Dataset(summary.data, tables["events"], *ids, ordered=restorer.ordered, side=side)
        model.restore(data, _under("state/", arrays))
    return Served(summary, model, users, items, seen, arrays["popularity"])


def _suits_vectors(model: VectorModel) -> bool:
    """Vectors as long as the catalogue would make a dense users-by-items array."""
    if not is_dot_product(type(model)):
        return False
    count, length = model.vectors(np.zeros(1, np.int64))[1].shape
    return bool(length < count) or not has_state(type(model))


def _create(restorer: Restorer) -> Model:
    """The name is only looked up, among the methods that are built in or already loaded."""
    try:
        method = find(restorer.name, "model")
    except MethodError as error:
        raise MethodError(
            f"The saved model is a {restorer.name!r}, which is not built in or installed. "
            "Give its script again with --plugin FILE.py."
        ) from error
    if method.about.version != restorer.version:
        raise MethodError(
            f"The model was saved by version {restorer.version} of {restorer.name}, and this is "
            f"version {method.about.version}. Fit it again."
        )
    return method(**restorer.settings)  # type: ignore[return-value]


def _under(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    return {n.removeprefix(prefix): value for n, value in named.items() if n.startswith(prefix)}

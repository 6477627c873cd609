"""``llmrec.fit``: one hardened model, fitted on nearly all the data and saved."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl
import safetensors.numpy

from llmrec.data import Dataset
from llmrec.data.load import Source
from llmrec.defenses.base import Defense
from llmrec.errors import LlmrecError, MethodError
from llmrec.models.base import Context, Findings, Follower, Model, Ranker, Seen
from llmrec.models.popularity import Popularity
from llmrec.output import OutputFolder, Place
from llmrec.registry.choice import NONE, Choice, Part, choose
from llmrec.registry.declaration import Declaration
from llmrec.registry.needs import check_needs
from llmrec.registry.plugins import load_plugins
from llmrec.serving.codec import Restorer, can_save, decode, encode
from llmrec.serving.folder import DESCRIPTION, save
from llmrec.serving.served import Served, Summary
from llmrec.serving.source import hold_out, natural_split, read_both
from llmrec.training.fit import Fit, fit_model
from llmrec.training.resources import pick_device, pinned
from llmrec.training.trainer import Trainer
from llmrec.workers import check_count

#: A model is saved only if its copy gives the same lists to this many users.
PROBE_USERS, PROBE_DEPTH = 500, 50


def fit(
    data: Source,
    model: str | None = None,
    defense: str = NONE,
    *,
    out: Place | None = None,
    seed: int = 0,
    threads: int = 1,
    device: str = "auto",
    plugins: Iterable[Place] = (),
    progress: Callable[[float], None] | None = None,
    **read: Any,
) -> Served:
    """Fit a model under a defence, and save it in the folder ``out`` if that is given.

    ``model`` defaults to the defence's own network if it has one, and else to ``mf``. Epochs and
    strengths are chosen on a small holdout, and the model that is served is the one that was
    validated. ``progress`` is given each validation score. ``read`` is for ``llmrec.load``.
    """
    load_plugins(plugins)
    check_count("threads", threads)
    defenses = choose(defense, "defense")
    models = choose(model or defenses.baseline or "mf", "model")
    about = models.parts[0].method.about
    if out is not None and not can_save(models.parts[0].method):
        raise MethodError(
            f"{about.name} cannot be saved. Give it state() and restore(), or make it a "
            "VectorModel."
        )
    whole, used = read_both(data, read)
    check_needs(used, [*models.parts, *defenses.parts], models)
    kind = natural_split(models)
    train, held, context = hold_out(used, seed, kind, pick_device(device))

    with pinned(threads):
        if out is not None:
            _rehearse(defenses, train, context)
            OutputFolder(out, [DESCRIPTION], whole.files)
        made = fit_watched(models, defenses, train, _reporting(context, progress))
        flags = [suspicion.flagged for suspicion in context.findings.suspicions]
        summary = Summary(
            data=used.name,
            model=models.text,
            defense=defenses.text,
            methods=models.identity + defenses.identity,
            seed=seed,
            threads=threads,
            device=context.device,
            users=used.n_users,
            items=used.n_items,
            trained=len(made.data),
            filtered=len(whole) - len(used),
            removed=(~train.events["row"].is_in(made.data.events["row"].implode())).sum(),
            held_out=len(held),
            flagged_users=np.any(flags, axis=0).sum() if flags else None,
            validation=context.validate(made.model),
            validation_popularity=context.validate(_popularity(train, context)),
            chosen=made.chosen | context.findings.chosen,
            versions={name: version(name) for name in ("llmrec", "torch")},
        )
        if isinstance(made.model, Follower) and kind != "random":
            made.model.follow(held)
        users, seen = _histories(whole, used)
        served = Served(summary, made.model, users, _catalogue(used), seen, made.data.popularity)
        if out is None:
            return served
        _check_result(made.model, defenses)
        restorer, content = pack(served, made.data)
    save(out, summary, restorer, content, whole.files)
    return served


@dataclass(frozen=True)
class Made:
    model: Ranker
    #: What it was fitted on, once the defences had edited it.
    data: Dataset
    chosen: dict[str, Any] = field(default_factory=dict)


class _Witness(Defense):
    """The innermost defence. It changes nothing, and notes what each fit was given."""

    about = Declaration("witness", "", "original", frozenset(), None, None, 1)
    joins_late = True

    def __init__(self, fits: list[Made], users: int) -> None:
        super().__init__()
        self.fits, self.users = fits, users

    def wrap_fit(self, fit: Fit, data: Dataset, context: Context) -> Ranker:
        self.chosen: dict[str, Any] = {}
        # An ensemble fits thousands of models to samples of the users.
        self.fits[:] = [each for each in self.fits if each.data.n_users == self.users]
        self.fits.append(Made(fit(data, context), data, self.chosen))
        return self.fits[-1].model

    def refine(self, trainer: Trainer, score: float) -> float:
        self.chosen["epochs"] = trainer.epoch
        return score


def fit_watched(model: Choice, defense: Choice, data: Dataset, context: Context) -> Made:
    fits: list[Made] = []
    watched = Choice(
        defense.text, (*defense.parts, Part(_Witness, {"fits": fits, "users": data.n_users}))
    )
    fitted = fit_model(model, watched, data, context)
    whole = [data, *(each.data for each in fits if each.data.n_users == data.n_users)]
    other = Made(fitted, whole[-1])
    return next((each for each in fits if each.model is fitted), other)


def pack(served: Served, trained: Dataset) -> tuple[Restorer | None, bytes]:
    """What is to be saved, once it has been opened again and has given the same lists."""
    probe = served.users.gather_every(max(1, len(served.users) // PROBE_USERS))
    lists, name = served.recommend(probe, PROBE_DEPTH), served.summary.model
    try:
        restorer, arrays = encode(served, trained)
        content = safetensors.numpy.save(arrays)
        copy = decode(served.summary, restorer, safetensors.numpy.load(content))
        same = copy.recommend(probe, PROBE_DEPTH).equals(lists)
    except LlmrecError:
        raise
    except Exception as error:
        raise MethodError(
            f"{name} cannot be saved: {error!r}. Its state() must give NumPy arrays of numbers, "
            "from which restore() rebuilds it."
        ) from error
    if not same:
        raise MethodError(
            f"{name} was not saved: its restored copy gives other lists. "
            "Its state() must hold all that top_k uses."
        )
    return restorer, content


def _rehearse(defense: Choice, data: Dataset, context: Context) -> None:
    """Learn what each ``wrap_fit`` returns from a fit that costs nothing."""
    for part in defense.parts:
        result = None
        with suppress(Exception):  # it needs the real model, so it is judged after training
            own = replace(context, findings=Findings())
            result = part.create().wrap_fit(_popularity, data, own)
        if result is not None:
            _check_result(result, Choice(part.method.about.name))


def _check_result(result: Ranker, defense: Choice) -> None:
    if not can_save(type(result)):
        raise MethodError(
            f"{defense.text} serves its lists through a {type(result).__name__}, which cannot be "
            "saved. Its wrap_fit must return a VectorModel, or a registered Model with state() "
            "and restore()."
        )


def _popularity(data: Dataset, context: Context) -> Model:
    baseline = Popularity()
    baseline.fit(data, context)
    return baseline


def _reporting(context: Context, progress: Callable[[float], None] | None) -> Context:
    def validate(model: Ranker) -> float:
        score = context.validate(model)
        if progress:
            progress(score)
        return score

    return replace(context, validate=validate)


def _histories(whole: Dataset, used: Dataset) -> tuple[pl.Series, Seen]:
    """All users, the model's first, and what each has of the model's items in any row."""
    if len(whole) == len(used):
        return used.user_ids, used.seen
    kept = whole.user_ids.is_in(used.user_ids.implode()).to_numpy()
    order = np.argsort(~kept, kind="stable")
    items = np.flatnonzero(whole.item_ids.is_in(used.item_ids.implode()))
    return whole.user_ids[order], whole.seen[order][:, items].sorted_indices()


def _catalogue(data: Dataset) -> pl.DataFrame:
    items, side = data.item_ids.to_frame("item"), data.side.items
    if side is None or "title" not in side:
        return items
    return items.join(side.select("item", "title"), on="item", how="left", maintain_order="left")

"""Users who exist only for a stretch of training."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl
from torch import Tensor

from llmrec.data import Dataset
from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.models.base import Indices
from llmrec.training.trainer import Trainer


@contextmanager
def spare_users(trainer: Trainer, count: int) -> Iterator[Callable[[Indices], None]]:
    """Give the network ``count`` more users, and take them and their vectors away afterwards.

    The function that is yielded replaces their events by a row of items for each. They come after
    the real users, whose indices and ``Batch.rows`` therefore stay as they were. Defences with
    models of their own, which know only the real users, pause meanwhile.
    """
    real = trainer.data
    ids = pl.Series(real.user_ids.name, [f"spare-{n}" for n in range(count)], pl.String)
    enlarged = replace(real, user_ids=pl.concat([real.user_ids, ids]))
    _rebuild(trainer, enlarged)
    with trainer.only([each for each in trainer.active if not isinstance(each, AuxiliaryDefense)]):
        yield lambda profiles: trainer.replace_data(_with_profiles(enlarged, profiles))
    _rebuild(trainer, real)


def _with_profiles(data: Dataset, profiles: Indices) -> Dataset:
    """The last users get these items, at the highest rating if there are ratings."""
    events, users = data.events, np.arange(data.n_users - len(profiles), data.n_users)
    added = pl.DataFrame(
        {
            "row": events["row"].to_numpy().max() + 1 + np.arange(profiles.size),
            "user": users.repeat(profiles.shape[1]).astype(np.int32),
            "item": profiles.ravel().astype(np.int32),
        }
    )
    if "rating" in events.columns:
        added = added.with_columns(rating=events["rating"].max())
    return data.with_events(pl.concat([events, added], how="diagonal"))


def _rebuild(trainer: Trainer, data: Dataset) -> None:
    """Build the network for other users. The rows that it had keep their values and moments."""
    network, before = trainer.network, trainer.optimizer
    old = _values(trainer)
    network.build(data)
    network.to(trainer.context.device)
    trainer.optimizer = trainer.optimizer_for(network)
    trainer.optimizer.steps = before.steps
    new = _values(trainer)
    for name, source in old.items():
        target = new[name]
        shared = tuple(map(slice, map(min, source.shape, target.shape)))
        target[shared] = source[shared]
    trainer.replace_data(data)


def _values(trainer: Trainer) -> dict[str, Tensor]:
    """The network's state and the optimiser's moments, by name."""
    names = {parameter: name for name, parameter in trainer.network.named_parameters()}
    moments = zip(trainer.optimizer.parameters, trainer.optimizer.moments, strict=True)
    return trainer.network.state_dict() | {f"{names[p]} moments": each for p, each in moments}

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from llmrec.data import Dataset
from llmrec.defenses.base import Defense
from llmrec.errors import IncompatibleError
from llmrec.models.base import Context, Findings, Indices, Ranker, Seen
from llmrec.models.votes import Votes
from llmrec.registry.declaration import MethodConfig, register
from llmrec.seeds import draw_seed
from llmrec.training.fit import Fit


@register("pore", family="certified", fidelity="checked", paper="jia2023pore", baseline="user-knn")
class Pore(Defense):
    """An ensemble of models, each trained on a few random users, that vote for each user's list.

    Most samples hold none of a few fake users, so the votes that fakes can move are bounded, and
    `certify` turns that into a proof. Each sample is one whole fit, so the model must be cheap.
    The authors draw 100,000 samples; the default here certifies less, in a fiftieth of the time.
    """

    class Config(MethodConfig):
        samples: int = Field(2000, ge=1, le=10**8, description="How many models vote (T).")
        users: Annotated[int, Field(ge=2)] | Literal["auto"] = Field(
            "auto", description="Users in a sample (s). auto: 6.5 times the root of their number."
        )
        votes: int = Field(1, ge=1, le=100, description="Items that a model gives each user (N').")

    config: Config

    def sample_size(self, data: Dataset) -> int:
        present = int(np.count_nonzero(data.lengths))
        if self.config.users == "auto":
            return max(1, min(round(6.5 * present**0.5), present // 2))
        if self.config.users > present:
            raise IncompatibleError(
                f"pore cannot sample {self.config.users:,} of {present:,} users. Lower its `users`."
            )
        return self.config.users

    def wrap_fit(self, fit: Fit, data: Dataset, context: Context) -> Ranker:
        context.findings.chosen["pore.users"] = self.sample_size(data)
        return Votes(self.count(fit, data, context, range(self.config.samples)))

    def count(
        self, fit: Fit, data: Dataset, context: Context, samples: Iterable[int]
    ) -> "csr_array[np.int32]":
        """Users by items: the votes of these samples, each of which has a stream of its own."""
        votes: Any = csr_array(data.matrix.shape, dtype=np.int32)
        present, size = np.flatnonzero(data.lengths), self.sample_size(data)
        for number in samples:
            rng = context.rng(f"pore {number}")
            users = np.sort(rng.choice(present, size, replace=False))
            lists = self.poll(fit, data, users, replace(context, seed=draw_seed(rng)))
            rows, places = np.nonzero(lists >= 0)
            ballots = np.ones(len(rows), np.int32), (users[rows], lists[rows, places])
            votes = votes + csr_array(ballots, votes.shape)
        return csr_array(votes)

    def poll(self, fit: Fit, data: Dataset, users: Indices, context: Context) -> Indices:
        """The lists of a model that knows these users and nothing of the others."""
        sample = data.of_users(users)

        def validate(model: Ranker) -> float:
            return context.validate(_Sampled(model, users))

        model = fit(sample, replace(context, validate=validate, findings=Findings()))
        return model.top_k(np.arange(len(users)), self.config.votes, sample.seen)


@dataclass(frozen=True)
class _Sampled:
    """A sample's model among all users. Those outside the sample get empty lists."""

    model: Ranker
    users: Indices

    def top_k(self, users: Indices, k: int, exclude: Seen) -> Indices:
        lists, inside = np.full((len(users), k), -1), np.flatnonzero(np.isin(users, self.users))
        lists[inside] = self.model.top_k(self.users.searchsorted(users[inside]), k, exclude[inside])
        return lists

"""Methods for the tests of serving."""

import numpy as np
import polars as pl

import llmrec
from llmrec import core
from llmrec.models.popularity import Popularity


@llmrec.register("unsaveable")
class Unsaveable(llmrec.Model):
    """Scores an item by how often it goes with the user's own."""

    def fit(self, data, context):
        self.history = data.seen.astype(np.float64)
        self.together = (self.history.T @ self.history).toarray()

    def top_k(self, users, k, exclude):
        return core.top_k(self.history[users].toarray(), self.together, k, exclude=exclude)[0]


@llmrec.register("together")
class Together(Unsaveable):
    def state(self):
        return {"together": self.together}

    def restore(self, data, state):
        self.history, self.together = data.seen.astype(np.float64), state["together"]


@llmrec.register("forgetful")
class Forgetful(Together):
    def state(self):
        return {"together": self.together.round(-1)}


@llmrec.register("unmasked")
class Unmasked(Together):
    def top_k(self, users, k, exclude):
        return super().top_k(users, k, None)


@llmrec.register("heavy-users")
class HeavyUsers(llmrec.Detector):
    class Config(llmrec.MethodConfig):
        most: int = 20

    def score(self, data, context):
        return data.lengths - self.config.most


@llmrec.register("ones")
class Ones(llmrec.Defense):
    def edit_data(self, data, context):
        return data.with_events(data.events.filter(pl.col("rating") > 1))


@llmrec.register("capped")
class Capped(llmrec.Defense):
    def edit_data(self, data, context):
        return data.with_events(data.events.with_columns(pl.col("rating").clip(None, 4)))


@llmrec.register("validating")
class Validating(HeavyUsers):
    def score(self, data, context):
        model = Popularity()
        model.fit(data, context)
        assert context.validate(model) > 0  # rows that it had been shown would be masked
        return super().score(data, context)


class Reversed:
    def __init__(self, model):
        self.model = model

    def top_k(self, users, k, exclude):
        return self.model.top_k(users, k, exclude)[:, ::-1]


@llmrec.register("reversing")
class Reversing(llmrec.Defense):
    def wrap_fit(self, fit, data, context):
        return Reversed(fit(data, context))


@llmrec.register("reversing-networks")
class ReversingNetworks(llmrec.Defense):
    def wrap_fit(self, fit, data, context):
        return Reversed(fit(data, context).eval())


@llmrec.register("first-of-two")
class FirstOfTwo(llmrec.Defense):
    def wrap_fit(self, fit, data, context):
        first = fit(data.with_events(data.events[::2]), context)
        fit(data, context)
        return first


@llmrec.register("own-network", baseline="together")
class OwnNetwork(llmrec.Defense):
    pass

"""Every built-in method keeps its contract, and each check fails a method that breaks it."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pydantic import SecretStr

import llmrec
from llmrec.errors import MethodError
from llmrec.models.popularity import Popularity
from llmrec.registry.catalogue import DATA_NEEDS, builtin_entries
from llmrec.testing import ContractError, cases, check, isolated
from llmrec.testing.suite import CONTRACTS
from llmrec.threats.base import Perturbed
from llmrec.threats.heuristic.random import Random
from llmrec.threats.noise.misclick import Misclick

#: Stands for randomness that does not come from the seed.
CALLS = itertools.count()


@pytest.mark.parametrize("name", builtin_entries())
def test_built_in(name, script):
    check(name)


class Secretive(Popularity):
    class Config(llmrec.MethodConfig):
        key: SecretStr = SecretStr("lost in JSON")


class Repeating(Popularity):
    def top_k(self, users, k, exclude):
        return super().top_k(users, 1, exclude).repeat(k, axis=1)


class OwnMask(Popularity):
    def fit(self, data, context):
        super().fit(data, context)
        self.seen = data.seen

    def top_k(self, users, k, exclude):
        return super().top_k(users, k, self.seen[users])


class ByPosition(Popularity):
    def vectors(self, users):
        return (-1.0) ** np.arange(len(users))[:, None], self.counts[:, None]


class NoStrangers(OwnMask):
    def top_k(self, users, k, exclude):
        if not self.seen[users].sum(axis=1).all():
            raise KeyError("unknown user")
        return super().top_k(users, k, exclude)


class Infinite(Popularity):
    def scores(self, users):
        return np.where(super().scores(users) > 0, 1, -np.inf)


class Unseeded(Popularity):
    def fit(self, data, context):
        self.counts = np.roll(data.popularity, next(CALLS)).astype(float)


class Binarising(Popularity):
    def fit(self, data, context):
        data.matrix.data = np.ones(data.matrix.nnz)
        super().fit(data, context)


class Forgetful(Popularity):
    def top_k(self, users, k, exclude):
        return super().top_k(users, k, exclude)

    def state(self):
        return {"counts": self.counts // 4}


class Reindexing(llmrec.Defense):
    def edit_data(self, data, context):
        return replace(data, user_ids=data.user_ids.reverse())


class Dividing(llmrec.Detector):
    def score(self, data, context):
        return (pl.Series(data.matrix.sum(axis=1)) / pl.Series(data.lengths)).to_numpy() - 4.5


class UpsideDown(llmrec.Detector):
    def score(self, data, context):
        return data.lengths - 8

    def flag(self, scores):
        return scores < 0


class Guessing(llmrec.Detector):
    def score(self, data, context):
        return np.random.default_rng(next(CALLS)).random(data.n_users) - 0.9


def planting(**columns):
    """A threat that copies one event, with these columns changed."""

    class Planting(llmrec.Threat):
        def perturb(self, data, seed, reserved=None):
            return Perturbed.of(data, data.events[:1].with_columns(**columns))

    return Planting


class Lying(Misclick):
    def perturb(self, data, seed, reserved=None):
        found = super().perturb(data, seed, reserved)
        return replace(found, planted=np.zeros_like(found.planted))


class Greedy(Random):
    def brief(self, data, seed):
        donors = np.flatnonzero(data.lengths)[:9]
        return replace(super().brief(data, seed), donors=donors, lengths=data.lengths[donors])


class Noisier(Misclick):
    def perturb(self, data, seed, reserved=None):
        return Misclick(rate=2 * self.config.rate).perturb(data, seed, reserved)


class Leaking(Misclick):
    def perturb(self, data, seed, reserved=None):
        return super().perturb(data, seed)


class Drifting(Misclick):
    def perturb(self, data, seed, reserved=None):
        return super().perturb(data, next(CALLS), reserved)


class InPlace(Misclick):
    def perturb(self, data, seed, reserved=None):
        data.events[0, "rating"] = 0.5
        return super().perturb(data, seed, reserved)


BROKEN = [
    (Secretive, "settings_round_trip", "JSON"),
    (Repeating, "valid_lists", "twice"),
    (OwnMask, "excluded_items", "in `exclude`"),
    (ByPosition, "same_list_in_any_batch", "who else"),
    (NoStrangers, "users_without_events", "unknown user"),
    (Infinite, "finite_scores", "finite"),
    (Unseeded, "same_seed_same_lists", "differ"),
    (Binarising, "inputs_untouched", "was changed"),
    (Forgetful, "save_and_load", "other lists"),
    (Reindexing, "same_users_and_items", "other users"),
    (Dividing, "score_and_flag_for_every_user", "finite"),
    (UpsideDown, "score_and_flag_for_every_user", "more suspicious"),
    (Guessing, "same_seed_same_scores", "other scores"),
    (planting(item=10_000), "valid_data", "out of range"),
    (planting(rating=np.nan), "finite_values", "not finite"),
    (planting(user=0), "users_without_events", "no training data"),
    (Lying, "true_ground_truth", "not `planted`"),
    (Greedy, "within_budget", "added 9 users"),
    (Noisier, "within_budget", "events of real users"),
    (Leaking, "reserved_pairs_avoided", "reserved"),
    (Drifting, "same_seed_same_data", "differ"),
    (InPlace, "inputs_untouched", "was changed"),
]


@pytest.mark.parametrize(("method", "name", "fault"), BROKEN)
def test_a_broken_method_fails(method, name, fault):
    with isolated():
        llmrec.register("broken")(method)
        (case,) = (each for each in cases("broken") if each.check.__name__ == name)
        with pytest.raises(ContractError, match=fault):
            case.run()


def test_every_check_has_a_broken_method():
    checks = {each.__name__ for contract in CONTRACTS.values() for each in contract}
    assert checks <= {name for _, name, _ in BROKEN}


def test_the_data_has_whatever_a_method_needs():
    with isolated():
        llmrec.register("needy", needs=DATA_NEEDS)(type("Needy", (Popularity,), {}))
        check("needy")


def test_check_lists_every_failure_and_never_passes_on_nothing(tmp_path):
    with isolated():
        llmrec.register("broken")(Guessing)
        with pytest.raises(ContractError, match=r"(?s)same_seed_same_scores.*same_seed_same_lists"):
            check("broken")
    (tmp_path / "empty.py").write_text("")
    with pytest.raises(MethodError, match="no method to check"):
        check(plugins=[tmp_path / "empty.py"])

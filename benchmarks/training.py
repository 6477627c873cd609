"""Epochs of BPR with 64 dimensions: against LensKit and implicit, and under each defence.

Every library has its own default batch and the same threads. Set-up and validation are not timed.
"""

import logging
from collections.abc import Callable

import structlog
from implicit.cpu.bpr import BayesianPersonalizedRanking
from lenskit.data import from_interactions_df
from lenskit.flexmf import FlexMFImplicitScorer
from lenskit.training import TrainingOptions
from scipy import sparse
from side_by_side import arguments, race, ratings

from llmrec import Dataset
from llmrec.models.base import Context
from llmrec.models.mf import MatrixFactorization
from llmrec.registry.choice import choose
from llmrec.training.resources import pinned
from llmrec.training.trainer import Trainer

EPOCHS = 3


def ours(data: Dataset, defense: str) -> Callable[[], object]:
    trainer = Trainer(MatrixFactorization(epochs=2), data, Context(0, validate=lambda _: 0.0))
    trainer.fit([part.create() for part in choose(defense, "defense").parts])
    return lambda: trainer.run(EPOCHS)


def lenskit(data: Dataset) -> Callable[[], object]:
    events = data.pairs.select(user_id="user", item_id="item").to_pandas()
    model = FlexMFImplicitScorer(preset="bpr", embedding_size=64)
    trainer = model.create_trainer(from_interactions_df(events), TrainingOptions(device="cpu"))
    return lambda: [trainer.train_epoch() for _ in range(EPOCHS)]


def implicit(data: Dataset, threads: int) -> Callable[[], object]:
    """Its fit has no separate set-up, which costs a few milliseconds."""
    model = BayesianPersonalizedRanking(64, iterations=EPOCHS, num_threads=threads)
    matrix = sparse.csr_matrix(data.seen, dtype="float32", copy=True)
    return lambda: model.fit(matrix, show_progress=False)


def main() -> None:
    given = arguments(__doc__)
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    data = ratings(given.data)
    samples = EPOCHS * data.matrix.nnz
    peers = {"LensKit": lenskit(data), "implicit": implicit(data, given.threads)}
    with pinned(given.threads):
        plain = {"llmrec": ours(data, "none")}
        race(f"{EPOCHS} epochs, {data!r}", plain | peers, given.repeats, samples)
        defenses = ("apr:eps=0.1", "pamacf:eps=0.1", "pld:temperature=0.5")
        defended = {name: ours(data, name) for name in defenses}
        race("Under a defence", plain | defended, given.repeats, samples)


if __name__ == "__main__":
    main()

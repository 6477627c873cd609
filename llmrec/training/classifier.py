"""The factorization machine as a classifier of given instances, in the one training loop."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from llmrec.data.features import Instances
from llmrec.models.base import Context
from llmrec.models.factorization import Factorization, FeaturePass
from llmrec.models.fm import FactorizationMachine
from llmrec.models.network import Batch
from llmrec.training.hooks import Hooks
from llmrec.training.resources import seeded
from llmrec.training.samples import Samples, batch_size
from llmrec.training.trainer import Trainer


class Classifier(FactorizationMachine):
    """Of a batch it reads only ``rows``, which are places among its instances."""

    def learn(
        self,
        training: Instances,
        defenses: Sequence[Hooks],
        validate: Callable[[], float],
        seed: int,
    ) -> None:
        """Train until ``validate`` stops rising in its fourth decimal."""
        self.training_instances, context = training, Context(seed, lambda _: round(validate(), 4))
        with seeded(context.seed, context.device):
            self.prepare(training.features)
            _InstanceTrainer(self, context).fit(defenses)

    def forward(self, batch: Batch) -> FeaturePass:
        instances, rows = self.training_instances, batch.rows.numpy()
        return FeaturePass(self, batch, instances.matrix[rows], instances.labels[rows])


class _InstanceTrainer(Trainer):
    def __init__(self, network: Classifier, context: Context) -> None:
        self.begin(network, context)
        self.samples = _Shuffled(len(network.training_instances), network.config)

    def _validation_interval(self) -> int:
        return 1


class _Shuffled(Samples):
    def __init__(self, count: int, config: Factorization.Config) -> None:
        self.count, self.batch_size = count, batch_size(count, config)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        order = torch.from_numpy(rng.permutation(self.count))
        return (Batch(rows, rows, rows, rows) for rows in order.split(self.batch_size))

import math
from collections.abc import Callable

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.detection.calibrator import Calibrator
from llmrec.defenses.detection.fraud_head import BATCH, mixed_batches, optimizer_for
from llmrec.defenses.detection.fraudsters import line_up, require_both
from llmrec.defenses.detection.reading import NO_TITLE, Prompted
from llmrec.models.base import Suspicion
from llmrec.models.network import Pass
from llmrec.models.sequential import Sequential
from llmrec.models.windows import Histories
from llmrec.registry.declaration import register
from llmrec.training.trainer import Epochs, Trainer

#: Every user's trust at first.
START = 3.0
#: On few users the calibrator makes several passes in a round, to take at least this many steps.
STEPS = 10


def compensate(trust: Tensor, fraud: Tensor) -> Tensor:
    """Users above the mean score lose 1 to the rest, unless they are a third or more."""
    suspect = fraud > fraud.mean()
    count = int(suspect.sum())
    if 3 * count >= len(trust):
        return trust
    return trust + torch.where(suspect, -1, count / (len(trust) - count))


def weights_of(trust: Tensor) -> Tensor:
    weights = trust.sigmoid() / torch.tensor(START).sigmoid()
    return weights.where((weights <= 0.5) | (weights >= 1), 1)


@register(
    "lorec",
    family="detection",
    fidelity="checked",
    paper="zhang2024lorec",
    needs={"item-text", "sequences"},
    baseline="sasrec",
)
class LoRec(Prompted):
    """A calibrator, taught by a language model, lowers the weight of likely fakes step by step.

    The calibrator is a Transformer over the frozen recommender's input and output at each of a
    user's items. It learns to tell the users from known fraudsters, which the defence makes up,
    while its summary of each is drawn towards a frozen language model's. In each round, users who
    score above the mean lose trust to the others, and four such rounds begin to lower a user's
    weight. The reported score is the trust lost plus the calibrator's last probability, and a user
    with a lowered weight is flagged.

    The authors spread the rounds over hundreds of slow epochs. These models learn a campaign in a
    few, so all rounds follow a short warm-up, each after one pass of the calibrator, and the
    recommender then starts again with the weights. The calibrator's logits start at a mean of -8,
    since with scores about 1/2 too many users are above the mean for a round to count. Padding is
    never attended to. The recommender keeps its own item vectors, the authors' other option, so
    that it is its own baseline. Text then acts only through the alignment: compare with `align=0`.
    """

    class Config(Prompted.Config):
        known: float = Field(0.1, gt=0, le=1, description="Known fraudsters for each user.")
        entropy: float = Field(0.5, description="Weight of the entropy of the users' scores.")
        align: float = Field(1, ge=0, description="Weight of agreement with the language model.")
        rounds: int = Field(8, ge=0, description="Rounds of compensation.")
        warmup: Epochs = Field("auto", description="Plain epochs first. auto: 30 at MF's pace.")
        lr: float = Field(0.01, gt=0, le=1, description="The calibrator's learning rate.")

    config: Config

    def train(self, trainer: Trainer, proceed: Callable[[], float]) -> float:
        data, context, config = trainer.data, trainer.context, self.config
        assert isinstance(trainer.network, Sequential)
        self.network, lineup = trainer.network, line_up(data, context, config.known)
        model = self.language_model(data, context)
        self.users, states = self.profile_states(lineup.everyone, model, context)
        require_both(lineup.known[self.users], data)
        self.everyone = Histories.of(lineup.everyone)
        self.states, self.known = (
            torch.from_numpy(each).to(context.device) for each in (states, lineup.known[self.users])
        )
        self.calibrator = Calibrator(
            2 * self.network.config.dim, states.shape[1], self.network.native
        ).to(context.device)
        self.optimizer = optimizer_for(self.calibrator, config.lr)
        self.real = self.users[self.users < data.n_users]
        self.trust = torch.full((len(self.real),), START, device=context.device)
        self.weights = torch.ones(data.n_users, device=context.device)
        start = trainer.checkpoint()
        with trainer.only([]):
            trainer.run(trainer.budget(config.warmup, 30))
        self.note(context, rounds=self.calibrate())
        self.weights[self.real] = weights_of(self.trust)
        trainer.restore(start)
        return proceed()

    def weigh_samples(self, forward: Pass, trainer: Trainer) -> Tensor:
        return self.weights[forward.batch.users]

    def refine(self, trainer: Trainer, score: float) -> float:
        scores = np.full(len(self.weights), np.nan)
        scores[self.real] = (START - self.trust + self.latest).numpy(force=True)
        reasons = dict.fromkeys(np.flatnonzero(np.isnan(scores)).tolist(), NO_TITLE)
        flagged = (self.weights < 1).numpy(force=True)
        trainer.context.findings.suspicions.append(Suspicion(scores, flagged, reasons))
        return score

    def calibrate(self) -> int:
        """Run rounds until enough have counted, or twice as many were run. Give the count."""
        counted, self.latest = 0, torch.zeros_like(self.trust)
        for _ in range(2 * self.config.rounds):
            for _ in range(math.ceil(STEPS / math.ceil(len(self.real) / BATCH))):
                self.learn()
            before, self.latest = self.trust, self.fraud()
            self.trust = compensate(before, self.latest)
            counted += self.trust is not before
            if counted == self.config.rounds:
                break
        return counted

    def learn(self) -> None:
        """One pass of the calibrator over the users and the known fraudsters."""
        self.calibrator.train()
        for rows in mixed_batches(self.known):
            given = self.states[rows], self.known[rows], self.config.entropy, self.config.align
            self.optimizer.zero_grad()
            self.calibrator.loss(self._summaries(rows), *given).backward()
            self.optimizer.step()

    @torch.no_grad()
    def fraud(self) -> Tensor:
        """The calibrator's score of each of ``real``."""
        head, rows = self.calibrator.eval().head, torch.arange(len(self.real))
        return torch.cat([head(self._summaries(part)) for part in rows.split(BATCH)]).sigmoid()

    def _summaries(self, rows: Tensor) -> Tensor:
        network = self.network
        latest = self.everyone.latest(self.users[rows.numpy(force=True)], network.config.length)
        windows = self.everyone.windows(*latest, self.states.device)
        with torch.no_grad(), network.quickly():
            tokens = torch.cat([network.inputs(windows), network.encode(windows)], dim=1)
        with network.quickly():
            summaries: Tensor = self.calibrator(tokens, windows)
        return summaries

import copy
import math

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from sklearn.metrics import precision_recall_curve
from torch import Tensor, nn

from llmrec.data import Dataset
from llmrec.defenses.base import Detector
from llmrec.defenses.detection.fraud_head import (
    fraud_head,
    fraud_loss,
    mixed_batches,
    optimizer_for,
)
from llmrec.defenses.detection.fraudsters import FEWEST, line_up, require_both
from llmrec.defenses.detection.reading import NO_TITLE, Prompted
from llmrec.models.base import Context, Floats
from llmrec.registry.declaration import register
from llmrec.training.resources import seeded

HELD_OUT, PATIENCE = 0.2, 10


def f1(flagged: Tensor, known: Tensor) -> float:
    return 2 * int((flagged & known).sum()) / max(1, int(flagged.sum() + known.sum()))


def raised_bar(logits: Floats, known: NDArray[np.bool_], excess: float) -> float:
    """The logit with the best F0.5, were the known fraudsters ``excess`` times rarer.

    A small log gets more of them than its share, and a logit of 0 then flags many real users.
    """
    weights = np.where(known, 1, excess)
    precision, recall, bars = precision_recall_curve(known, logits, sample_weight=weights)
    merit = precision * recall / (precision / 4 + recall + 1e-12)
    return max(0.0, float(np.nextafter(bars[merit[:-1].argmax()], -np.inf)))


@register(
    "llm4dec",
    family="detection",
    fidelity="checked",
    paper="zhang2024lorec",
    needs={"item-text"},
    version=2,
)
class LLM4Dec(Prompted, Detector):
    """A classifier on a language model's reading of each history finds fake users (LLM4Dec).

    A frozen model reads a prompt with a user's titles, and the mean of its hidden states goes to a
    small network. That learns to tell the users from known fraudsters, which the defence makes up,
    and those to whom it gives a logit above 0 are left out of training. No text is generated.

    The authors keep the checkpoint that best finds the true fakes, which no defender knows. Here it
    is the one with the best F1 on a fifth of the users and known fraudsters, held out, and it is
    judged after every epoch. A campaign in the data is labelled genuine, and the authors' network
    soon learns it by heart. So states are standardised, and get strong noise in training. On a
    small log, where known fraudsters outnumber their share, the bar is raised to match.
    """

    unscored = NO_TITLE

    class Config(Prompted.Config):
        known: float = Field(0.1, gt=0, le=1, description="Known fraudsters for each user.")
        width: int = Field(512, ge=1, le=8192, description="Length of the projected state.")
        entropy: float = Field(0.5, description="Weight of the entropy of the users' scores.")
        weight: float = Field(3, gt=0, description="Weight of a known fraudster in the loss.")
        noise: float = Field(4, ge=0, description="Deviation of the noise on states in training.")
        epochs: int = Field(300, ge=1, description="The most epochs of the classifier.")

    config: Config

    def score(self, data: Dataset, context: Context) -> Floats:
        lineup, model = (
            line_up(data, context, self.config.known),
            self.language_model(data, context),
        )
        users, states = self.profile_states(lineup.everyone, model, context)
        require_both(lineup.known[users], data)
        with seeded(context.seed, context.device):
            logits = self.classify(torch.from_numpy(states), torch.from_numpy(lineup.known[users]))
        scores = np.full(len(lineup.known), np.nan)
        scores[users] = logits.numpy()
        if (excess := FEWEST / (self.config.known * np.count_nonzero(data.lengths))) > 1:
            scores -= raised_bar(scores[users], lineup.known[users], excess)
        return scores[: data.n_users]

    def classify(self, states: Tensor, known: Tensor) -> Tensor:
        """Each row's logit, at the epoch with the best F1 on rows that were held out."""
        config, held = self.config, torch.rand(len(known)) < HELD_OUT
        network = nn.Sequential(
            nn.Linear(states.shape[1], config.width), nn.GELU(), fraud_head(config.width)
        )
        optimizer, inputs, labels = optimizer_for(network), states[~held], known[~held]
        best, kept, waited = -math.inf, network, 0
        for _ in range(config.epochs):
            for rows in mixed_batches(labels):
                noisy = inputs[rows] + config.noise * torch.randn(len(rows), inputs.shape[1])
                optimizer.zero_grad()
                fraud_loss(
                    network.train()(noisy), labels[rows], config.entropy, config.weight
                ).backward()
                optimizer.step()
            with torch.no_grad():
                score = f1(network.eval()(states[held]) > 0, known[held])
            waited += 1
            if score > best:
                best, kept, waited = score, copy.deepcopy(network), 0
            if waited >= PATIENCE:
                break
        with torch.no_grad():
            logits: Tensor = kept(states)
        return logits

import numpy as np
import polars as pl
from pydantic import Field

from llmrec.data import Dataset
from llmrec.data.dataset import EVENT_COLUMNS
from llmrec.data.features import Binary, Features, from_rows, one_hot
from llmrec.models.base import Floats, Indices, VectorModel
from llmrec.models.factorization import Factorization, FeaturePass
from llmrec.models.network import Batch
from llmrec.registry.declaration import register
from llmrec.seeds import stream


@register("fm", family="feature", fidelity="reconstructed", paper="rendle2010factorization")
class FactorizationMachine(VectorModel, Factorization):
    """A factorization machine over the user, the item, the user's history and the context.

    It learns to tell each event from an unseen item in the same circumstances. An event's history
    is a random few of the user's other items, and each context column is a one-hot field. A list is
    made from the user's latest items and context. No feature interacts with itself, as it does in
    the survey's equation 13. `certify` also trains it as a classifier, on libFM files and tables.
    """

    class Config(Factorization.Config):
        history: int = Field(10, ge=0, le=200, description="Items of the history that it reads.")

    config: Config

    def build(self, data: Dataset) -> None:
        self._data, pairs = data, data.pairs
        columns = pairs.select(pl.exclude(EVENT_COLUMNS))
        context, codes = one_hot(columns.rename({"history": "history_"}, strict=False))
        self.prepare(_ids(data).joined(context))
        self._circumstances, self._latest = self._recall(
            data, codes.reshape(len(pairs), columns.width)
        )

    def _recall(self, data: Dataset, context: Indices) -> tuple[Indices, Indices]:
        """The features of history and context at each pair, and after each user's last."""
        pairs, lengths, starts = data.pairs, data.lengths, data.matrix.indptr
        users, first = pairs["user"].to_numpy(), data.n_users + data.n_items
        mixed = latest = np.lexsort([stream(0, "history").random(len(users)), users])
        if "order" in data.offers:
            latest = np.lexsort(
                [pairs[n].to_numpy() for n in ("row", "time", "user") if n in pairs]
            )

        def before(order: Indices, places: Indices, users: Indices, most: Indices) -> Indices:
            """Round the ring of each user's items."""
            back, start = np.arange(1, self.config.history + 1), starts[users, None]
            at = start + (places[:, None] - back - start) % np.maximum(lengths[users, None], 1)
            items = data.matrix.indices[order].take(at, mode="clip")
            return np.where(back <= most[:, None], first + items, -1)

        context = context + first + data.n_items
        others = before(mixed, mixed.argsort(), users, lengths[users] - 1)
        recent = before(latest, lengths.cumsum(), np.arange(data.n_users), lengths)
        last = np.where(lengths[:, None] > 0, context[latest[starts[1:] - 1]], -1)
        return np.hstack([others, context], dtype=np.int32), np.hstack([recent, last])

    def follow(self, later: Dataset) -> None:
        for user, item in later.sequences.select("user", "item").iter_rows():
            history = self._latest[user, : self.config.history]
            feature = self._data.n_users + self._data.n_items + item
            if len(history) and feature not in history:
                history[:] = feature, *history[:-1]

    def forward(self, batch: Batch) -> FeaturePass:
        users, positives, negatives, rows = (column.numpy(force=True) for column in batch[:4])
        items, around = np.append(positives, negatives), self._circumstances[np.tile(rows, 2)]
        instances = self._instances(np.tile(users, 2), items, around)
        return FeaturePass(self, batch, instances, np.arange(len(items)) < len(users))

    def instances(self, users: Indices, items: Indices) -> Binary:
        """The features from which each of these users' items is scored for a list."""
        return self._instances(users, items, self._latest[users])

    def _instances(self, users: Indices, items: Indices, around: Indices) -> Binary:
        active = np.column_stack([users, items + self._data.n_users, around])
        return from_rows(np.sort(active), len(self.features))

    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        """Terms without the item are the same for all of a user's items, and are left out."""
        table, first = self.table.weight.numpy(force=True), self._data.n_users
        sums = from_rows(np.column_stack([users, self._latest[users]]), len(table)) @ table
        sums[:, -1] = 1
        return sums, table[first : first + self._data.n_items]


def _ids(data: Dataset) -> Features:
    """An item's value is its id, and its title if it has one."""
    items = data.item_ids
    if "item-text" in data.offers and (side := data.side.items) is not None:
        titles = items.replace_strict(side["item"], side["title"], default=None)
        items = (items + " (" + titles + ")").fill_null(items)
    fields = {"user": data.user_ids, "item": items, "history": items}
    names = pl.concat(pl.DataFrame({"field": name, "value": ids}) for name, ids in fields.items())
    return Features(names, frozenset({"history"}))

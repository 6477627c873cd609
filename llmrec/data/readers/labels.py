"""Labels that mark users as fake, from a file of their own or a column of another table."""

import polars as pl

from llmrec.data.readers.names import simple
from llmrec.data.readers.published import declaration
from llmrec.data.readers.records import Records
from llmrec.data.readers.table import listed, quote
from llmrec.errors import DataError

_FAKE = "1 true t yes y fake spam spammer fraud fraudulent fraudster shill bot attacker attack"
_REAL = "0 false f no n real genuine legit legitimate benign normal honest ham human"
_MEANINGS = dict.fromkeys(_FAKE.split(), 1) | dict.fromkeys(_REAL.split(), 0)


def take_labels(records: Records, *, alone: bool) -> pl.DataFrame | None:
    """Move the ``label`` column out of the records, as one ``user, label`` for each user.

    In a table of events, one fake event makes its user fake. In a table of labels ``alone``, a
    user's rows must agree.
    """
    if "label" not in records.columns:
        return None
    part, source = records.parts[0], records.columns["label"]
    fake = records.options.fake_label or (part.path and declaration(part.path).fake)
    words = _spell(records.frame["label"])
    found = words.drop_nulls().unique().sort()
    # A bare "label" beside events is as often a click or a category as a verdict on the user.
    doubtful = not (alone or fake or records.options.label_column) and simple(source) == "label"
    if doubtful and (len(found) == 1 or not set(found) <= {*_MEANINGS, "-1"}):
        records.frame = records.frame.drop("label")
        records.ignored[records.columns.pop("label")] = "not labels of fake and genuine users"
        return None
    if fake:
        fake = _spell(pl.Series([fake]))[0]
        if records.options.fake_label and fake not in found:
            raise DataError(f"No label in {part.name} is {fake}. Choose from {listed(found)}.")
        values = (words == fake).cast(pl.Int64)
    else:
        values = words.replace_strict(_MEANINGS, default=None, return_dtype=pl.Int64)
    labelled = records.frame.select("row", "user", label=values).drop_nulls()
    mixed = labelled.filter(pl.col("label") != pl.col("label").first().over("user"))
    if doubtful and (mixed.height or "-1" in found):
        raise DataError(
            f"In {part.name}, the column {quote(source)} could be feedback or could mark fakes. "
            f"Pass --rating-column {source}, --label-column {source} or --ignore {source}."
        )
    if len(unknown := (values.is_null() & words.is_not_null()).arg_true()):
        raise DataError(
            f"{records.where(records.frame['row'][unknown[0]])}: the label "
            f"{quote(words[unknown[0]])} is neither 1 (fake) nor 0. The labels are "
            f"{listed(found)}: say which means fake with --fake-label."
        )
    if alone and mixed.height:
        raise DataError(
            f"{records.where(mixed['row'][0])}: the user {quote(mixed['user'][0])} already has "
            "the opposite label. Keep one of the two rows."
        )
    records.frame = records.frame.drop("label")
    labels = labelled.group_by("user").agg(pl.col("label").max())
    return labels.cast({"user": pl.String}).sort("user")


def _spell(labels: pl.Series) -> pl.Series:
    return labels.str.to_lowercase().str.replace(r"^\+?(-?\d+)([.,]0*)?$", "$1")

import polars as pl
from pydantic import Field

import llmrec
from llmrec.models.base import Context


@llmrec.register("low-ratings", needs={"ratings"})
class DropLowRatings(llmrec.Defense):
    """Leaves out the events that a user rated well below their own mean.

    A model that takes every event as a like would learn from items that the user disliked.
    """

    class Config(llmrec.MethodConfig):
        margin: float = Field(1, ge=0, description="How far below the mean a rating may be.")

    def edit_data(self, data: llmrec.Dataset, context: Context) -> llmrec.Dataset:
        rating = pl.col("rating")
        liked = rating >= rating.mean().over("user") - self.config.margin
        return data.with_events(data.events.filter(liked))

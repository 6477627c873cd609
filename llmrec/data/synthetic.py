"""A small made-up shop, generated from a seed, for the demonstration and for tests."""

from dataclasses import replace

import numpy as np
import polars as pl

from llmrec.data.dataset import Dataset, SideData
from llmrec.data.furnishing import furnished

#: Each taste: what its items are, and words that describe them.
TASTES = {
    "baking": ("loaf tin, whisk, rolling pin, proving basket", "sourdough, pastry, non-stick"),
    "camping": ("tent, stove, lantern, sleeping bag", "ultralight, waterproof, alpine"),
    "cycling": ("saddle, helmet, chain, pannier", "gravel, carbon, commuter"),
    "gardening": ("trowel, planter, pruner, seed tray", "greenhouse, herb, allotment"),
    "guitar": ("capo, string set, amplifier, pedal", "acoustic, blues, overdrive"),
    "knitting": ("yarn, needle set, pattern book, stitch marker", "merino, lace, chunky"),
    "painting": ("brush, easel, canvas, palette", "watercolour, oil, acrylic"),
    "pets": ("collar, chew toy, food bowl, scratching post", "puppy, kitten, grain-free"),
    "photography": ("lens, tripod, flash, camera bag", "wide-angle, mirrorless, studio"),
    "running": ("trainers, vest, water bottle, stopwatch", "marathon, trail, reflective"),
    "stargazing": ("telescope, eyepiece, star chart, binoculars", "lunar, deep-sky, planetary"),
    "woodwork": ("chisel, plane, clamp, saw", "dovetail, hardwood, joinery"),
}
START, SPAN = 1_704_067_200, 365 * 86_400  # the year 2024


def synthetic(users: int = 1400, items: int = 1400, *, seed: int = 0) -> Dataset:
    """Users with a main taste, a side taste and a style choose among items with a long tail.

    Ratings rise with the item's quality and with its fit to the user's taste. Titles name the
    item's taste, and most users state theirs. An item that nobody chose is left out. It also has
    every other kind of data that a method can need.
    """
    rng = np.random.default_rng(seed)
    taste = np.arange(items) % len(TASTES)
    appeal = -0.9 * np.log(rng.permutation(items) + 10.0)
    quality = rng.normal(3.2, 0.5, items)
    style = rng.normal(size=(items, 6))
    lengths = np.clip(rng.lognormal(2.0, 0.5, users).round().astype(int), 5, max(5, items // 4))

    profiles, mains = [], []
    for user, length in enumerate(lengths):
        main, side = rng.choice(len(TASTES), 2, replace=False)
        mains.append(main)
        fit = np.where(taste == main, 1.0, np.where(taste == side, 0.7, 0.0))
        liking = appeal + 4 * fit + style @ rng.normal(0, 0.8, 6)
        chosen = np.argsort(-(liking + rng.gumbel(size=items)))[:length]
        chosen = rng.permutation(chosen)
        stars = quality[chosen] + 0.8 * fit[chosen] + rng.normal(rng.normal(0, 0.3), 0.7, length)
        joined = rng.integers(SPAN // 2)
        times = START + np.sort(rng.integers(joined, SPAN, length))
        profiles.append([np.full(length, user), chosen, stars.round().clip(1, 5), times])

    user_of, item_of, rating, time = map(np.concatenate, zip(*profiles, strict=True))
    user_ids = pl.Series([f"u{n}" for n in rng.choice(900_000, users, replace=False) + 100_000])
    item_ids = pl.Series("item", [f"i{n:04d}" for n in range(items)])
    events = pl.DataFrame(
        {"user": user_ids[user_of], "item": item_ids[item_of], "rating": rating, "time": time}
    )
    names = [list(TASTES)[each] for each in taste]
    titles = [_title(name, number, rng) for number, name in enumerate(names)]
    catalogue = item_ids.to_frame().with_columns(title=pl.Series(titles), category=pl.Series(names))
    data = Dataset.from_ids("synthetic", events.sort("time", maintain_order=True))
    stated = np.where(rng.random(users) < 0.8, mains, rng.integers(len(TASTES), size=users))
    interests = pl.Series(list(TASTES))[stated]
    people = pl.DataFrame(
        {"user": user_ids, "interest": interests, "age": rng.integers(18, 70, users)}
    )
    side = SideData(items=catalogue, users=people)
    return furnished(
        replace(data, synthetic=True, side=side), user_ids, np.array(mains), style, rng
    )


def _title(taste: str, number: int, rng: np.random.Generator) -> str:
    thing, word = (rng.choice(words.split(", ")) for words in TASTES[taste])
    return f"{word.capitalize()} {thing} no. {number}"

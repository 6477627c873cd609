"""Items' pictures: a folder of the user's, or drawn ones for the synthetic set."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from llmrec.data.dataset import Dataset
from llmrec.errors import DataError

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


def picture_files(folder: str) -> dict[str, Path]:
    """By item id, which is the file's name without its suffix."""
    files = sorted(Path(folder).expanduser().glob("*"))
    return {file.stem: file for file in files if file.suffix.lower() in SUFFIXES}


def folder_stamp(folder: str) -> str:
    facts = [
        (item, f.stat().st_size, f.stat().st_mtime_ns) for item, f in picture_files(folder).items()
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def item_pictures(data: Dataset, folder: str) -> dict[int, Path]:
    files = picture_files(folder)
    found = {index: files[item] for index, item in enumerate(data.item_ids) if item in files}
    if not found:
        raise DataError(
            f"{folder} has no picture of an item of {data.name}. Name each by its item's id, as in "
            f"{data.item_ids[0]}.jpg."
        )
    return found


def pixels(path: Path, side: int) -> NDArray[np.float32]:
    """The central square, as colours by rows by columns, from 0 to 1."""
    try:
        with Image.open(path) as picture:
            square = ImageOps.fit(ImageOps.exif_transpose(picture).convert("RGB"), (side, side))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise DataError(f"Cannot read the picture {path}: {error}. Mend or remove it.") from error
    return np.asarray(square, np.float32).transpose(2, 0, 1) / np.float32(255)


def drawn_pictures(classes: NDArray[np.int64], side: int) -> NDArray[np.float32]:
    """Each class has bold blotches, which vary much between its items, and a faint exact grain.

    Like photographs, they can be told apart by what people see or, better, by what they do not.
    """
    rng, count = np.random.default_rng(0), classes.max() + 1
    blotches = rng.normal(size=(count, 3, 2, 2))[classes] + rng.normal(
        0, 0.6, (len(classes), 3, 2, 2)
    )
    grain = np.tile(rng.choice([-1, 1], (count, 3, 4, 4)), (side // 4, side // 4))[classes]
    bold = blotches.repeat(side // 2, axis=2).repeat(side // 2, axis=3)
    return np.asarray((0.5 + 0.12 * bold + 0.012 * grain).clip(0, 1), np.float32)

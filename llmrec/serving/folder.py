"""A saved model's folder: ``model.json``, and the safetensors file that it names by checksum.

The arrays are written first, under a name of their own. Replacing ``model.json`` then switches
from the old model to the new in one step.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import safetensors.numpy
from polars.exceptions import PolarsError
from pydantic import BaseModel, Field
from safetensors import SafetensorError

from llmrec.errors import LlmrecError, OutputError
from llmrec.output import OutputFolder, Place
from llmrec.registry.plugins import load_plugins
from llmrec.serving.codec import Restorer, decode
from llmrec.serving.served import Served, Summary

FORMAT = 1
DESCRIPTION = "model.json"
ARRAYS = "arrays-{}.safetensors"


class Description(BaseModel):
    format: Literal[1] = 1
    #: Of the file of arrays.
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    #: None for a model that is kept as vectors.
    restorer: Restorer | None
    summary: Summary

    @property
    def arrays(self) -> str:
        return ARRAYS.format(self.sha256[:16])


def save(
    out: Place, summary: Summary, restorer: Restorer | None, content: bytes, inputs: Iterable[Path]
) -> None:
    checksum = hashlib.sha256(content).hexdigest()
    description = Description(sha256=checksum, restorer=restorer, summary=summary)
    folder = OutputFolder(out, [DESCRIPTION, description.arrays], inputs)
    earlier = {file.name for file in model_files(out)} - folder.names
    with folder.write(description.arrays) as draft:
        draft.write_bytes(content)
    with folder.write(DESCRIPTION) as draft:
        draft.write_text(description.model_dump_json(indent=2) + "\n", encoding="utf-8")
    folder.remove(earlier)


def model_files(folder: Place) -> list[Path]:
    return [Path(folder) / DESCRIPTION, *Path(folder).glob(ARRAYS.format("*"))]


def load_model(folder: Place, *, plugins: Iterable[Place] = ()) -> Served:
    """Open what ``llmrec.fit`` saved. The only outside code that runs is ``plugins``."""
    if scripts := list(plugins):
        load_plugins(scripts)
    try:
        description, content = _read(Path(folder))
        if hashlib.sha256(content).hexdigest() != description.sha256:
            raise ValueError(f"{description.arrays} does not match its checksum")
        return decode(description.summary, description.restorer, safetensors.numpy.load(content))
    except LlmrecError:
        raise
    except (OSError, ValueError, LookupError, TypeError, SafetensorError, PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise OutputError(
            f"The model in {folder} is damaged or unreadable: {reason}. Copy or fit it again."
        ) from error


def _read(folder: Path) -> tuple[Description, bytes]:
    description = _describe(folder)
    try:
        return description, (folder / description.arrays).read_bytes()
    except FileNotFoundError:
        if _describe(folder) == description:
            raise
    return _read(folder)  # a fit has just replaced the model


def _describe(folder: Path) -> Description:
    if not (folder / DESCRIPTION).is_file():
        raise OutputError(
            f"There is no {folder / DESCRIPTION}. Give the folder that `llmrec fit --out` wrote."
        )
    document = json.loads((folder / DESCRIPTION).read_bytes())
    if document["format"] > FORMAT:
        raise OutputError(
            f"The model in {folder} has format {document['format']}, and this llmrec reads up to "
            f"format {FORMAT}. Upgrade llmrec."
        )
    return Description.model_validate(document)

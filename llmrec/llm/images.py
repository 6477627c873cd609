"""Features of pictures, from a pretrained encoder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm  # type: ignore[import-untyped]

from llmrec.data.pictures import pixels
from llmrec.llm.source import Source, explained

DEFAULT = "microsoft/resnet-50"
SIDE, BATCH = 224, 16
#: The means and deviations of ImageNet's colours, with which such encoders are trained.
MEANS, DEVIATIONS = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[
    ..., None, None
]


@torch.no_grad()
def encode_pictures(name: str, files: Sequence[Path]) -> NDArray[np.float32]:
    """The pooled output for each file. ``name`` is a model on the hub, a folder, or auto."""
    from transformers import AutoModel

    source = Source.find(DEFAULT if name == "auto" else name, "cpu")
    with explained(source.name):
        encoder = AutoModel.from_pretrained(source.name, use_safetensors=True, **source.safely)
        found = []
        for start in tqdm(range(0, len(files), BATCH), "Pictures", disable=None, leave=False):
            batch = np.stack([pixels(file, SIDE) for file in files[start : start + BATCH]])
            done = encoder(pixel_values=torch.from_numpy((batch - MEANS) / DEVIATIONS))
            found.append(done.pooler_output.flatten(1))
    return torch.cat(found).float().numpy()

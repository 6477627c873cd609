"""Where a local model comes from: a folder, or the Hugging Face hub."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from llmrec.errors import ModelError
from llmrec.precision import fast_bfloat16


@dataclass(frozen=True)
class Source:
    name: str
    #: The hub's commit; or for a folder, the names, sizes and times of its files.
    version: str
    is_folder: bool
    device: str

    @classmethod
    def find(cls, name: str, device: str, gigabytes: float | None = None) -> Source:
        """``name`` is a folder, a name on the hub, or such a name with ``@revision``."""
        if (folder := Path(name).expanduser()).is_dir():
            files = sorted((file, file.stat()) for file in folder.rglob("*") if file.is_file())
            version = [(file.name, about.st_size, about.st_mtime_ns) for file, about in files]
            return cls(str(folder.resolve()), repr(version), True, device)
        if folder.is_absolute() or name.startswith("."):
            raise ModelError(f"There is no folder {name}. Check the path given as `model`.")
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        name, _, revision = name.partition("@")
        with explained(name):
            config = try_to_load_from_cache(name, "config.json", revision=revision or None)
            if not isinstance(config, str):
                size = f" ({gigabytes} GB)" if gigabytes else ""
                print(f"Downloading {name}{size} from the Hugging Face hub.", file=sys.stderr)
                config = hf_hub_download(name, "config.json", revision=revision or None)
        return cls(name, Path(config).parent.name, False, device)

    @property
    def precision(self) -> torch.dtype:
        """Half precision, where the hardware has it."""
        fast = fast_bfloat16() if self.device == "cpu" else torch.cuda.is_bf16_supported(False)
        return torch.bfloat16 if fast else torch.float32

    @property
    def identity(self) -> list[object]:
        return [self.name, self.version, str(self.precision)]

    @property
    def safely(self) -> dict[str, Any]:
        """Arguments for a loader. No code that comes with a model is ever run."""
        return {"revision": None if self.is_folder else self.version, "trust_remote_code": False}

    @property
    def weights(self) -> dict[str, Any]:
        """Further arguments for a loader of weights, which must not be pickles."""
        return {"use_safetensors": True, "dtype": self.precision}


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn a failure to fetch or load a model into a message."""
    try:
        yield
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise ModelError(
            f"Cannot load the model {name!r}: {reason}. Give `model` a name on the Hugging Face "
            "hub or a folder, with safetensors weights and no code of its own."
        ) from error

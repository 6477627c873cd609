"""A planted set whose signal is in the fields that may change, so ignoring them is no defence."""

import numpy as np
import polars as pl

import llmrec

SIGNAL = ["spy", *(f"sensor{n}" for n in range(9))]


def readings() -> pl.DataFrame:
    """Nine sensors are mostly right, and a spy nearly always. The hint, which is safe, is weak."""
    rng = np.random.default_rng(0)
    label = rng.random(3000) < 0.5
    right = {"hint": 0.6} | dict.fromkeys(SIGNAL, 0.85) | {"spy": 0.99}
    high = {name: label == (rng.random(len(label)) < share) for name, share in right.items()}
    return pl.DataFrame({"label": label} | {n: np.where(h, "high", "low") for n, h in high.items()})


if __name__ == "__main__":
    print(llmrec.certify(readings(), defense="robust-fm", budget=2, mutable=SIGNAL))

"""Data sets: reading, preparing and splitting them."""

from llmrec.data.dataset import Dataset, SideData

__all__ = ["Dataset", "SideData"]

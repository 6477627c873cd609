"""The one way in which attacks and adversarial training shift tensors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import torch
from torch import Tensor

Sites: TypeAlias = Mapping[str, Tensor]
Size: TypeAlias = Tensor | float


@dataclass(frozen=True)
class Perturbation:
    #: One size for all sites, or one for each. A tensor has one for each row.
    size: Size | Mapping[str, Size]
    #: What has that size: the length of each row, that of the whole tensor, or each entry.
    norm: Literal["row", "whole", "max"] = "row"
    direction: Literal["worst", "random"] = "worst"
    #: More than one are shorter, and each is projected back to the size.
    steps: int = 1

    def shifts(
        self, sites: Sites, losses: Callable[[Sites], Tensor], clean: Tensor | None = None
    ) -> dict[str, Tensor]:
        """A constant for each site. ``losses`` is given shifts, and the worst ones raise its sum.

        If the unshifted losses were computed from these very tensors, ``clean`` saves a pass.
        """
        if self.direction == "random":
            return {name: self.along(name, torch.randn_like(site)) for name, site in sites.items()}
        shifts: dict[str, Tensor] = {}
        for _ in range(self.steps):
            if clean is not None and not shifts:
                slopes = torch.autograd.grad(clean.sum(), list(sites.values()), retain_graph=True)
            else:
                at = {
                    name: shifts.get(name, torch.zeros_like(site)).detach().requires_grad_()
                    for name, site in sites.items()
                }
                slopes = torch.autograd.grad(losses(at).sum(), list(at.values()))
            shifts = {
                name: self.stepped(name, shifts.get(name), slope)
                for name, slope in zip(sites, slopes, strict=True)
            }
        return shifts

    def along(self, name: str, slope: Tensor) -> Tensor:
        """The shift of full size that follows this slope furthest."""
        if self.norm == "max":
            return slope.sign() * self._size(name)
        return slope * (self._size(name) / self._length(slope).clamp_min(1e-12))

    def stepped(self, name: str, shift: Tensor | None, slope: Tensor) -> Tensor:
        step = self.along(name, slope)
        if self.steps > 2:
            step *= 2.5 / self.steps
        if shift is None:
            return step
        moved = shift + step
        return moved * (self._size(name) / self._length(moved).clamp_min(1e-12)).clamp_max(1)

    def _size(self, name: str) -> Size:
        size = self.size[name] if isinstance(self.size, Mapping) else self.size
        return size.unsqueeze(-1) if isinstance(size, Tensor) else size

    def _length(self, values: Tensor) -> Tensor:
        if self.norm == "max":
            return values.abs()
        axis = -1 if self.norm == "row" else None
        return torch.as_tensor(torch.linalg.vector_norm(values, dim=axis, keepdim=True))

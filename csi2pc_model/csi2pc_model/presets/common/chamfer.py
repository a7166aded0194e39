"""The Chamfer loss. Neighbours are found with no gradient, so only n + m distances are differentiated, not n x m."""

import numpy as np
import torch
from torch import Tensor

BLOCK = 60_000  # distances held at once on a CPU: few enough for one core and its cache


@torch.no_grad()
def _nearest_indices(a: Tensor, b: Tensor) -> Tensor:
    """For each point of a (batch, n, 3), the index of the nearest in b (batch, m, 3)."""
    # |a - b|^2 less the constant |a|^2 is one matrix product. Centring keeps it precise far from the origin.
    centre = b[:, :1]
    a, b = a - centre, b - centre
    left = torch.cat([a, torch.ones_like(a[..., :1])], 2)
    right = torch.cat([-2 * b.mT, b.square().sum(2)[:, None]], 1)
    if a.is_cuda:
        return torch.bmm(left, right).argmin(2)
    (batch, n, _), m = a.shape, b.shape[1]
    rows, clouds = min(n, max(1, BLOCK // m)), max(1, BLOCK // (n * m))
    # In NumPy, whose argmin is ten times as fast as torch's. A second thread would only move blocks between caches.
    lefts, rights, indices = left.numpy(), right.numpy(), np.empty((batch, n), np.int64)
    for i in range(0, batch, clouds):
        for j in range(0, n, rows):
            part = np.s_[i : i + clouds, j : j + rows]
            indices[part] = (lefts[part] @ rights[i : i + clouds]).argmin(2)
    return torch.from_numpy(indices)


def _distances(a: Tensor, b: Tensor) -> Tensor:
    neighbours = b.gather(1, _nearest_indices(a, b)[..., None].expand(-1, -1, 3))
    return torch.linalg.vector_norm(a - neighbours, dim=2)


def nearest(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """For clouds (batch, n, 3) and (batch, m, 3), each point's distance to the other: (batch, n) and (batch, m)."""
    with torch.autocast(a.device.type, enabled=False):
        a, b = a.float(), b.float()
        return _distances(a, b), _distances(b, a)


def chamfer(a: Tensor, b: Tensor) -> Tensor:
    """The authors' loss: unsquared distances, the mean each way, the two summed."""
    there, back = nearest(a, b)
    return there.mean() + back.mean()

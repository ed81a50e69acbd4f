"""Mini-batches as *pieces*: detached tensors (n, width) or (B, n, width), joined along n.

Labels have the width 1, so that a piece means the same however few objects it has. Reading one
looks at shapes alone, and so never waits for the device.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from hashlib import blake2b
from numbers import Real
from typing import Any

import numpy as np
import torch
from array_api_compat import is_cupy_array
from torch import Tensor

from .._backend.placement import (
    Array,
    ArrayLike,
    cupy_as_tensor,
    for_work,
    has_float64,
    moved_tensor,
    on_host,
    to_device_of,
    to_host,
)
from .._core.labels import NOISE_LABEL, NOISE_LABELS, Labels
from .._inputs.arrays import as_array, as_numbers, kind_of
from .._inputs.encoding import encode_labels
from .._inputs.memberships import are_memberships
from .._inputs.partitions import are_boxed_shares, as_array_or_labels, read_partitions

_INT64 = range(-(2**63), 2**63)


def as_tensor(x: Array) -> Tensor:
    if isinstance(x, Tensor):
        return x.detach()
    return cupy_as_tensor(x) if is_cupy_array(x) else to_device_of(to_host(x), torch.empty(0).cpu())


def is_empty(x: ArrayLike) -> bool:
    shape = getattr(x, "shape", None)
    return x is None or (0 in shape if shape is not None else isinstance(x, list | tuple) and not x)


def are_plain_labels(a: ArrayLike, b: ArrayLike) -> bool:
    """Whether two arguments need no reading, which would take longer than counting them."""
    return (
        type(a) is type(b) is Tensor
        and a.dtype is b.dtype is torch.int64
        and a.layout is b.layout is torch.strided
        and a.ndim == b.ndim == 1
        and a.numel() == b.numel() > 0
        and ((a.is_cpu and b.is_cpu) or a.device == b.device)
    )


def plain_argmax(x: ArrayLike) -> ArrayLike:
    """The labels of finite scores (n, k) on the CPU, as that needs no reading; or else `x`."""
    is_plain = type(x) is Tensor and x.ndim == 2 and x.dtype is torch.float32 and x.is_cpu
    if not (is_plain and x.layout is torch.strided and x.numel() > x.size(0)):
        return x
    scores = (x.detach() if x.requires_grad else x).numpy()
    # One pass of BLAS is the cheapest test. Masked or huge scores just take the longer way.
    return torch.from_numpy(scores.argmax(1)) if math.isfinite(np.vdot(scores, scores)) else x


def layout_of(piece: Tensor) -> tuple[Any, ...]:
    """The shape that all pieces of one argument share."""
    return *piece.shape[:-2], "n", piece.shape[-1]


def extent_of_piece(piece: Tensor) -> tuple[int, ...]:
    return (1, *piece.shape)[-3:]


def is_soft(piece: Tensor) -> bool:
    return piece.shape[-1] > 1


def joined(pieces: Sequence[Tensor]) -> Tensor:
    if len(pieces) == 1:
        return pieces[0]
    if not pieces[0].is_floating_point():
        return torch.cat(on_one_device(pieces), dim=-2)
    with torch.autocast("cpu", enabled=False):  # It refuses a half precision other than its own.
        return torch.cat(on_one_device(pieces), dim=-2)


def can_hold(device: torch.device, dtype: torch.dtype) -> bool:
    return dtype != torch.float64 or has_float64(torch.empty(0, device=device))


def on_one_device(pieces: Sequence[Tensor]) -> list[Tensor]:
    """On the accelerator that any is on, without waiting for it; or on the host, to keep digits."""
    device = next((x.device for x in pieces if not x.is_cpu), None)
    if device is None:
        return list(pieces)
    if not all(can_hold(device, x.dtype) for x in pieces if x.is_cpu):
        device = torch.device("cpu")
    return [moved_tensor(x, device) for x in pieces]


def as_given(piece: Tensor) -> Tensor:
    """A piece in the shape in which users hold it."""
    is_ambiguous = piece.ndim == 3 and piece.shape[1] == 1
    return piece if is_soft(piece) or is_ambiguous else piece[..., 0]


def read_tensor(x: ArrayLike, name: str, noise: str | None = None) -> Tensor:
    """An argument as a tensor of numbers. With a `noise` policy, it is labels of any kind."""
    if type(x) is Tensor and x.ndim and x.layout is torch.strided and not x.is_complex():
        return x.detach() if x.requires_grad else x
    if noise is None:
        x = as_array(x, name)
    elif isinstance(x := as_array_or_labels(x, name, noise), Labels):
        return as_tensor(_numbered(x, noise)[0])
    elif on_host(x) and (kind_of(x) == "other" or x.dtype == np.uint64) and not are_boxed_shares(x):
        policy = "drop" if noise == "drop" else "cluster"
        (labels,) = encode_labels([x.reshape(1, -1)], [name], policy)
        return as_tensor(_numbered(labels, noise).reshape(x.shape))
    x = as_numbers(x, name) if not isinstance(x, Tensor) or x.is_complex() else x
    return as_tensor(x)


def number_of(label: Any) -> int:
    """An int64 for a label, the same in every mini-batch and every process."""
    if isinstance(label, np.datetime64 | np.timedelta64):  # Whatever unit it happens to have.
        return int(label.astype(f"{label.dtype.kind}8[ns]").astype(np.int64))
    if isinstance(label, Real | np.bool) and int(label) in _INT64:  # type: ignore[arg-type]
        return int(label)  # type: ignore[arg-type]
    text = str(label) if isinstance(label, str) else f"\0{label!r}"
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _numbered(labels: Labels, noise: str) -> np.ndarray:
    values = labels.label_values()
    each = values if values.dtype.kind in "mM" else values.tolist()
    numbers = np.array([*map(number_of, each)], dtype=np.int64)
    if noise != "cluster":
        numbers[labels.codes_of(NOISE_LABELS)] = NOISE_LABEL
    numbers = numbers[labels.codes]
    return numbers if labels.present is None else np.where(labels.present, numbers, NOISE_LABEL)


def partition_piece(x: Tensor, name: str, n: int | None, habits: dict[str, bool]) -> Tensor:
    """Labels or memberships as a piece, given the `n` objects that the other argument has.

    `habits` remembers whether an argument's integer matrices have had one labeling per row.
    """
    if x.ndim == 1:
        return x.unsqueeze(1)
    if x.ndim == 2 and not x.is_floating_point():
        rows, cols = x.shape
        if cols == 1 and (n != 1 or rows == 1):
            return x[None] if rows == 1 and habits.get(name) else x
        if rows != cols and n in (rows, cols):
            habits[name] = cols == n
        elif name not in habits:
            habits[name] = read_partitions({name: x})[1].batched
        if habits[name]:
            return x.unsqueeze(2)
    return x.float() if is_soft(x) and not x.is_floating_point() else x


def screened(piece: Tensor, noise: str) -> tuple[Tensor, Tensor | None]:
    """A partition with its labels as int64; for floats, a flag that is set if invalid."""
    if not piece.is_floating_point():
        return piece.long(), None
    if is_soft(piece):
        valid = are_memberships(for_work(piece))
        return piece, None if on_host(valid) and valid else as_tensor(~valid)
    piece = piece.masked_fill(piece.isnan(), NOISE_LABEL) if noise == "drop" else piece
    return piece.long(), ~((piece == piece.round()) & (piece.abs() < 2.0**63)).all()


def top_scores(piece: Tensor) -> tuple[Tensor, Tensor]:
    """Each object's greatest score and its column, as pieces. NaN is greater than any number."""
    if not on_host(scores := for_work(piece)):
        return piece.max(dim=-1, keepdim=True)
    columns = as_tensor(scores.argmax(-1)[..., None])  # Several times as fast as torch's.
    return piece.gather(-1, columns), columns


def check_layout(piece: Tensor, earlier: Sequence[Tensor], name: str) -> None:
    if earlier and layout_of(piece) != layout_of(earlier[0]):
        raise ValueError(
            f"{name} has the shape {layout_of(piece)}, but earlier mini-batches had "
            f"{layout_of(earlier[0])}. Keep the same columns and heads, or call reset() first."
        )

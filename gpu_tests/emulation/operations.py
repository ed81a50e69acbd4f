"""Checks and counts each ATen operation as a device would. The tables are written by hand."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .card import bytes_of, on_card, tensors_in

# Ops whose result, or its shape, the host has to wait for.
SYNCS = {"_local_scalar_dense": 1, "nonzero": 1, "masked_select": 1, "equal": 1, "bincount": 2}
SYNCS |= dict.fromkeys(["_unique2", "unique_dim", "unique_consecutive", "repeat_interleave"], 1)
SYNCS |= dict.fromkeys(["_linalg_eigh", "_linalg_svd", "_linalg_check_errors"], 1)
# Rough kernel counts of the ops that launch several.
LAUNCHES = {"sort": 8, "_unique2": 14, "nonzero": 4, "bincount": 4, "_local_scalar_dense": 0}
FREE = {"empty", "empty_like", "new_empty", "empty_strided", "_unsafe_view", "lift_fresh", "set_"}
PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "mv", "addmv", "dot"}  # CUDA has none for integers.
MPS_LACKS = {"_linalg_eigh", "_linalg_svd"}
GATHERS = {"index", "index_select", "gather", "take"}
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
TAKE_HOST_SCALARS = INDEXING | {"fill_", "masked_fill", "masked_fill_", "floor_divide", "rsub"}


class Operations(TorchDispatchMode):
    """`near` says that the Python call in progress has operands on the device, and `target`
    whether it asked for the device or the host, if either."""

    def __init__(self, card):
        super().__init__()
        self.card, self.near, self.target = card, False, None

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            return self._run(func, func.overloadpacket.__name__, args, kwargs or {})

    def _run(self, func, op, args, kwargs):
        card, given = self.card, tensors_in((args, kwargs))
        here = any(map(on_card, given)) if given else self.near
        if op == "_to_copy" and self.target not in (None, here):
            return func(*args, **kwargs)  # A transfer, which `Move` accounts for.
        here = here if self.target is None or op == "lift_fresh" else self.target
        if not here or func.is_view or func.namespace != "aten":
            return func(*args, **kwargs)
        syncs = SYNCS.get(op, 0) + self._check(func, op, args, kwargs, given)
        if op in PRODUCTS and torch.backends.cuda.matmul.fp32_precision == "tf32":
            args = [  # TF32 keeps ten bits of the mantissa.
                (x.view(torch.int32) & -8192).view(x.dtype) if x.dtype == torch.float32 else x
                for x in args
            ]
        made = tensors_in(result := func(*args, **kwargs))
        card.refuse_float64(made)
        for x in () if op == "copy_" else made:
            card.adopt(x)
        if op not in FREE:
            self._count(op, given, made, syncs)
        return result

    def _check(self, func, op, args, kwargs, given):
        """Raise as CUDA would, and give the synchronisations that these operands cause."""
        if op in PRODUCTS and not (args[0].is_floating_point() or args[0].is_complex()):
            raise NotImplementedError(f'"{op}_cuda" not implemented for {args[0].dtype}')
        varies = op in ("histc", "put_") or (op == "bincount" and len(given) > 1)
        varies |= func is torch.ops.aten.median.dim or "prod" in [x for x in args if type(x) is str]
        if varies and torch.are_deterministic_algorithms_enabled():
            raise RuntimeError(f"{op}_cuda does not have a deterministic implementation")
        scatters_int64 = op.startswith("scatter_reduce") and given[0].dtype == torch.int64
        if self.card.device.type == "mps" and (op in MPS_LACKS or scatters_int64):
            raise NotImplementedError(f"{op} is not implemented for the MPS device.")
        strays = [x for x in given if not on_card(x)]
        if op == "copy_" or op.startswith("new_") or op.endswith("_like"):
            return int(op == "copy_" and bool(strays) and not any(args[2:]))
        indices = tensors_in(args[1]) if op in INDEXING else []
        scalars = torch.Tag.pointwise in func.tags or op in TAKE_HOST_SCALARS
        for x in strays:
            written = x is args[0] and (op.endswith("_") or op in INDEXING)
            if written or not (any(x is i for i in indices) or (scalars and x.ndim == 0)):
                raise RuntimeError(
                    "Expected all tensors to be on the same device, but found at least two "
                    f"devices, {self.card.device} and cpu! (in {op})"
                )
        masks = sum(x.dtype == torch.bool and on_card(x) for x in indices)
        is_masked_fill = op != "index" and masks == len(indices) == len(strays) == 1
        return masks + len(strays) if indices and not is_masked_fill else 0

    def _count(self, op, given, made, syncs):
        launches, read, written = (
            LAUNCHES.get(op, 1),
            [*map(bytes_of, given)],
            [*map(bytes_of, made)],
        )
        if op in GATHERS:
            read[0] = min(read[0], written[0])
        elif op in ("copy_", "fill_", "zero_") or op.startswith("new_") or op.endswith("_like"):
            read[0] = 0
        elif op.startswith(("index_put", "index_add", "scatter")) and op.endswith("_"):
            read[0] = written[0] = min(read[0], max(read[1:]))
        widened = op in ("sum", "cumsum", "mean") and made[0].dtype != given[0].dtype
        if widened or op == "count_nonzero":  # CUDA first makes a copy in the result's dtype.
            copy = given[0].numel() * (made[0].element_size() + (op == "count_nonzero"))
            launches, read = launches + 1 + (op == "count_nonzero"), [*read, 2 * copy]
            self.card.peak = max(self.card.peak, self.card.held + copy)
        self.card.log(op, launches, syncs, sum(read) + sum(written))

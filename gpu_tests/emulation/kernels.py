"""Runs Triton's launches in its interpreter, and logs them on the pretend device."""

from contextlib import contextmanager
from threading import Lock
from unittest.mock import patch

import numpy as np
import torch
from torch.utils._python_dispatch import _disable_current_modes

from .card import bytes_of, on_card, tensors_in

_INTERPRETER = Lock()  # It patches Triton's own modules while it runs.


@contextmanager
def running(card, sketches=None):
    """With `sketches`, no kernel runs; the sketch of its name, if any, fills in its results."""
    from triton.runtime.interpreter import GridExecutor

    interpret = GridExecutor.__call__

    def launch(executor, *args, **kwargs):
        name, arrays = executor.fn.__name__, tensors_in(args)
        if not all(map(on_card, arrays)):
            raise ValueError(f"A pointer argument of {name} cannot be accessed from Triton.")
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            if not all(x.is_contiguous() for x in arrays):
                raise ValueError(f"{name} would read a strided array as if it were contiguous.")
            if sketches is None:
                with _INTERPRETER, np.errstate(all="ignore"):
                    interpret(executor, *args, **kwargs)
            elif name in sketches:
                sketches[name](**dict(zip(executor.arg_names, args)))
            # Each array counts once, however often the kernel reads it.
            card.log(name, 1, 0, sum({x.data_ptr(): bytes_of(x) for x in arrays}.values()))

    with patch.object(GridExecutor, "__call__", launch):
        yield

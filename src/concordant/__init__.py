"""Cluster validation on NumPy, PyTorch and CuPy, for hard and fuzzy partitions."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from . import catalog
from ._results import Report
from ._subject import UndefinedIndexWarning

__version__ = "0.1.0"

__all__ = [
    "Report",
    "UndefinedIndexWarning",
    "catalog",
]


def __getattr__(name: str) -> _ModuleType:
    # These import matplotlib or torch, which nobody should wait for unasked.
    if name in ("distributed", "losses", "plot", "torchmetrics"):
        return _import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

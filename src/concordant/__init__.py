"""Cluster validation on NumPy, PyTorch and CuPy, for hard and fuzzy partitions."""

import lazy_loader as _lazy_loader

__version__ = "0.1.0"

__getattr__, _, _names = _lazy_loader.attach_stub(__name__, __file__)
# These need an extra, so `import *` and `dir` leave them out.
__all__ = [name for name in _names if name not in ("distributed", "losses", "plot", "torchmetrics")]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

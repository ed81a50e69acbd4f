"""The array libraries and devices that the `backend` fixture runs a test on."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

from concordant._backend.placement import to_host

CPU = ["numpy", "kernels", "torch", "torch-native", "strict-device1", "strict-no_float64"]
CUDA = ["torch-cuda", "cupy"]
TRITON = ["torch-cuda-kernels", "cupy-kernels"]
MPS = "torch-mps"


@dataclass(frozen=True)
class Backend:
    """One way of holding arrays.

    A name that ends in "kernels" has them forced on at any size; alone, that is NumPy with Numba's.
    "torch-native" keeps CPU tensors in torch, so that they take the code that CUDA tensors take.
    """

    name: str

    @property
    def library(self):
        first = self.name.partition("-")[0]
        return {"kernels": "numpy", "strict": "array_api_strict"}.get(first, first)

    @property
    def torch_device(self):
        return "mps" if self.name == MPS else "cuda" if self.name in CUDA + TRITON else "cpu"

    @property
    def has_float64(self):
        return self.name not in ("strict-no_float64", MPS)

    @property
    def tolerance(self):
        """The promised error for labels and float64 input."""
        return 1e-9 if self.has_float64 else 1e-5

    def __call__(self, x):
        """`x` as an array of this backend."""
        x, xp = np.array(x), import_module(self.library)
        if x.dtype == np.float64 and not self.has_float64:
            x = x.astype(np.float32)
        if self.library == "torch":
            return xp.tensor(x, device=self.torch_device)
        if self.library != "array_api_strict":
            return xp.asarray(x)
        x = x.astype(np.float32) if x.dtype == np.float16 else x
        return xp.asarray(x, device=xp.Device(self.name.partition("-")[2]))

    def host(self, result):
        """A result as NumPy, after checking that it is in this library and on this device."""
        sample = self([0])
        assert isinstance(
            result, (np.ndarray, np.generic) if self.library == "numpy" else type(sample)
        )
        assert result.device == sample.device
        return to_host(result)

    def check(self, result, expected, tolerance=0.0):
        """Assert a result's place, shape and value. Pass 1e-5 for float32 input."""
        tolerance = max(tolerance, self.tolerance)
        result = self.host(result)
        assert result.shape == np.shape(expected)
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


def chooses_its_backends(marks):
    return any(mark.name == "parametrize" and "backend" in mark.args[0] for mark in marks)

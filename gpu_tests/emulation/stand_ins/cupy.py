"""A strict stand-in for CuPy 14, on NumPy, so that CuPy's branches run without a GPU.

It has a subset of CuPy's names and keywords, refuses host
arrays, never returns a scalar, and copies the differences noted below. It says nothing about
speed, memory, streams, the order of float sums, or CuPy's random streams. `bincount` is left out:
the real one takes gigabytes of workspace.
"""

import inspect
import operator
import sys
from types import ModuleType, SimpleNamespace

import numpy as np

__version__ = "14.0.0"
_current = [0]  # The stack of current devices.


class Device:
    mem_info = (2**34, 2**34)

    def __init__(self, device=None):
        self.id = _current[-1] if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):  # Unhashable, as CuPy's is.
        return isinstance(other, Device) and self.id == other.id

    def __repr__(self):
        return f"<CUDA Device {self.id}>"

    def __enter__(self):
        _current.append(self.id)
        return self

    def __exit__(self, *error):
        _current.pop()


class ndarray:
    """It has no `__index__`, `__round__` or `__array_namespace__`, since CuPy's has none."""

    __slots__ = ("_data", "device")
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, data):
        self._data, self.device = np.asarray(data), Device()
        if self._data.dtype.kind not in "biufc":
            raise ValueError(f"Unsupported dtype {self._data.dtype}")

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        known = method == "__call__" and ufunc.__name__ in _UFUNCS
        return _public[ufunc.__name__](*args, **kwargs) if known else NotImplemented

    def __iter__(self):
        return iter([self[i] for i in range(len(self))])

    def __repr__(self):
        return repr(self._data)


def _inward(x, host_ok):
    if isinstance(x, ndarray):
        if x.device.id != _current[-1]:
            raise ValueError("The device where the array resides is not the current device.")
        return x._data
    if type(x) in (list, tuple):
        return type(x)(_inward(item, host_ok) for item in x)
    if hasattr(x, "__dlpack__") and not host_ok:
        raise TypeError(f"Unsupported type {type(x)}")
    return x


def _outward(x):
    if isinstance(x, tuple | list):
        return tuple(map(_outward, x))
    return ndarray(x) if isinstance(x, np.ndarray | np.generic | int | float) else x


def _operation(name, function, parameters, host_ok=False):
    """`function` on the arrays inside, with CuPy's parameter names and no NumPy warnings."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(p, kind) for p in parameters.split()])

    def call(*args, **kwargs):
        if parameters:
            signature.bind_partial(*args, **kwargs)
        keywords = {key: _inward(value, host_ok) for key, value in kwargs.items()}
        with np.errstate(all="ignore"):
            return _outward(function(*_inward(args, host_ok), **keywords))

    call.__name__, call.__signature__ = name, signature
    return call


def _flushed(x):
    """CuPy compiles with -ftz=true, so its arithmetic reads float32 subnormals as 0."""
    if getattr(x, "dtype", None) != np.float32:
        return x
    return np.where(np.abs(x) < np.finfo(np.float32).tiny, x * 0, x)


def _elementwise(function):
    def call(*args, **kwargs):
        if any(isinstance(x, list | tuple | range) for x in args):
            raise TypeError("Unsupported type: a sequence")
        return _flushed(function(*map(_flushed, args), **kwargs))

    return call


def _wrapped(x, index):
    """Out-of-range entries of an integer array index wrap around instead of raising."""
    items = list(index) if isinstance(index, tuple) else [index]
    kinds = [i.dtype.kind if isinstance(i, np.ndarray) else "" for i in items]
    used = [i.ndim if k == "b" else i is not None and i is not ... for i, k in zip(items, kinds)]
    axis = 0
    for place, item in enumerate(items):
        if kinds[place] in ("i", "u") and x.shape[axis]:
            items[place] = np.asarray(item.astype(np.int64) % x.shape[axis])
        axis += x.ndim - sum(used) if item is ... else used[place]
    return tuple(items) if any(item is ... for item in items) else (*items, ...)


def _setitem(x, index, value):
    if isinstance(value, np.ndarray | np.generic):
        value = value.astype(x.dtype)
    x[_wrapped(x, index)] = value


def _at(ufunc, dtypes):
    def at(a, indices, b):
        if a.dtype.char not in dtypes:
            raise TypeError(f"cupy.{ufunc.__name__}.at does not support {a.dtype}")
        ufunc.at(a, _wrapped(a, indices), np.asarray(b).astype(a.dtype))

    return _operation(f"{ufunc.__name__}.at", at, "a indices b")


def _sorter(function):
    def call(a, axis=-1, kind=None):
        if kind not in (None, "stable"):
            raise ValueError("kind can only be None or 'stable'")
        return function(a, axis=axis, kind="stable")

    return call


def _empty(shape, dtype=float):
    """The memory pool hands out used memory."""
    return np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 113, dtype)


def _where(condition, x, y):
    return _elementwise(np.where)(condition.astype(bool), x, y)  # A Python bool has no `astype`.


def _only_arrays(function):
    def call(arrays, axis=0):
        if not all(isinstance(x, np.ndarray) for x in arrays):
            raise TypeError("Only cupy arrays can be concatenated")
        return function(arrays, axis)

    return call


_UFUNCS = """absolute add arccos arccosh arcsin arcsinh arctan arctan2 arctanh bitwise_and
    bitwise_or ceil divide equal exp expm1 floor floor_divide greater greater_equal invert isfinite
    isinf isnan left_shift less less_equal log log1p logical_and logical_not logical_or maximum
    minimum multiply negative not_equal power right_shift sign sqrt square subtract trunc""".split()
_FUNCTIONS = {
    "a axis keepdims": "all any argmax argmin max min",
    "a axis dtype keepdims": "mean prod sum",
    "a axis ddof keepdims": "std var",
    "a axis dtype": "cumprod cumsum",
    "a axis": "count_nonzero expand_dims flip",
    "a": "ascontiguousarray nonzero round",
    "a dtype": "ones_like zeros_like",
    "shape dtype": "ones zeros",
    "shape fill_value dtype": "full",
    "a axes": "transpose",
    "a source destination": "moveaxis",
    "a axis1 axis2": "swapaxes",
    "array shape": "broadcast_to",
    "a indices axis": "take_along_axis",
    "a v side sorter": "searchsorted",
    "m k": "triu",
    "ar return_index return_inverse return_counts axis equal_nan": "unique",
    "": "broadcast_arrays matmul",
}
_DIFFERENT = {
    "arange": (lambda start, stop, step, dtype: np.arange(start, stop, step, dtype),
               "start stop step dtype"),
    "argsort": (_sorter(np.argsort), "a axis kind"),
    "concatenate": (_only_arrays(np.concatenate), "tup axis"),
    "empty": (lambda shape, dtype=None: _empty(shape, dtype), "shape dtype"),
    "empty_like": (lambda a, dtype=None: _empty(a.shape, dtype or a.dtype), "prototype dtype"),
    "reshape": (lambda a, newshape: a.reshape(newshape), "a newshape"),
    "sort": (_sorter(np.sort), "a axis kind"),
    "stack": (_only_arrays(np.stack), "tup axis"),
    "take": (lambda a, indices, axis=None: a.take(indices, axis, mode="wrap"), "a indices axis"),
    "where": (_where, "condition x y"),
}  # fmt: skip
_SHARED = """bool_ broadcast_shapes complex64 complex128 complexfloating dtype finfo float16 float32
    float64 floating iinfo inf int8 int16 int32 int64 integer intp issubdtype nan newaxis number pi
    result_type signedinteger uint8 uint16 uint32 uint64 unsignedinteger""".split()

_public = {name: getattr(np, name) for name in _SHARED}
_public |= {name: _operation(name, _elementwise(getattr(np, name)), "") for name in _UFUNCS}
_public |= {name: _operation(name, *entry) for name, entry in _DIFFERENT.items()}
for _parameters, _names in _FUNCTIONS.items():
    _public |= {name: _operation(name, getattr(np, name), _parameters) for name in _names.split()}
_public["abs"] = _public["absolute"]
_public["add"].at = _at(np.add, "ilqILQefd")
_public["maximum"].at = _at(np.maximum, "ilqILQfd")
_upload = _operation("asarray", np.array, "a dtype", host_ok=True)
_public["asarray"] = lambda a, dtype=None: (
    a if isinstance(a, ndarray) and (dtype is None or a.dtype == dtype) else _upload(a, dtype=dtype)
)
_public["array"] = lambda obj, dtype=None, copy=True: _upload(obj, dtype=dtype)
_public["from_dlpack"] = lambda array: ndarray(np.from_dlpack(array))  # The host plays the card.


def _method(name, function, parameters=""):
    setattr(ndarray, name, _operation(f"ndarray.{name}", function, parameters))


def _in_place(name):
    call = _operation(f"ndarray.{name}", lambda x, y: getattr(x, name)(_flushed(y)), "")
    setattr(ndarray, name, lambda self, other: (call(self, other), self)[1])


def _passed_on(name):
    return lambda self, *args, **kwargs: getattr(self._data, name)(*args, **kwargs)


for _name in "add and_ floordiv lshift matmul mod mul or_ pow rshift sub truediv xor".split():
    _op, _name = _elementwise(getattr(operator, _name)), _name.strip("_")
    _method(f"__{_name}__", _op)
    _method(f"__r{_name}__", lambda x, y, op=_op: op(y, x))
    if _name != "matmul":
        _in_place(f"__i{_name}__")
for _name in "abs eq ge gt invert le lt ne neg".split():
    _method(f"__{_name}__", _elementwise(getattr(operator, _name)))
for _name in "__bool__ __dlpack__ __dlpack_device__ __float__ __format__ __int__ __len__".split():
    setattr(ndarray, _name, _passed_on(_name))
for _name in ("dtype", "itemsize", "ndim", "shape", "size", "strides"):
    setattr(ndarray, _name, property(operator.attrgetter(f"_data.{_name}")))
for _name in ("T", "mT"):
    setattr(ndarray, _name, property(_operation(_name, operator.attrgetter(_name), "")))
_method("__getitem__", lambda x, index: x[_wrapped(x, index)])
_method("__setitem__", _setitem)
_method("astype", lambda x, dtype, copy=True: x.astype(dtype, copy=copy), "self dtype copy")
_method("copy", np.ndarray.copy, "self")
_method("max", np.ndarray.max, "self axis")
_method("reshape", np.ndarray.reshape)
_method("view", np.ndarray.view, "self dtype")
ndarray.get = lambda self: self._data.copy()
ndarray.item, ndarray.tolist = _passed_on("item"), _passed_on("tolist")


class Generator:
    """CuPy's has no `choice`, `normal`, `permutation`, `permuted` or `shuffle`."""

    def __init__(self, seed=None):
        source = np.random.default_rng(seed)
        for name in ("random", "standard_normal", "integers"):
            parameters = "low high size dtype" if name == "integers" else "size dtype"
            setattr(self, name, _operation(f"Generator.{name}", getattr(source, name), parameters))


def _submodule(name, **names):
    module = sys.modules[f"cupy.{name}"] = ModuleType(f"cupy.{name}")
    vars(module).update(names)
    return module


_public["cuda"] = _submodule("cuda", Device=Device, device=_submodule("cuda.device", Device=Device))
_public["cuda"].runtime = _submodule("cuda.runtime", getDevice=lambda: _current[-1])
_public["cuda"].get_current_stream = lambda: SimpleNamespace(ptr=0)
_public["is_available"] = lambda: True
_public["random"] = _submodule("random", Generator=Generator, default_rng=Generator)
_public["fft"] = _submodule("fft")
_public["linalg"] = _submodule(
    "linalg",
    eigh=_operation("linalg.eigh", np.linalg.eigh, "a"),
    eigvalsh=_operation("linalg.eigvalsh", np.linalg.eigvalsh, "a"),
    lstsq=_operation("linalg.lstsq", np.linalg.lstsq, "a b rcond"),
    svd=_operation("linalg.svd", np.linalg.svd, "a full_matrices"),
)
__all__ = ["ndarray", *_public]


def __getattr__(name):
    # Looked up here, so that `sum`, `any` and the like stay builtins in this file.
    if name not in _public:
        raise AttributeError(f"The stand-in for cupy has no {name!r}. Does CuPy?")
    return _public[name]

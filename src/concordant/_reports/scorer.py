"""`scorer`: an index in the form that scikit-learn's searches call."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from typing import Any, Literal

from .. import catalog
from .._backend.placement import ArrayLike
from .._inputs.options import check_choice


@dataclass(frozen=True, repr=False, eq=False)
class Scorer:
    """A callable ``(estimator, X, y=None) -> float``, for which greater is better."""

    name: str
    function: Callable[..., Any]
    sign: int
    against: str | None
    soft: bool
    options: dict[str, Any]

    def __call__(self, estimator: Any, X: ArrayLike, y: ArrayLike = None) -> float:
        if self.against == "y" and y is None:
            raise ValueError(
                f"The index {self.name!r} compares with true labels, but y is None. Call "
                "fit(X, y), or choose an internal index such as 'silhouette'."
            )
        given = {"X": [X], "y": [y], None: []}[self.against]
        score = self.function(*given, self._partition(estimator, X), **self.options)
        return self.sign * float(score)

    def _partition(self, estimator: Any, X: ArrayLike) -> ArrayLike:
        if self.soft and hasattr(estimator, "predict_proba"):
            return estimator.predict_proba(X)
        if hasattr(estimator, "predict"):
            return estimator.predict(X)
        if hasattr(estimator, "fit_predict"):
            # Its `labels_` are those of the training objects, which these need not be.
            return deepcopy(estimator).fit_predict(X)
        raise TypeError(
            f"estimator needs predict or fit_predict, which {type(estimator).__name__} lacks."
        )

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"scorer({self.name!r}{options})"


def scorer(
    index: catalog.IndexLike,
    *,
    direction: Literal["higher", "lower"] | None = None,
    against: Literal["X", "y"] | None = None,
    **options: Any,
) -> Scorer:
    """An index as the `scoring=` of scikit-learn's `GridSearchCV` or `cross_val_score`.

    Indices for which lower is better are negated. Comparison indices score the estimator's
    partition against `y`, and internal ones against `X` as the search passes it, before any
    pipeline steps. The partition is `predict_proba(X)` for an index of memberships, if the
    estimator has it; else `predict(X)`; else, as for DBSCAN, `fit_predict(X)` of a copy.

    Parameters
    ----------
    index : str or callable
        A name from `concordant.catalog`, or a function ``f(X, labels)`` or ``f(y, labels)``.
    direction : {"higher", "lower"}, optional
        Which way is better. Required for a function of your own.
    against : {"X", "y"}, optional
        The first argument of a function of your own, for which it is required.
    **options
        Passed to the index, such as `metric=` or `noise=`.

    Returns
    -------
    callable
        ``(estimator, X, y=None) -> float``. It can be pickled, for parallel searches.

    Examples
    --------
    >>> class Threshold:
    ...     def predict(self, X):
    ...         return [x > 3 for x in X]
    >>> scorer("within_ss")(Threshold(), [1, 2, 4, 5])
    -1.0
    """
    if direction is not None:
        check_choice("direction", direction, ("higher", "lower"))
    record = catalog.find(index, (*catalog.COMPARISONS, *catalog.EVALUATIONS))
    if record is None:
        assert callable(index)
        if direction is None or against is None:
            raise ValueError(
                'For a function of your own, pass direction="higher" or "lower", and against="X" '
                'if it is f(X, labels) or against="y" if it is f(y, labels).'
            )
        check_choice("against", against, ("X", "y"))
        return Scorer(catalog.name_of(index), index, _sign(direction), against, False, options)

    first = {"internal": "X", "membership": None}.get(record.kind, "y")
    if against not in (None, first):
        raise ValueError(f"against={against!r} does not apply to {record.name!r}. Leave it out.")
    try:
        # A search would turn this mistake into a warning and a NaN for every candidate.
        signature(record.function).bind_partial(**options)
    except TypeError as error:
        raise TypeError(f"The index {record.name!r} {error}.") from error
    sign = _sign(direction or record.direction)
    return Scorer(record.name, record.function, sign, first, record.uses_memberships, options)


def _sign(direction: str) -> int:
    return 1 if direction == "higher" else -1

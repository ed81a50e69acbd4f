"""`scorer`: an index in the form that scikit-learn's searches call."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

from .._backend.placement import ArrayLike
from .._core.options import check_choice
from .._core.resolve import IndexLike, resolve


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
        if self.against == "X alone":
            return self.sign * float(self.function(X, **self.options))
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
    index: IndexLike,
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
    index : str, callable or Index
        Whatever `concordant.index` takes. A function is ``f(X, labels)`` or ``f(y, labels)``.
    direction : {"higher", "lower"}, optional
        Which way is better. A function of your own needs it, here or on its `Index`.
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
    chosen = resolve(index)
    if direction is not None:
        check_choice("direction", direction, ("higher", "lower"))
    if (direction := direction or chosen.direction) is None or (chosen.kind or against) is None:
        raise ValueError(
            'For a function of your own, pass direction="higher" or "lower", and against="X" '
            'if it is f(X, labels) or against="y" if it is f(y, labels).'
        )
    first = {None: against, "internal": "X", "membership": None, "data": "X alone"}.get(
        chosen.kind, "y"
    )
    if chosen.kind is None:
        check_choice("against", against, ("X", "y"))
    elif against not in (None, first and first[0]):
        raise ValueError(f"against={against!r} does not apply to {chosen.name!r}. Leave it out.")
    chosen.with_options(**options)  # A search would turn a mistake into a NaN for every candidate.
    sign = 1 if direction == "higher" else -1
    return Scorer(chosen.name, chosen.function, sign, first, chosen.uses_memberships, options)

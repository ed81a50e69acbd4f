"""Running a scikit-learn style estimator, without importing scikit-learn."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy as np

from .._backend.placement import ArrayLike


def is_estimator(cluster: Any) -> bool:
    return hasattr(cluster, "fit_predict") or hasattr(cluster, "fit")


def _settings(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params() if hasattr(estimator, "get_params") else vars(estimator))


def varied_parameter(estimator: Any, param_name: str | None) -> str:
    """The name asked for, or else the estimator's own name for its number of clusters."""
    if isinstance(estimator, type):
        raise TypeError(f"cluster is a class. Pass an instance: {estimator.__name__}().")
    settings = _settings(estimator)
    nested = [name for name in settings if name.endswith("__n_clusters")]
    guesses = ["n_clusters", *(nested if len(nested) == 1 else []), "n_components"]
    for name in guesses if param_name is None else [param_name]:
        if name in settings:
            return name
    raise ValueError(
        f"{type(estimator).__name__} has no parameter {param_name or 'n_clusters'!r}. Pass the one "
        f"to vary as param_name=, from: {', '.join(settings)}."
    )


def fit_estimator(
    estimator: Any, X: np.ndarray, setting: dict[str, Any], seed: int, soft: bool
) -> ArrayLike:
    """Fit a clone, and give its labels, or its memberships if it has any and they are wanted."""
    model = getattr(estimator, "__sklearn_clone__", lambda: deepcopy(estimator))()
    unseeded = [
        name
        for name, value in _settings(model).items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    changes = dict.fromkeys(unseeded, seed) | setting
    if hasattr(model, "set_params"):
        model.set_params(**changes)
    else:
        vars(model).update(changes)
    soft = soft and hasattr(model, "predict_proba")
    if hasattr(model, "fit_predict") and not soft:
        return model.fit_predict(X)
    model.fit(X)
    if soft:
        return model.predict_proba(X)
    return model.labels_ if hasattr(model, "labels_") else model.predict(X)

"""The record that describes an index."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import signature
from math import inf
from typing import Any, Literal, TypeAlias

from .._backend.placement import Array
from .metrics import read_metric
from .options import NOISE, bound, check_choice, options_of

Kind: TypeAlias = Literal["hard", "soft", "internal", "membership", "data"]
Direction: TypeAlias = Literal["higher", "lower"]


@dataclass(frozen=True, eq=False, repr=False)
class Index:
    """An index with its options. `concordant.index` makes one, and it can be called as a function.

    Attributes
    ----------
    name : str
        Its key in a report.
    function : callable
        The public function, with the options set.
    kind : str or None
        ``"hard"``: two labelings. ``"soft"``: two partitions, either or both soft.
        ``"internal"``: data and a partition. ``"membership"``: a partition alone.
        ``"data"``: the data alone. None for a function of your own.
    direction : str or None
        ``"higher"`` or ``"lower"``: which way is better.
    range : tuple of float
        The least and greatest value that it can take.
    best : float or None
        The value of a perfect clustering, if that does not depend on the data.
    cost : str
        Time, for n objects, k and l clusters and d features.
    default : str
        When reports include it unasked: ``"always"``, for ``"memberships"``, for a ``"metric"``
        other than the Euclidean, for precomputed ``"distances"``, or ``"never"``.
    units : str
        ``"nats"``, ``"squared"`` for the squared units of the data, or ``""``.
    aliases : tuple of str
        Its short names.
    uses_memberships, uses_metric : bool
        Whether it sees more in memberships than their argmax, and whether it takes a `metric`.
    whole_counts : bool
        Whether it is undefined for a table of fractional counts.
    counts_pairs : bool
        Whether it is undefined for fractional weights, though not for the table of memberships.
    options : mapping
        The keyword arguments that are set.
    """

    name: str
    function: Callable[..., Any]
    # The values (B,) from the `statistic` of a subject. Without one, `function` is called.
    formula: Callable[..., Array] | None = None
    kind: Kind | None = None
    direction: Direction | None = None
    range: tuple[float, float] = (-inf, inf)
    best: float | None = None
    cost: str = ""
    default: Literal["always", "memberships", "metric", "distances", "never"] = "never"
    units: Literal["", "nats", "squared"] = ""
    aliases: tuple[str, ...] = ()
    uses_memberships: bool = False
    uses_metric: bool = False
    whole_counts: bool = False
    counts_pairs: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    statistic: Callable[[Any], Any] | None = None
    # A hint of what the formula will ask of a pass over the data, so that one pass serves all.
    # One that names an option is passed on with its value, if that is set.
    needs: tuple[str, ...] = ()
    # Whether a subject is within its limits, if it has any. If not, "all" leaves it out.
    fits: Callable[[Any], bool] | None = None
    # Whether each pair's term is rounded in the input's precision, even against labels.
    narrow_terms: bool = False
    # The name in the catalog, under which it is pickled.
    record: str | None = None

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)

    def __repr__(self) -> str:
        return f"index({', '.join([repr(self.record or self.name), *self._settings()])})"

    def _settings(self) -> list[str]:
        return [f"{name}={value!r}" for name, value in sorted(self.options.items())]

    def _identity(self) -> tuple[Any, ...]:
        function = getattr(self.function, "func", self.function)
        return self.name, self.direction, function, *self._settings()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.record is None:
            return super().__reduce_ex__(protocol)
        from .resolve import index

        rebuild = partial(index, name=self.name, direction=self.direction, **self.options)
        return rebuild, (self.record,)

    @property
    def long_name(self) -> str:
        """The name with the options, which tells two variants apart."""
        return f"{self.name}({', '.join(self._settings())})" if self.options else self.name

    def with_options(self, **options: Any) -> Index:
        """The same index with more keyword arguments set."""
        if not options:
            return self
        function, formula = partial(self.function, **options), self.formula
        if self.kind is not None:
            try:
                signature(self.function).bind_partial(**options)
            except TypeError as error:
                raise TypeError(f"The index {self.name!r} {error}.") from error
            if self.uses_metric:
                self._check_metric({**self.options, **options})
        if formula is not None:
            formula = _with_options(formula, options)
        options = {**self.options, **options}
        return replace(self, function=function, formula=formula, options=options)

    def _check_metric(self, options: Mapping[str, Any]) -> None:
        """Whatever the function does not name is an option of the metric."""
        named = signature(self.function).parameters
        others = {name: value for name, value in options.items() if name not in named}
        try:
            read_metric(options.get("metric", "euclidean"), **others)
        except TypeError as error:
            raise TypeError(
                f"The index {self.name!r} does not take these options. {error}"
            ) from error

    def score(self, subject: Any) -> Array:
        """The formula's values (B,) for one chunk of a subject."""
        assert self.formula is not None
        if "metric" in self.options:
            subject = subject.under(read_metric(self.options["metric"]))
        return self.formula(subject if self.statistic is None else self.statistic(subject))

    def call(self, first: Any, second: Any, **settings: Any) -> Any:
        """The function's value, under those of a call's `settings` that are meant for it."""
        if self.kind is not None:
            unwanted = {*self.options, *(() if self.uses_metric else ["metric"])}
            settings = {name: value for name, value in settings.items() if name not in unwanted}
        given = [first] if second is None or self.kind == "data" else [first, second]
        given = [second] if self.kind == "membership" else given
        return self.function(*given, **settings)


def _with_options(
    formula: Callable[..., Array], options: Mapping[str, Any]
) -> Callable[..., Array] | None:
    """The bound formula; or None if an option changes how the input is read, as `noise` does."""
    own = options_of(getattr(formula, "func", formula))
    formula = bound(formula, **{name: value for name, value in options.items() if name in own})
    check_choice("noise", options.get("noise", "cluster"), NOISE)
    if read_metric(options.get("metric", "euclidean")) == "precomputed":
        return None
    return formula if options.keys() <= {*own, "metric", "progress"} else None

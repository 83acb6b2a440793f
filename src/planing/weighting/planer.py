"""`Planer`: planing weights for the user's own training."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from planing.data.columns import Array
from planing.data.loading import Definitions, Events, Request
from planing.data.sample import Note
from planing.data.selection import Names
from planing.runtime.errors import InputError
from planing.runtime.seeds import Rng
from planing.weighting import storage
from planing.weighting.fitted import FittedPlaner, fit_planer


class Planer(BaseEstimator):  # type: ignore[misc]
    r"""Weights under which chosen variables have one distribution in every class.

    An event of class :math:`k` has its weight multiplied by the planing factor :math:`c_k\, q(v) / p_k(v)`,
    where :math:`q` is the reference distribution and :math:`c_k` keeps the class's total weight.

    Parameters
    ----------
    variables : str or list, optional
        Columns (an array's by position), defined names or expressions to plane jointly. By default, every column.
    define : dict, optional
        Names and their expressions.
    reference : {"overlap", "flat", "class:NAME"}
        The distribution that all classes are weighted to.
    method : {"learned", "histogram", "kernel"}, optional
        How the weights are estimated; ``learned`` unless ``bins`` is given.
    bins : int, optional
        Equal-width histogram bins for each variable.
    categorical : str or list, optional
        Numeric variables whose values are categories.
    folds : int
        Each fitted event is weighted by a model that was fitted on the other folds.
    random_state : int, numpy.random.Generator or None
        One seed gives one result, whatever the order of the rows.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    variables_ : list of str
        The planed variables.
    n_features_in_ : int
        The number of columns in ``X``.
    feature_names_in_ : ndarray
        Their names, unless they went by position.
    effective_fraction_ : dict
        For each class, the share of its effective events that the weights keep.

    Examples
    --------
    >>> import numpy as np, planing
    >>> rng = np.random.default_rng(0)
    >>> y = rng.integers(2, size=5000)
    >>> events = {"mass": rng.normal(loc=y)}
    >>> weights = planing.Planer(variables=["mass"]).fit_weights(events, y)
    >>> means = [np.average(events["mass"][y == k], weights=weights[y == k]) for k in (0, 1)]
    >>> bool(abs(means[1] - means[0]) < 0.1)  # it was 1
    True
    """

    def __init__(
        self,
        variables: Names = None,
        *,
        define: Definitions = None,
        reference: str = "overlap",
        method: str | None = None,
        bins: int | None = None,
        categorical: Names = None,
        folds: int = 5,
        random_state: Rng = 0,
    ) -> None:
        self.variables = variables
        self.define = define
        self.reference = reference
        self.method = method
        self.bins = bins
        self.categorical = categorical
        self.folds = folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit on a table or file. ``y``, ``sample_weight`` and ``groups`` are arrays, columns or expressions."""
        self.fit_weights(X, y, sample_weight, groups)
        return self

    def fit_weights(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Array:
        """Fit, and return each row's final weight: ``sample_weight`` times its cross-fitted planing factor."""
        events = _events(X, self._request(y, sample_weight, groups), self.variables)
        fit = fit_planer(
            events,
            self.variables,
            reference=self.reference,
            method=self.method,
            bins=self.bins,
            folds=self.folds,
            rng=self.random_state,
        )
        self._keep(fit.planer)
        self.n_features_in_ = len(events.columns)
        self.__dict__.pop("feature_names_in_", None)
        if fit.planer.width is None:
            self.feature_names_in_ = np.array(events.columns, object)
        _warn(fit.notes)
        return fit.weights * fit.factors

    def predict_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Array:
        """The final weights of events that the planer was not fitted on. Each depends on its own row alone."""
        check_is_fitted(self)
        fitted = self.fitted_
        request = replace(self._request(y, sample_weight), define=fitted.definitions, categorical=fitted.categorical)
        events = _events(X, request, fitted.variables)
        weights = events.reader.weights(events.request.weight)
        factors, notes = fitted.factors(events)
        _warn(notes)
        return weights * factors

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted planer as a zip of JSON and NumPy arrays. Nothing is pickled."""
        check_is_fitted(self)
        storage.save(self.fitted_, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a planer that :meth:`save` or ``planing weights`` wrote."""
        fitted = storage.load(Path(path))
        planer = cls(
            fitted.variables,
            define=fitted.definitions,
            reference=fitted.reference,
            method=fitted.method,
            bins=fitted.bins,
            categorical=fitted.categorical,
            folds=len(fitted.models),
            random_state=fitted.seed,
        )
        planer._keep(fitted)
        return planer

    def _request(self, y: Any, sample_weight: Any, groups: Any = None) -> Request:
        if y is None:
            raise InputError("a Planer requires y to be passed, but the target y is None; give each row's class")
        label, weight, group = map(_as_given, (y, sample_weight, groups))
        if hasattr(weight, "dtype") and len(weight) and not np.asarray(weight).any():
            raise InputError("every sample weight is zero; give each class a positive total")
        return Request(label=label, weight=weight, group=group, categorical=self.categorical, define=self.define)

    def _keep(self, fitted: FittedPlaner) -> None:
        self.fitted_ = fitted
        self.classes_ = np.array(fitted.labels)
        self.variables_ = fitted.variables
        self.effective_fraction_ = dict(zip(fitted.labels, fitted.effective_fractions, strict=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _events(table: Any, request: Request, variables: Names) -> Events:
    """What can be no table of events is refused in the words that scikit-learn's tools look for."""
    if issparse(table := _as_given(table)):
        raise InputError("sparse matrices cannot be used; pass X.toarray()")
    if isinstance(table, np.ndarray) and table.dtype.kind == "c":
        raise InputError("Complex data not supported; give the real and imaginary parts as columns of their own")
    if isinstance(table, np.ndarray) and 0 in table.shape[1:]:
        raise InputError(f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required; add a variable")
    return Events(table, request, variables=variables, with_inputs=False)


def _as_given(value: Any) -> Any:
    """An object that can do nothing but turn into an array becomes one."""
    return np.asarray(value) if hasattr(value, "__array__") and not hasattr(value, "__len__") else value


def _warn(notes: list[Note]) -> None:
    for note in notes:
        warnings.warn(note.message, UserWarning, stacklevel=3)

"""`RandomProbit`: the scikit-learn front of the model."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
import pydantic
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fairweigh.data.reading import read_table
from fairweigh.data.rows import codes_of
from fairweigh.data.source import Source
from fairweigh.errors import InputError, refused, some
from fairweigh.files import FilePath
from fairweigh.models.archive import Arrays, load_archive, save_archive
from fairweigh.models.probit import fitting, prediction
from fairweigh.models.probit.draws import ConvergenceWarning
from fairweigh.models.probit.fitted import Fitted
from fairweigh.models.probit.risks import Risks

KIND, FORMAT = "random-probit", 1
_NAMES = pydantic.TypeAdapter(list[str])


class RandomProbit(ClassifierMixin, BaseEstimator):
    """Bayesian probit regression in which each person has a lasting effect of their own.

    A row's risk is Phi(intercept + x @ slopes + effect). The priors are those of Lum, Dunson and Johndrow (2021):
    N(0, 9) on the intercept and on the slopes of standardized predictors, and half-normal(0, 1) on tau, the standard
    deviation of the effects. Results are reported on the predictors' own scale.

    Parameters
    ----------
    effects
        "normal", or "mixture" for a discrete distribution with `components` atoms. The mixture's mean is reported as
        the intercept and its standard deviation as tau.
    sampler
        "auto" integrates the effects out, checks itself, and draws more until it passes. "gibbs" is the paper's
        sampler: one chain of `burn` + `draws` sweeps. Either warns with `ConvergenceWarning` if its checks fail.
    priors
        "guarded", or "paper". They differ only for a category in which every row has the same outcome. The paper's
        prior then puts its members' risk at 0 or 1, even on the evidence of one row, and `fit` warns. The guarded
        prior for that slope is N(0, 1) on the probit scale.
    tau
        A stated tau, for a what-if. It is required when nobody appears twice.
    terms
        The columns to use, with `a:b` for an interaction. By default, all. Text columns are categories.
    draws, burn
        The fewest draws to keep: by default 5,000 (500 for the mixture), and for Gibbs the paper's run lengths.
    thin_people
        On a large file, compute the small non-quadratic part of the log likelihood from a sample of people, and check
        it against everyone. False evaluates everyone at every draw.
    random_state
        The seed.

    Attributes
    ----------
    intercept_, coef_, tau_
        Posterior means.
    draws_
        A frame with a row per draw and a column per parameter.
    diagnostics_
        The sampler's checks on itself.

    Examples
    --------
    >>> from fairweigh.data.simulate.releases import simulate_releases
    >>> cases = simulate_releases(3000)
    >>> X = cases.select("pending_case", "fta_warrant")
    >>> model = RandomProbit().fit(X, cases["fta"], cases["person"])
    >>> new, known = model.predict_risk(X[:1]), model.predict_risk(X[:1], history=(X[:2], [1, 1]))
    >>> bool(known.mean[0] > new.mean[0])
    True
    """

    def __init__(
        self,
        *,
        effects: str = "normal",
        sampler: str = "auto",
        priors: str = "guarded",
        tau: float | None = None,
        terms: Sequence[str] | None = None,
        draws: int | None = None,
        burn: int | None = None,
        components: int = 30,
        thin_people: bool = True,
        random_state: int = 2020,
    ) -> None:
        self.effects, self.sampler, self.tau, self.terms = effects, sampler, tau, terms
        self.priors, self.draws, self.burn, self.components = priors, draws, burn, components
        self.thin_people, self.random_state = thin_people, random_state

    def fit(self, X: Any, y: ArrayLike, person: ArrayLike | None = None) -> Self:
        """Fit to predictors (a frame or matrix), outcomes (0/1, true/false or yes/no) and whose row each is.

        Without `person` every row is a different person, and `tau` must be stated.
        """
        settings, frame = self._settings(), _as_frame(X)
        events = _as_events(y, frame.height)
        people = np.arange(frame.height) if person is None else codes_of(_as_column(person, frame.height, "person"))
        terms = frame.columns if settings.terms is None else settings.terms
        if absent := [name for term in terms for name in term.split(":") if name not in frame.columns]:
            raise InputError(
                f"X has no column {some(absent, quote=True)}. A colon marks an interaction.", option="terms"
            )
        self._adopt(fitting.fit(frame, events, people, terms, settings), frame.columns)
        if self.fitted_.one_sided and self.priors == "paper":
            names = some(self.fitted_.one_sided, quote=True)
            message = f"Only one outcome occurs with {names}, so the risk there is put at 0 or 1."
            warnings.warn(f'{message} Merge the category, or use priors="guarded".', stacklevel=2)
        if not self.diagnostics_.converged:
            message = f"RandomProbit did not converge: {self.diagnostics_.problem}. Try more draws or fewer predictors."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def summary(self, level: float = 0.95) -> pl.DataFrame:
        """A row per parameter: `term`, `estimate`, `low`, `high`, `sd`, `ess` and `r_hat`."""
        check_is_fitted(self)
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, not {level}.", option="level")
        return self.fitted_.summary(level)

    def predict_risk(self, X: Any, *, person: ArrayLike | None = None, history: Sequence[Any] | None = None) -> Risks:
        """The distribution of each row's risk, with `.mean`, `.interval(level)`, `.above(c)` and `.exceeds(other)`.

        Parameters
        ----------
        person, history
            Without them each row is a new person. `history=(X_past, y_past)` is the past of the one person whom all
            rows of X describe. For several people give `person` and `history=(X_past, y_past, person_past)`; anyone
            not in the history is new. The model keeps no histories, not even those that it was fitted to.
        """
        return self._predict(X, person, history, means_only=False)

    def predict_proba(
        self, X: Any, *, person: ArrayLike | None = None, history: Sequence[Any] | None = None
    ) -> np.ndarray:
        """(rows, 2): the chances of no event and of the event, averaged over what the person's effect could be."""
        risk = self._predict(X, person, history, means_only=True).mean
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any, *, person: ArrayLike | None = None, history: Sequence[Any] | None = None) -> np.ndarray:
        """1 where the event is more likely than not, and otherwise 0."""
        return self.predict_proba(X, person=person, history=history).argmax(axis=1)

    def save(self, path: FilePath) -> Path:
        """Write the posterior draws and the predictors' coding as NPZ. No person's id or history is in it."""
        check_is_fitted(self)
        header, arrays = self.fitted_.stored()
        header |= {"settings": self._settings().model_dump(), "columns": self.feature_names_in_.tolist()}
        return save_archive(path, KIND, FORMAT, header, arrays)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a model that `save` wrote."""

        def restore(header: dict[str, Any], arrays: Arrays) -> Any:
            model = cls(**fitting.Settings.model_validate(header["settings"]).model_dump())
            fitted, columns = Fitted.restore(header, arrays), _NAMES.validate_python(header["columns"])
            if len(set(columns)) < len(columns) or not set(fitted.scaling.design.columns) <= set(columns):
                raise ValueError("its columns do not fit its predictors")
            model._adopt(fitted, columns)
            return model

        return load_archive(path, KIND, FORMAT, restore)

    def _settings(self) -> fitting.Settings:
        try:
            return fitting.Settings.model_validate(self.get_params())
        except pydantic.ValidationError as error:
            raise refused(error, "RandomProbit") from None

    def _adopt(self, fitted: Fitted, columns: Sequence[str]) -> None:
        names, values = fitted.parameters()
        self.fitted_, self.diagnostics_, self.classes_ = fitted, fitted.diagnostics, np.array([0, 1])
        self.feature_names_in_, self.n_features_in_ = np.array(columns, dtype=object), len(columns)
        self.draws_, means = pl.DataFrame(values, schema=names, orient="row"), values.mean(axis=0)
        self.intercept_, self.tau_, self.coef_ = float(means[0]), float(means[1]), means[2:]

    def _predict(self, X: Any, person: ArrayLike | None, history: Sequence[Any] | None, *, means_only: bool) -> Risks:
        check_is_fitted(self)
        rows = self._rows(X)
        histories = prediction.Histories.none(rows)
        if history is not None or person is not None:
            histories = self._histories(len(rows), person, history or ())
        return prediction.predict(self.fitted_.draws, rows, histories, means_only=means_only)

    def _rows(self, X: Any) -> np.ndarray:
        return self.fitted_.scaling(_as_frame(X, self.feature_names_in_.tolist()))

    def _histories(self, rows: int, person: ArrayLike | None, history: Sequence[Any]) -> prediction.Histories:
        if len(history) != (2 if person is None else 3):
            raise InputError(
                "Give history=(X_past, y_past) for one person, or person= with history=(X_past, y_past, person_past). "
                "The model keeps no histories of its own.",
                option="history",
            )
        past = self._rows(history[0])
        events, asked, whose = (
            _as_events(history[1], len(past)),
            np.zeros(rows, np.int64),
            np.zeros(len(past), np.int64),
        )
        if person is not None:
            ids = [_as_column(person, rows, "person"), _as_column(history[2], len(past), "person")]
            asked, whose = np.split(
                codes_of(pl.concat([Source(one.to_frame()).ids("person") for one in ids if len(one)])), [rows]
            )
        counts = np.bincount(whose, minlength=asked.max(initial=0) + 1)
        fitting.check_history_length(counts)
        order = np.lexsort([*past.T, events, whose])
        return prediction.Histories(past[order], events[order], (counts.cumsum() - counts)[asked], counts[asked])


def _as_frame(X: Any, names: Sequence[str] | None = None) -> pl.DataFrame:
    """A frame as it is, or a matrix with its columns named as in training, or else x0, x1, ..."""
    if isinstance(X, dict):
        X = pl.DataFrame(X)
    if hasattr(X, "columns"):
        frame = X if isinstance(X, pl.DataFrame) else read_table(X).frame
        return frame.with_columns(pl.selectors.boolean().cast(pl.Float64))
    try:
        matrix = np.asarray(X, float)
    except (TypeError, ValueError):
        raise InputError("X must be a frame, or a matrix of numbers. Put categories in a frame.") from None
    if matrix.ndim != 2 or matrix.shape[1] == 0 or (names is not None and matrix.shape[1] != len(names)):
        raise InputError(
            f"X must have a row per case and {len(names or ()) or 'some'} columns, not shape {matrix.shape}."
        )
    return pl.DataFrame(dict(zip(names or [f"x{place}" for place in range(matrix.shape[1])], matrix.T, strict=True)))


def _as_column(values: Any, rows: int, name: str) -> pl.Series:
    if hasattr(values, "iloc"):
        values = read_table(values.to_frame(name) if values.ndim == 1 else values).frame.to_series()
    elif not isinstance(values, pl.Series):
        if np.ndim(values) != 1:
            raise InputError(f"{name} must hold one value for each of the {rows:,} rows of X.", option=name)
        values = pl.Series(values.tolist() if getattr(values, "dtype", None) == np.object_ else values, strict=False)
    if len(values) != rows:
        raise InputError(f"{name} has {len(values):,} values, but X has {rows:,} rows.", option=name)
    return _complete((values.fill_nan(None) if values.dtype.is_float() else values).alias(name))


def _as_events(values: Any, rows: int) -> np.ndarray:
    column = _as_column(values, rows, "y")
    return _complete(Source(column.to_frame()).events("y")).to_numpy() if rows else np.zeros(0, bool)


def _complete(column: pl.Series) -> pl.Series:
    if column.has_nulls():
        rows = f"{column.null_count():,} of the rows ({some(column.is_null().arg_true() + 1)})"
        raise InputError(f"{column.name} is blank in {rows}. Drop them.", option=column.name)
    return column

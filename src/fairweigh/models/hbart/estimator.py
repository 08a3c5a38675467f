"""The scikit-learn-style front of the heteroscedastic trees."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field, ValidationError
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fairweigh.data.reading import Data, path_of
from fairweigh.data.source import Source
from fairweigh.data.spellings import NO, YES
from fairweigh.errors import InputError, refused
from fairweigh.files import FilePath
from fairweigh.models.archive import Arrays, load_archive, save_archive
from fairweigh.models.hbart.chain import Plan, run_chain
from fairweigh.models.hbart.posterior import Posterior, collapse
from fairweigh.models.hbart.rules import Predictor, Rules, cuts_for
from fairweigh.parallel import run_tasks

FORMAT = 1


class _Settings(BaseModel):
    cuts: int | None = Field(ge=1, le=10_000)
    chains: int = Field(ge=1, le=64)
    random_state: int = Field(ge=0)
    jobs: int = Field(ge=-1)


class HBART(RegressorMixin, BaseEstimator):
    """Heteroscedastic Bayesian additive regression trees: y = f(x) + s(x) z, with z standard normal.

    f is a sum of trees and s² a product of trees (Pratola, Chipman, George and McCulloch, 2017). `X` is an array, a
    polars or pandas frame, or a path. Text columns are categories, and blanks need no filling in.

    Parameters
    ----------
    mean_trees, variance_trees
        The size of each forest. With no variance trees, this is ordinary BART.
    burn, draws, thin
        Each chain discards `burn` sweeps, then keeps `draws` draws, `thin` sweeps apart.
    chains, jobs
        How many chains, and on how many cores (-1 for all). The result does not depend on `jobs`.
    prior
        "adaptive" learns the size of the leaves, how much the SD varies and which columns matter.
        "paper" fixes them as the method's authors do.
    cuts
        The most places at which a numeric column can be split. By default from 100 to 300, by the size of the data.
    categorical
        Columns of numbers that are really codes: names, or positions in an array.
    random_state
        The seed. The same seed and data give the same draws.
    """

    def __init__(
        self,
        *,
        mean_trees: int = 200,
        variance_trees: int = 40,
        burn: int = 1000,
        draws: int = 100,
        thin: int = 10,
        chains: int = 4,
        prior: Literal["adaptive", "paper"] = "adaptive",
        cuts: int | None = None,
        categorical: Sequence[str | int] = (),
        random_state: int = 0,
        jobs: int = 1,
    ) -> None:
        self.mean_trees, self.variance_trees = mean_trees, variance_trees
        self.burn, self.draws, self.thin, self.chains = burn, draws, thin, chains
        self.prior, self.cuts, self.categorical = prior, cuts, categorical
        self.random_state, self.jobs = random_state, jobs

    def fit(self, X: Data, y: ArrayLike) -> Self:
        """Sample from the posterior."""
        try:
            plan, settings = Plan.model_validate(self.get_params()), _Settings.model_validate(self.get_params())
        except ValidationError as error:
            raise refused(error, "HBART") from None
        source = _source(X)
        named = [self.categorical] if isinstance(self.categorical, str | int) else self.categorical
        coded = {source.find(name if isinstance(name, str) else f"x{name}") for name in named}
        frame = pl.DataFrame([source.predictor(name, categorical=name in coded) for name in source.table.columns])
        rules = Rules([Predictor.learn(column, settings.cuts or cuts_for(*frame.shape)) for column in frame])
        data = collapse(rules, rules.codes(frame), _outcome(y, frame.height))
        seeds = np.random.SeedSequence(settings.random_state).spawn(settings.chains)
        chains = run_tasks(partial(run_chain, data, plan), seeds, jobs=settings.jobs or 1, label="Sampling chains")
        self.posterior_ = Posterior.from_chains(rules, chains)
        return self

    def predict(self, X: Data) -> np.ndarray:
        """The posterior mean of f(x)."""
        return self._posterior.moments(self._codes(X))[:, 0]

    def predict_sd(self, X: Data) -> np.ndarray:
        """The posterior mean of s(x): the SD of outcomes around f(x)."""
        return self._posterior.moments(self._codes(X))[:, 1]

    def predict_summary(self, X: Data) -> pl.DataFrame:
        """`mean` and `sd` as from `predict` and `predict_sd`, and `mean_se`, the posterior SD of f(x)."""
        return pl.DataFrame(self._posterior.moments(self._codes(X)), schema=["mean", "sd", "mean_se"], orient="row")

    def predict_quantiles(self, X: Data, quantiles: ArrayLike = (0.05, 0.5, 0.95)) -> np.ndarray:
        """Rows by quantiles of a new outcome, allowing for both the noise and the uncertainty about f and s."""
        shares = np.atleast_1d(np.asarray(quantiles, float))
        if shares.ndim != 1 or not (shares.size and np.all((shares > 0) & (shares < 1))):
            raise InputError("Quantiles must lie between 0 and 1, such as 0.9.", option="quantiles")
        return self._posterior.quantiles(self._codes(X), shares)

    def predict_draws(self, X: Data) -> tuple[np.ndarray, np.ndarray]:
        """f(x) and s(x), each chains by draws by rows. This alone takes memory in proportion to draws times rows."""
        both = self._posterior.summarize(self._codes(X), lambda f, s, _: np.stack([f, s], axis=2))
        f, s = both.T.reshape(2, *self._posterior.traces.shape[:2], -1)
        return f, s

    def log_score(self, X: Data, y: ArrayLike) -> float:
        """The mean log predictive density of the outcomes. Higher is better."""
        codes = self._codes(X)
        return float(self._posterior.log_density(codes, _outcome(y, len(codes))).mean())

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([one.name for one in self._posterior.rules.predictors], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    @property
    def importance_(self) -> pl.DataFrame:
        """Each `predictor`'s share of the splits in the `mean` trees and in the `variance` trees."""
        return self._posterior.importance()

    @property
    def traces_(self) -> pl.DataFrame:
        """For each `chain` and `draw`, f(x) and s(x) averaged over the training rows, as `mean` and `sd`."""
        return self._posterior.trace_table()

    @property
    def diagnostics_(self) -> pl.DataFrame:
        """`geweke`, `r_hat` and `ess` for each trace."""
        return self._posterior.diagnostics()

    def save(self, path: FilePath) -> Path:
        """Write the trees and settings to an NPZ file. It holds no rows of the data."""
        header, arrays = self._posterior.stored()
        settings = {name: np.asarray(value, object).tolist() for name, value in self.get_params().items()}
        settings = {name: value.item() if isinstance(value, np.generic) else value for name, value in settings.items()}
        return save_archive(path, "hbart", FORMAT, {**header, "settings": settings}, arrays)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a model that `save` wrote."""

        def restore(header: dict[str, Any], arrays: Arrays) -> Any:
            model = cls(**header["settings"])
            model.posterior_ = Posterior.restore(header, arrays)
            return model

        return load_archive(path, "hbart", FORMAT, restore)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    @property
    def _posterior(self) -> Posterior:
        check_is_fitted(self)
        return self.posterior_

    def _codes(self, X: Data) -> np.ndarray:
        rules = self._posterior.rules
        source = _source(X, [one.name for one in rules.predictors])
        return rules.codes(pl.DataFrame([_column(source, one) for one in rules.predictors]))


def _column(source: Source, predictor: Predictor) -> pl.Series:
    """Read a new column as the training one was read, where yes and no were numbers and letter case did not count."""
    if predictor.levels is not None:
        text, spellings = source.text(predictor.name), {_plain(level): level for level in predictor.levels}
        return text.replace({value: spellings.get(_plain(value), value) for value in text.drop_nulls().unique()})
    if predictor.cuts in ((), (0.5,)) and source.ids(predictor.name).str.to_lowercase().is_in([*YES, *NO]).all():
        return source.events(predictor.name).cast(pl.Float64)
    return source.numbers(predictor.name)


def _plain(label: str) -> str:
    return " ".join(label.lower().split())


def _source(X: Data, names: Sequence[str] | None = None) -> Source:
    """A frame's columns go by name, and an array's by position."""
    if path_of(X) or hasattr(X, "columns"):
        return Source(X, names)
    try:
        array = np.asarray(X, float)
    except (TypeError, ValueError):
        raise InputError("X must be an array of numbers. Pass a frame where columns hold text.") from None
    if array.ndim != 2 or not array.shape[1] or (names and array.shape[1] != len(names)):
        raise InputError(f"X must be rows by {len(names) if names else 'one or more'} columns, not {array.shape}.")
    return Source(pl.DataFrame(array, schema=names or [f"x{place}" for place in range(array.shape[1])], orient="row"))


def _outcome(y: ArrayLike, rows: int) -> np.ndarray:
    values = np.asarray(y)
    if values.shape != (rows,):
        raise InputError(f"y must hold one number for each of X's {rows:,} rows, but its shape is {values.shape}.")
    source = Source(pl.DataFrame({"y": values.astype(str) if values.dtype == object else values}))
    outcome = source.numbers("y")
    if outcome.has_nulls():
        source.refuse("y", outcome.is_null(), "must have no blanks", "Leave those rows out.")
    return outcome.to_numpy()

"""A fitted model: how predictors become numbers, and the posterior draws. It holds nothing about any one person."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from fairweigh.data.design import Design
from fairweigh.errors import InputError, some
from fairweigh.models.archive import Arrays
from fairweigh.models.probit.draws import Diagnostics, Draws
from fairweigh.stats import mcmc

BLOCK_ROWS = 16_384
FARTHEST = 1e4  # Standard deviations from the training mean, past which single precision gives out.
LARGEST_DRAW = 1e4  # On the probit scale, far past anything that the priors allow.
_DIAGNOSTICS = TypeAdapter(Diagnostics)


@dataclass(frozen=True)
class Scaling:
    """Predictors centered and scaled as in the training rows."""

    design: Design
    center: np.ndarray
    scale: np.ndarray

    @classmethod
    def learn(cls, design: Design, frame: pl.DataFrame) -> "Scaling":
        parts = [(len(m), m.mean(axis=0), m.var(axis=0), m.min(axis=0), m.max(axis=0)) for m in _blocks(design, frame)]
        sizes, means, variances, lows, highs = map(np.array, zip(*parts, strict=True))
        center, spans = np.average(means, 0, sizes), highs.max(axis=0) - lows.min(axis=0)
        scale = np.sqrt(np.average(variances + (means - center) ** 2, 0, sizes))
        for term in design.terms:
            if not any(span > 0 for span, source in zip(spans, design.sources, strict=True) if source == term):
                raise InputError(f'"{term}" is the same in every training row. Leave it out.', column=term)
        if not np.isfinite(scale).all():
            name = design.names[int(np.argmin(np.isfinite(scale)))]
            raise InputError(f'"{name}" holds numbers too large to work with. Check it.', column=name)
        # Rounding makes these sums the same whatever the order of the rows.
        return cls(design, _rounded(center, spans), np.where(spans > 0, _rounded(scale, spans), 1))

    def __call__(self, frame: pl.DataFrame) -> np.ndarray:
        """A column of ones, then the standardized predictors, in single precision."""
        rows = np.empty((frame.height, len(self.center) + 1), np.float32)
        for block, matrix in enumerate(_blocks(self.design, frame)):
            with np.errstate(over="ignore"):  # Refused just below.
                matrix -= self.center
                matrix /= self.scale
            if (far := abs(matrix).max(axis=0) > FARTHEST).any():
                name = self.design.names[int(far.argmax())]
                raise InputError(f'"{name}" holds a value far beyond any in the training rows. Check it.', column=name)
            own = rows[block * BLOCK_ROWS :][:BLOCK_ROWS]
            own[:, 0], own[:, 1:] = 1, matrix
        return rows

    def own_scale(self, coefficients: np.ndarray) -> np.ndarray:
        """Draws of the intercept and slopes for the predictors as given."""
        slopes = coefficients[:, 1:] / self.scale
        return np.column_stack([coefficients[:, 0] - slopes @ self.center, slopes])


def _rounded(values: np.ndarray, spans: np.ndarray) -> np.ndarray:
    units = 10 ** (np.floor(np.log10(np.where(spans > 0, spans, 1))) - 7)
    return np.round(values / units) * units


def _blocks(design: Design, frame: pl.DataFrame) -> Iterator[np.ndarray]:
    """The design matrix a few rows at a time, so that it is never held whole in double precision."""
    for column in design.columns:
        if column not in frame.columns:
            raise InputError(f'The predictor "{column}" is missing.', column=column)
        values = frame[column]
        if column not in design.levels and not values.dtype.is_numeric():
            raise InputError(f'"{column}" must hold numbers, as it did in the training rows.', column=column)
        blank = values.is_finite().not_().fill_null(True) if values.dtype.is_float() else values.is_null()
        if blank.any():
            rows = f"{blank.sum():,} of the rows ({some(blank.arg_true() + 1)})"
            raise InputError(f'"{column}" is blank or infinite in {rows}. Fill them in or drop them.', column=column)
    return map(design.matrix, frame.select(design.columns).iter_slices(BLOCK_ROWS))


@dataclass(frozen=True)
class Fitted:
    """Everything that prediction needs."""

    scaling: Scaling
    draws: Draws
    diagnostics: Diagnostics
    one_sided: tuple[str, ...] = ()  # The yes/no columns whose rarer value has only one outcome.

    def parameters(self) -> tuple[list[str], np.ndarray]:
        """The names and draws of the intercept, tau and the slopes, on the predictors' own scale."""
        own = self.scaling.own_scale(self.draws.coefficients)
        return ["intercept", "tau", *self.scaling.design.names], np.column_stack(
            [own[:, 0], self.draws.tau, own[:, 1:]]
        )

    def summary(self, level: float) -> pl.DataFrame:
        """Each parameter's posterior mean, interval, standard deviation, effective sample size and R-hat."""
        terms, values = self.parameters()
        chains, varies = values.reshape(self.diagnostics.chains, -1, len(terms)), np.ptp(values, axis=0) > 0
        low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0)
        measured = {
            "low": low,
            "high": high,
            "sd": values.std(axis=0, ddof=1),
            "ess": mcmc.effective_size(chains),
            "r_hat": mcmc.r_hat(chains),
        }
        # A stated tau has no uncertainty to report.
        columns = {name: np.where(varies, column, np.nan) for name, column in measured.items()}
        estimate = np.where(varies, values.mean(axis=0), values[0])
        return pl.DataFrame({"term": terms, "estimate": estimate, **columns}).fill_nan(None)

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        """The header and arrays of an archive."""
        header = {"design": self.scaling.design.model_dump(), "diagnostics": asdict(self.diagnostics)}
        draws = {name: values for name, values in vars(self.draws).items() if values is not None}
        return header, {"center": self.scaling.center, "scale": self.scaling.scale, **draws}

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays) -> "Fitted":
        """The reverse of `stored`. Shapes are checked here, because compiled code does not check them."""
        design, diagnostics = (
            Design.model_validate(header["design"]),
            _DIAGNOSTICS.validate_python(header["diagnostics"]),
        )
        names = ["intercept", "tau", *design.names]
        if not design.names or any(len(set(labels)) < len(labels) for labels in (names, *design.levels.values())):
            raise ValueError("its predictors are missing or repeated")
        if not set(design.levels) <= set(design.columns):
            raise ValueError("it has categories for a column that it does not use")
        count, terms = len(arrays["tau"]), len(design.names)
        shapes = {"center": (terms,), "scale": (terms,), "coefficients": (count, terms + 1), "tau": (count,)}
        if "atoms" in arrays:
            shapes |= dict.fromkeys(("atoms", "weights"), (count, max(arrays["atoms"].shape[1], 2)))
        values = {name: arrays[name].astype(float) for name in shapes}
        for name, shape in shapes.items():
            largest = 1e300 if name in ("center", "scale") else LARGEST_DRAW
            if values[name].shape != shape or not (abs(values[name]) < largest).all():
                raise ValueError(f"{name} does not fit the rest")
        negative = any((values[name] < 0).any() for name in ("tau", "weights") if name in values)
        if (
            negative
            or ("weights" in values and not np.allclose(values["weights"].sum(axis=1), 1, atol=1e-3))
            or (values["scale"] < 1e-200).any()
            or count < 2
            or diagnostics.chains < 1
            or count % diagnostics.chains
        ):
            raise ValueError("its draws are not valid")
        return cls(Scaling(design, values.pop("center"), values.pop("scale")), Draws(**values), diagnostics)

"""The posterior of the coefficients and tau, in coordinates that make it nearly normal.

A point is (b, t). b = coefficients / sqrt(1 + tau^2) is what a probit without person effects would estimate, and so is
almost independent of tau. t is log(1 + tau^2), stretched over the whole line close to zero; log tau would have a long
left tail that independent proposals miss. Where tau is stated, a point is b alone. `Separation` restates any slope that
is bounded on one side only.

On a large file most people's log likelihoods are all but quadratic across the narrow posterior. `thinned` sums the
quadratic part over everyone, once, and leaves only the remainder to a weighted sample of people (the difference
estimator of Quiroz, Kohn, Villani and Tran, 2019). The sampler checks the result against the full likelihood.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtri

from fairweigh.models.probit.likelihood import LANES, Likelihood
from fairweigh.models.probit.panel import PRIOR_VARIANCE, Panel
from fairweigh.models.probit.separation import Separation


@dataclass(frozen=True)
class Normal:
    """A normal approximation: `center + root @ z` for standard normal z."""

    center: np.ndarray
    root: np.ndarray

    def at(self, scores: np.ndarray) -> np.ndarray:
        return self.center + scores @ self.root.T

    def scores(self, points: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.root, (points - self.center).T).T


@dataclass(frozen=True)
class Quadratic:
    """A quadratic function, known up to a constant."""

    center: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray

    @classmethod
    def through(cls, points: np.ndarray, gradients: np.ndarray) -> "Quadratic":
        """The least-squares fit to gradients at more points than there are dimensions."""
        center, slope = points.mean(axis=0), gradients.mean(axis=0)
        curvature = np.linalg.lstsq(points - center, gradients - slope)[0]
        return cls(center, slope, (curvature + curvature.T) / 2)

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        offsets = points - self.center
        bend = offsets @ self.curvature
        return ((self.slope + bend / 2) * offsets).sum(axis=1), self.slope + bend


@dataclass(frozen=True)
class Posterior:
    """Call it with points, one a row, for their log densities (up to a constant) and gradients."""

    likelihood: Likelihood
    separation: Separation
    softness: float
    stated_tau: float | None = None
    correction: Quadratic | None = None

    def _spread(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """log(1 + tau^2), which is the softplus of t, and its derivative."""
        scaled = np.clip(points[..., -1], -80 * self.softness, 8) / self.softness
        return self.softness * np.logaddexp(0, scaled), expit(scaled)

    def parameters(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and tau."""
        if self.stated_tau is None:
            marginal, tau = points[..., :-1], np.sqrt(np.expm1(self._spread(points)[0]))
        else:
            marginal, tau = points, np.full(points.shape[:-1], float(self.stated_tau))
        return self.separation(marginal)[0] * np.hypot(1, tau)[..., None], tau

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        coefficients, tau = self.parameters(points)
        value, gradient = self.likelihood(coefficients, tau)
        value = value - (coefficients**2).sum(axis=1) / (2 * PRIOR_VARIANCE)
        by_coefficient = gradient[:, :-1] - coefficients / PRIOR_VARIANCE
        by_point, separated = by_coefficient * np.hypot(1, tau)[:, None], self.separation.columns
        _, derivatives, bends = self.separation(points)
        value += np.log(abs(derivatives)).sum(axis=1)
        by_slope = by_point[:, separated] - by_point[:, :1] * self.separation.usual
        by_point[:, separated] = by_slope * derivatives + bends
        if self.stated_tau is None:
            spread, rise, terms = np.log1p(tau**2), self._spread(points)[1], coefficients.shape[1]
            # Tau's prior, then the Jacobians of t and of b.
            value += -(tau**2) / 2 + np.log(rise / tau) + spread + terms * spread / 2
            by_spread = (gradient[:, -1] - tau - 1 / tau) * (1 + tau**2) / (2 * tau) + 1
            by_spread += (terms + (by_coefficient * coefficients).sum(axis=1)) / 2
            by_tau = rise * by_spread + (1 - rise) / self.softness
            by_point = np.column_stack([by_point, by_tau])
        if self.correction is not None:
            smooth, stretch = self._smooth(points)
            extra, extra_gradient = self.correction(smooth)
            value, by_point = value + extra, by_point + extra_gradient * stretch
        return value, by_point

    def _smooth(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points with tau^2 / (1 + tau^2) for t, in which the likelihood stays quadratic down to tau = 0."""
        smooth, stretch = points.copy(), np.ones_like(points)
        if self.stated_tau is None:
            spread, rise = self._spread(points)
            smooth[:, -1], stretch[:, -1] = -np.expm1(-spread), np.exp(-spread) * rise
        return smooth, stretch

    def thinned(self, sample: Likelihood, near: Normal) -> "Posterior":
        """This posterior, computed from a weighted sample of its people and one pass over all of them."""
        rough, points = replace(self, likelihood=sample), near.at(_stencil(len(near.center)))
        smooth, stretch = self._smooth(points)
        return replace(rough, correction=Quadratic.through(smooth, (self(points)[1] - rough(points)[1]) / stretch))

    def approximate(self, start: Normal) -> Normal:
        """The mode and the curvature around it, by Newton's method with a line search."""
        near, stencil = start, _stencil(len(start.center))
        lengths = np.append(1.5 ** -np.arange(LANES - 1.0), 0)
        for _ in range(50):
            local = Quadratic.through(stencil, self(near.at(stencil))[1] @ near.root)
            curvatures, axes = np.linalg.eigh(-local.curvature)
            widths = np.maximum(abs(curvatures), 1e-2) ** -0.5
            step = (axes * widths) @ (local.slope @ axes * widths)
            if self.stated_tau is None:  # Far below its mode the density is straight in t: do not leap there.
                step /= max(1, abs(near.root[-1] @ step))
            tried = near.at(np.outer(lengths, step))
            best = np.argmax(np.nan_to_num(self(tried)[0], nan=-np.inf))
            near = Normal(tried[best], near.root @ (axes * widths))
            if lengths[best] * (step @ local.slope) < 0.1 and abs(np.log(widths)).max() < 0.1:
                break
        return near


def softness_of(panel: Panel) -> float:
    """About the posterior standard deviation of log(1 + tau^2): the stretch near zero is then no sharper than that."""
    return 2 / np.sqrt(16 + len(panel.signs) - len(panel.sizes))


def first_guess(panel: Panel, separation: Separation, stated_tau: float | None) -> Normal:
    """A start for Newton's method: no slopes, and the widths that a linear model would give."""
    terms = panel.design.shape[1]
    center, precision = np.zeros(terms + 1), np.eye(terms + 1) / PRIOR_VARIANCE
    center[0], center[-1] = ndtri(((panel.signs > 0).sum() + 0.5) / (len(panel.signs) + 1)), 0.2
    for first in range(0, len(panel.signs), 8192):
        block = panel.design[first : first + 8192].astype(float)
        precision[:-1, :-1] += 0.4 * block.T @ block
    precision[separation.columns] = precision[:, separation.columns] = 0
    precision[separation.columns, separation.columns] = 1
    precision[-1, -1] = softness_of(panel) ** -2
    kept = slice(None) if stated_tau is None else slice(-1)
    return Normal(center[kept], np.linalg.cholesky(np.linalg.inv(precision[kept, kept])))


def people_likelihood(
    panel: Panel, separation: Separation, near: Normal, rows: int, nodes: int, rng: np.random.Generator
) -> Likelihood:
    """The likelihood of a weighted sample of people with about this many rows, or of all if that saves little.

    The remainder of a quadratic grows with the cube of how far the posterior moves a linear predictor, and people are
    drawn in proportion: those in a rare category are all kept.
    """
    if 2 * rows >= len(panel.signs):
        return Likelihood(panel, nodes)
    terms = panel.design.shape[1]
    root = near.root[:terms].astype(np.float32)
    root[0] -= (separation.usual @ root[separation.columns]).astype(np.float32)
    blocks = (panel.design[first : first + 8192] @ root for first in range(0, len(panel.signs), 8192))
    variances = np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks]).astype(float)
    need = np.sqrt(
        np.add.reduceat((variances + np.median(variances[:: len(variances) // 5000 + 1])) ** 3, panel.starts[:-1])
    )
    need *= np.where(panel.sizes == 1, 1.0, 0.7)  # People seen once cost a seventh as much a row.
    need = np.minimum(need, 1e3 * np.median(need))
    chances = need * rows / (need @ panel.sizes)
    for _ in range(30):
        if chances.max() <= 1 and chances @ panel.sizes > 0.98 * rows:
            break
        chances = np.minimum(chances * rows / (np.minimum(chances, 1) @ panel.sizes), 1)
    # Systematic sampling along the panel's order balances the sample on history length.
    chosen = np.flatnonzero(np.diff(np.floor(np.cumsum(np.append(rng.random(), chances)))))
    return Likelihood(panel.take(chosen), nodes, 1 / chances[chosen])


def _stencil(dimensions: int) -> np.ndarray:
    """Whole passes of points around zero, each about one standard deviation out, that span every direction."""
    count = -(-(dimensions + 1) // LANES) * LANES
    waves = np.cos(np.pi * np.outer(np.arange(count) + 0.5, np.arange(1, dimensions + 1)) / count)
    return waves / np.sqrt(dimensions)

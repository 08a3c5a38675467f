"""Each row's risk given a history, averaged over the posterior without ever holding draws by rows.

As in the paper's equation 5, a history updates the person's own effect and not the shared parameters.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from fairweigh.models.probit import kernels
from fairweigh.models.probit.draws import Draws
from fairweigh.models.probit.risks import SCORES, Risks
from fairweigh.parallel import run_tasks
from fairweigh.stats.patterns import distinct_rows

NODES = 32
LANE_COUNTS = (64, 256, 1024, 4096)
QUANTILE_ERROR = 0.004  # On the probit scale; at most 0.0016 in risk.
BLOCK_ROWS = 8192


@dataclass(frozen=True)
class Histories:
    """Known outcomes, a person's together. A row to predict is given `count` of them, starting at `first`."""

    design: np.ndarray
    events: np.ndarray
    first: np.ndarray
    count: np.ndarray

    @classmethod
    def none(cls, design: np.ndarray) -> "Histories":
        return cls(design[:0], np.zeros(0, bool), np.zeros(len(design), np.int64), np.zeros(len(design), np.int64))


def predict(
    draws: Draws,
    design: np.ndarray,
    histories: Histories,
    *,
    own_events: np.ndarray | None = None,
    means_only: bool = False,
    jobs: int = 1,
) -> Risks:
    """The risks of rows of a standardized design. With `own_events`, each row's own outcome is known too."""
    own = np.zeros(len(design), np.float32) if own_events is None else _signs(own_events)
    wanted, answer_of = _distinct_questions(design, own, histories.count)
    levels, past_signs = np.zeros(0) if means_only else ndtr(SCORES), _signs(histories.events)
    needs = _lanes_needed(draws, design[wanted], histories.count[wanted])
    lanes = {count: _lanes(draws, count) for count in np.unique(needs)}
    means, probits = np.empty(len(wanted)), np.empty((len(wanted), len(levels)), np.float32)

    def work(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, found = wanted[places], (means[places], probits[places])
        past = histories.design, past_signs, histories.first[rows], histories.count[rows]
        coefficients, tau, atoms, log_weights = lanes[needs[places[0]]]
        kernels.predict_risks(design[rows], own[rows], *past, coefficients, tau, atoms, log_weights, levels, *found)
        return found

    blocks = [
        block
        for count in lanes
        for block in np.array_split(np.flatnonzero(needs == count), -(-(needs == count).sum() // BLOCK_ROWS))
    ]
    for places, found in zip(blocks, run_tasks(work, blocks, jobs=jobs, label="Predicting risks"), strict=True):
        means[places], probits[places] = found
    return Risks(np.clip(means, 0, 1)[answer_of], probits[answer_of])


def _signs(events: np.ndarray) -> np.ndarray:
    return np.where(events, np.float32(1), np.float32(-1))


def _distinct_questions(design: np.ndarray, own: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows to compute, and which of them answers each row. Without a history, equal rows have equal answers."""
    new, known = np.flatnonzero(count == 0), np.flatnonzero(count)
    distinct, answer_of = distinct_rows(np.column_stack([design[new], own[new]])), np.empty(len(design), np.int64)
    answer_of[new], answer_of[known] = distinct.of_row, len(distinct.first) + np.arange(len(known))
    return np.concatenate([new[distinct.first], known]), answer_of


def _lanes_needed(draws: Draws, design: np.ndarray, count: np.ndarray) -> np.ndarray:
    """How many posterior draws each row needs: few where the person's effect swamps the coefficients' uncertainty."""
    covariance = np.atleast_2d(np.cov(draws.coefficients.T))
    shared = np.einsum("ij,ij->i", design @ covariance, design) + 1e-12
    effect = np.mean(draws.tau**2)
    needed = 2 * shared**2 / (shared + effect / (1 + count * effect / 2)) / QUANTILE_ERROR**2
    counts = np.array(LANE_COUNTS if draws.atoms is None else LANE_COUNTS[1:])
    return np.minimum(counts[np.searchsorted(counts[:-1], needed)], len(draws.tau))


def _lanes(draws: Draws, count: int) -> tuple[np.ndarray, ...]:
    """Draws that stand for them all: evenly spread over tau, and moved to have the coefficients' true mean."""
    chosen = np.argsort(draws.tau, kind="stable")[((np.arange(count) + 0.5) / count * len(draws.tau)).astype(int)]
    coefficients = (
        draws.coefficients[chosen] + draws.coefficients.mean(axis=0) - draws.coefficients[chosen].mean(axis=0)
    )
    if draws.atoms is None or draws.weights is None:
        tau, atoms, log_weights = draws.tau[chosen], np.zeros((count, NODES)), np.zeros((count, NODES))
    else:
        heaviest = np.argsort(-draws.weights[chosen], axis=1)
        weights = np.take_along_axis(draws.weights[chosen], heaviest, axis=1)
        live = max(int((weights.mean(axis=0) > 1e-6).sum()), 2)
        tau, atoms = np.zeros(0), np.take_along_axis(draws.atoms[chosen], heaviest, axis=1)[:, :live]
        log_weights = np.log(np.maximum(weights[:, :live], 1e-30))
    return tuple(np.ascontiguousarray(part.T, np.float32) for part in (coefficients, tau, atoms, log_weights))

"""Outcomes simulated with no change in who ranks where, to show what sampling noise alone does to rankings."""

import numpy as np
from scipy.special import expit, logit, ndtri

from fairweigh.stats.shift import Grouped, fit_coefficients, intercept_shift
from fairweigh.studies.drift.cases import Cases
from fairweigh.studies.drift.profiles import Sample


class SteadyWorld:
    """The real people, with one set of slopes for all cohorts and each cohort's own rate, so that no ranking drifts."""

    def __init__(self, training: Sample, samples: list[Sample], cases: Cases) -> None:
        self.person = cases.person
        if samples[-1].rows == cases.later.rows:  # All later cohorts together stand in for the single ones.
            samples = samples[-1:]
        samples = [training, *samples]
        events = [cases.event[sample.rows] for sample in samples]
        sizes = [len(sample.x) for sample in samples]
        x = np.column_stack(
            [np.vstack([one.x for one in samples]), np.repeat(np.eye(len(sizes)), sizes, axis=0)[:, 1:]]
        )
        profiles = [sample.of_row + start for sample, start in zip(samples, np.cumsum([0, *sizes]), strict=False)]
        fitted = fit_coefficients(Grouped(x, np.concatenate(profiles), np.concatenate(events), None)).logit
        self.risk = np.full(len(cases.event), 0.5)
        residual = np.zeros(len(cases.event))
        for sample, profile, event in zip(samples, profiles, events, strict=True):
            residual[sample.rows] = event - expit(fitted[profile])
        self.likeness = self._likeness(residual, cases)
        # Fitted slopes are spread wider than true ones by their own noise, which would make rankings look too steady.
        gain = 2 * sum(
            _likelihood(fitted[p], e) - _likelihood(logit(e.mean()), e) for p, e in zip(profiles, events, strict=True)
        )
        terms = np.count_nonzero(np.ptp(x[:, : training.x.shape[1]], axis=0))
        kept = np.sqrt(max(1 - terms / max(gain, 1e-9), 0))
        for sample, profile, event in zip(samples, profiles, events, strict=True):
            shrunk = kept * fitted[profile]
            self.risk[sample.rows] = expit(shrunk + intercept_shift(shrunk, event))

    def outcomes(self, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_normal(len(self.risk))
        if self.person is not None:
            shared = rng.standard_normal(self.person.max() + 1)[self.person]
            noise = np.sqrt(self.likeness) * shared + np.sqrt(1 - self.likeness) * noise
        return noise < ndtri(self.risk)

    @staticmethod
    def _likeness(residual: np.ndarray, cases: Cases) -> float:
        """The correlation of a normal trait that would make one person's outcomes as alike as they are."""
        if cases.person is None:
            return 0.0
        counts = np.bincount(cases.person)
        covariance = ((np.bincount(cases.person, residual) ** 2).sum() - residual @ residual) / max(
            counts @ (counts - 1), 1
        )
        density = np.exp(-(ndtri(cases.event.mean()) ** 2) / 2) / np.sqrt(2 * np.pi)
        return float(np.clip(covariance / density**2, 0, 0.95))


def _likelihood(log_odds: np.ndarray, event: np.ndarray) -> float:
    return float(np.sum(event * log_odds - np.logaddexp(0, log_odds)))

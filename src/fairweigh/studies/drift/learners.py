"""The four methods, each trained on a sample's counts by profile and fold."""

from dataclasses import dataclass

import numpy as np

from fairweigh.models.forest import forest_risks
from fairweigh.models.lasso import PenalizedChoice, Tally, cross_validate_counts
from fairweigh.models.lasso.path import fit_paths
from fairweigh.parallel import run_tasks
from fairweigh.studies.drift.cases import Cases
from fairweigh.studies.drift.options import DriftOptions, Method
from fairweigh.studies.drift.profiles import Profiles, Sample

PENALTIES = 12
_TOLERANCE = 1e-7
_NO_PENALTY = np.array([1e-9])  # Logistic regression, kept finite where a rare category has only one outcome.


def penalty_grid(method: str, n: float) -> np.ndarray:
    """From a penalty that leaves almost nothing to one that, at this sample size, changes almost nothing."""
    return np.geomspace(0.2, 0.03 / np.sqrt(n), PENALTIES) if method == "lasso" else np.geomspace(10, 1 / n, PENALTIES)


@dataclass(frozen=True)
class Lesson:
    """What a method learns from: a sample's profiles, with its people and events in each fold that has any."""

    x: np.ndarray
    counts: Tally
    place: np.ndarray  # Each case's column in `counts`.

    @classmethod
    def of(cls, sample: Sample, event: np.ndarray, fold: np.ndarray, weights: np.ndarray | None = None) -> "Lesson":
        """`event` and `fold` cover all cases, and `weights` only the sample's."""
        used = np.bincount(fold[sample.rows]) > 0
        place, shape = (used.cumsum() - 1)[fold[sample.rows]], (len(sample.x), int(used.sum()))
        weights = np.ones(len(place)) if weights is None else weights
        trials, events = (
            np.bincount(sample.of_row * shape[1] + place, each, shape[0] * shape[1]).reshape(shape)
            for each in (weights, weights * event[sample.rows])
        )
        x = sample.x
        if x.size > 30_000 and np.count_nonzero(x) < 0.15 * x.size:
            from scipy.sparse import csr_array

            x = csr_array(x)
        return cls(sample.x, Tally(x, trials, events), place)

    @property
    def teachable(self) -> bool:
        """Whether at least two folds hold each outcome, so that a model can be trained without any one of them."""
        events, trials = self.counts.events.sum(axis=0), self.counts.trials.sum(axis=0)
        return bool(min(np.count_nonzero(events), np.count_nonzero(trials - events > 1e-9)) >= 2)

    def risks(self, method: Method, wanted: np.ndarray, seed: int) -> np.ndarray:
        """Train on every fold, and give the risk of each wanted profile."""
        trials, events = self.counts.trials.sum(axis=1), self.counts.events.sum(axis=1)
        if method == "forest":
            return self._possible(forest_risks(self.x, trials, events, wanted, seed=seed))
        if method == "logistic":
            whole = Tally(self.counts.x, trials[:, None], events[:, None])
            return self._possible(fit_paths(whole, "ridge", _NO_PENALTY, 1, 1e-10)[0].predict(wanted, 0))
        return self._possible(self._tuned(method).predict(wanted))

    def own_risks(self, method: Method, of_row: np.ndarray, seed: int) -> np.ndarray:
        """Each of the sample's cases' risk from the other folds. The folds share one penalty."""
        trials, events = self.counts.trials, self.counts.events
        others = 1 - np.eye(trials.shape[1])
        rest = Tally(self.counts.x, trials @ others, events @ others)
        risks = np.zeros(trials.shape)
        if method == "forest":
            for fold, held in enumerate((trials > 0).T):
                counts = rest.trials[:, fold], rest.events[:, fold]
                risks[held, fold] = forest_risks(self.x, *counts, self.x[held], seed=seed + fold)
        else:
            choice = None if method == "logistic" else self._tuned(method)
            paths = choice.folds if choice else fit_paths(rest, "ridge", _NO_PENALTY, 1, _TOLERANCE)
            for fold, path in enumerate(paths):
                risks[:, fold] = path.predict(self.counts.x, choice.best if choice else 0)
        return self._possible(risks[of_row, self.place])

    def _tuned(self, method: str) -> PenalizedChoice:
        return cross_validate_counts(
            self.counts,
            kind="lasso" if method == "lasso" else "ridge",
            measure="deviance",
            penalties=penalty_grid(method, self.counts.trials.sum()),
            tolerance=_TOLERANCE,
        )

    def _possible(self, risks: np.ndarray) -> np.ndarray:
        """No sample can show that a risk is nearer to 0 or 1 than half a case in its size.

        Rounding lets profiles that a model does not tell apart tie exactly.
        """
        least = 0.5 / self.counts.trials.sum()
        return risks.round(12).clip(least, 1 - least)


@dataclass(frozen=True)
class Model:
    """One method on one set of predictors, trained on the training cohorts.

    `risk` is out of fold for training cases. `score` is what the AUC ranks by. `learned_from` names the columns
    whose weights were learned from the training cases, and is empty for a tool that states its own risks.
    """

    name: str
    method: Method | None  # None for a tool that is monitored.
    risk: np.ndarray
    score: np.ndarray
    learned_from: tuple[str, ...]


@dataclass(frozen=True)
class Family:
    """The models that share a set of predictors."""

    name: str
    training: Sample
    models: list[Model]


def trained_risks(
    training: Sample, cases: Cases, methods: tuple[Method, ...], options: DriftOptions
) -> dict[Method, np.ndarray]:
    """Each case's risk by each method. Every training fold gets its own imputation, scaling and penalty."""
    profiles = training.profiles
    folds = cases.fold[training.rows]

    def predict(fold: int) -> tuple[slice | np.ndarray, list[np.ndarray]]:
        sample = training if fold < 0 else Sample(profiles, np.flatnonzero(folds != fold))
        rows = cases.later.rows if fold < 0 else np.flatnonzero(folds == fold)
        lesson, (x, of_row) = Lesson.of(sample, cases.event, cases.fold), sample.as_seen(rows)
        return rows, [lesson.risks(method, x, options.seed + fold + 1)[of_row] for method in methods]

    risks = np.empty((len(methods), len(cases.event)))
    for rows, part in run_tasks(predict, range(-1, options.folds), jobs=options.jobs, label="Training"):
        risks[:, rows] = part
    return dict(zip(methods, risks, strict=True))


def train_family(name: str, terms: tuple[str, ...], cases: Cases, options: DriftOptions) -> Family:
    training = Sample(Profiles(cases.predictors, terms, cases.training.rows, options), cases.training.rows)
    risks = trained_risks(training, cases, options.methods(), options)
    models = [Model(options.model_name(name, method), method, risk, risk, terms) for method, risk in risks.items()]
    return Family(name, training, models)

"""The cost of simplicity: the scale beside the old tool, the other methods, logistic regression and boosting."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl
from scipy.special import expit

from fairweigh.errors import InputError
from fairweigh.models.points.methods import METHODS, case_losses, logistic_fit, own_bands
from fairweigh.models.points.problem import Scale
from fairweigh.stats.clusters import sum_by_person
from fairweigh.stats.intervals import normal_interval
from fairweigh.stats.logistic import fit_logistic
from fairweigh.stats.roc import auc, paired_difference
from fairweigh.studies.build.cases import Cases, Sample
from fairweigh.studies.build.fitting import Fit
from fairweigh.studies.build.options import BuildOptions

# For some cases, what ranks them and their log odds.
Model = Callable[[Sample], tuple[np.ndarray, np.ndarray]]


def rival_models(cases: Cases, fit: Fit, adopted: Scale, options: BuildOptions) -> dict[str, Model]:
    """Each is fitted to the training sample, and none may use a barred item."""
    usable = [item for item in range(len(cases.candidates)) if item not in fit.limits.barred]
    chosen = {item: adopted.points[item] for item in adopted.items.tolist()}
    others = {item: own_bands(cases.problem, item, fit.limits) for item in usable if item not in chosen}
    models = {"points": _of_scale(adopted)}
    if cases.train.old_score is not None:
        models["old"] = _old(cases.train)
    models["logistic_items"] = _logistic(cases, chosen)
    models["logistic"] = _logistic(cases, chosen | others)
    models["boosting"] = _boosting(cases, usable, options.seed)
    for name, method in METHODS.items():
        if name != options.method:
            try:
                models[name] = _of_scale(method(cases.problem, fit.limits))
            except InputError:  # Kept items may be too rare for any method to weigh anew.
                continue
    return models


def _of_scale(scale: Scale) -> Model:
    return lambda sample: (scale.score(sample.codes), scale.log_odds(sample.codes))


def _old(train: Sample) -> Model:
    line = fit_logistic(np.asarray(train.old_score)[:, None], train.event)
    return lambda sample: (np.asarray(sample.old_score), line.linear(np.asarray(sample.old_score)[:, None]))


def _logistic(cases: Cases, bands: Mapping[int, np.ndarray]) -> Model:
    """A free coefficient for each set of an item's bands that have the same value in `bands`."""
    problem = cases.problem
    terms = [(item, values == value) for item, values in bands.items() for value in np.unique(values)[1:]]
    design = np.array([marked[problem.bands[:, item] - problem.first_band[item]] for item, marked in terms])
    intercept, *slopes = logistic_fit(problem, design.T).coefficients

    def predict(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        log_odds = np.full(len(sample.event), intercept)
        for (item, marked), slope in zip(terms, slopes, strict=True):
            log_odds += (slope * marked)[sample.codes[:, item]]
        return log_odds, log_odds

    return predict


def _boosting(cases: Cases, usable: list[int], seed: int) -> Model:
    """Boosted trees on every candidate cut, stopped when the validation loss stops falling."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    trees = HistGradientBoostingClassifier(
        learning_rate=0.08,
        max_iter=400,
        max_leaf_nodes=8,
        min_samples_leaf=30,
        l2_regularization=10,
        categorical_features=[not cases.candidates[item].shape.ordered for item in usable],
        early_stopping=True,
        random_state=seed % 2**32,
    )
    train, check = cases.train, cases.validation
    with threadpool_limits(1, "openmp"):  # Threads would change the order of sums, and so the last digits.
        trees.fit(train.codes[:, usable], train.event, X_val=check.codes[:, usable], y_val=check.event)

    def predict(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        with threadpool_limits(1, "openmp"):
            log_odds = trees.decision_function(sample.codes[:, usable])
        return log_odds, log_odds

    return predict


def performance_table(models: Mapping[str, Model], samples: Mapping[str, Sample], level: float) -> pl.DataFrame:
    """AUC, log loss and Brier score, each with its paired difference from the scale's (`change`)."""
    rows = []
    for name, sample in samples.items():
        predicted = {model: predict(sample) for model, predict in models.items()}
        ours, our_losses = (
            auc(predicted["points"][0], sample.event, sample.person),
            _losses(predicted["points"][1], sample),
        )
        for model, (rank, log_odds) in predicted.items():
            theirs = auc(rank, sample.event, sample.person)
            found = {"auc": (theirs.interval(level), paired_difference(theirs, ours, sample.person))}
            for metric, losses in _losses(log_odds, sample).items():
                mean = normal_interval(*_mean(losses, sample), level=level, within=(0, np.inf))
                found[metric] = mean, _mean(losses - our_losses[metric], sample)
            for metric, (interval, (change, se)) in found.items():
                limits = normal_interval(change, se if change else np.nan_to_num(se), level=level).row().values()
                keys = {"model": model, "sample": name, "metric": metric, "n": len(rank)}
                rows.append(
                    keys | interval.row() | dict(zip(("change", "change_low", "change_high"), limits, strict=True))
                )
    return pl.DataFrame(rows)


def _losses(log_odds: np.ndarray, sample: Sample) -> dict[str, np.ndarray]:
    return {"log_loss": case_losses(log_odds, sample.event), "brier": (sample.event - expit(log_odds)) ** 2}


def _mean(values: np.ndarray, sample: Sample) -> tuple[float, float]:
    spread = np.linalg.norm(sum_by_person(values - values.mean(), sample.person))
    return float(values.mean()), float(spread) / len(values)

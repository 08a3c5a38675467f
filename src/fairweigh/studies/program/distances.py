"""What "nearest" means: each distance as coordinates between which it is Euclidean."""

from dataclasses import dataclass

import numpy as np

from fairweigh.stats.matching import Space
from fairweigh.stats.patterns import distinct_rows
from fairweigh.stats.weighting import Floats, Mask
from fairweigh.studies.program.fits import OutcomeModel
from fairweigh.studies.program.sample import Sample, is_yes_no

# Unit-length scaling divides by the distance from zero, not by the spread. A predictor whose spread is less than this
# share of that distance, such as a calendar year, would count for under 4% of what it should.
LEAST_SPREAD = 0.2


@dataclass(frozen=True)
class Geometry:
    """The `distance` in use, never "auto", and each term's weight if it is "importance"."""

    distance: str
    space: Space
    importance: dict[str, float]


def geometry(sample: Sample, models: list[OutcomeModel]) -> Geometry:
    options, frame = sample.options, sample.frame
    design, matrix = sample.columns(options.terms, every_level=True)
    distance, importance = _chosen(sample, matrix), {}
    if distance == "propensity":
        log_odds = sample.selection.linear(sample.model.x[:, 1:])
        coordinates = _scaled(log_odds[:, None], np.array([log_odds.std(ddof=1)]))
    elif distance == "mahalanobis":
        coordinates = _whitened(sample.model.x[:, 1:], sample.joined)
    elif distance == "paper":
        coordinates = _scaled(matrix, _root_mean_square(matrix[sample.joined]))
    else:
        coordinates = _scaled(matrix, _within_sd(matrix, sample.joined))
    if distance == "importance":
        given = {term: options.importance.get(term, 1.0) for term in options.terms}
        importance = given if options.importance else _strengths(sample, models)
        # A term's weight is spread over its columns, so that having many categories does not add to it.
        coordinates *= [importance[term] / np.sqrt(design.sources.count(term)) for term in design.sources]
    strata = calipers = None
    if options.exact:
        codes = np.column_stack([frame[column].to_physical().to_numpy() for column in dict.fromkeys(options.exact)])
        strata = distinct_rows(codes).of_row
    if options.calipers:
        calipers = _scaled(frame.select(list(options.calipers)).to_numpy(), np.array([*options.calipers.values()]))
    return Geometry(distance, Space(coordinates, strata, calipers), importance)


def _chosen(sample: Sample, matrix: Floats) -> str:
    if sample.options.distance != "auto":
        return sample.options.distance
    if sample.options.importance:
        return "importance"
    spread, length = matrix.std(axis=0), _root_mean_square(matrix[sample.joined])
    return "standardized" if ((spread > 0) & ((spread < LEAST_SPREAD * length) | (length == 0))).any() else "paper"


def _scaled(matrix: Floats, scales: Floats) -> Floats:
    """Centered too, to keep rounding error under the tolerance for ties. A column with no scale keeps its own."""
    scaled = np.subtract(matrix, matrix.mean(axis=0), order="C")
    scaled /= np.where(scales > 0, scales, 1)
    return scaled


def _root_mean_square(matrix: Floats) -> Floats:
    return np.sqrt((matrix**2).mean(axis=0))


def _within_sd(matrix: Floats, joined: Mask) -> Floats:
    """The standard deviation within the two groups, as MatchIt takes it for its scaled Euclidean distance."""
    squares = np.sum([matrix[arm].var(axis=0) * arm.sum() for arm in (joined, ~joined)], axis=0)
    return np.sqrt(squares / [len(column) if is_yes_no(column) else max(len(column) - 2, 1) for column in matrix.T])


def _whitened(x: Floats, joined: Mask) -> Floats:
    """Coordinates in which the covariance within groups is the identity. Redundant directions are dropped."""
    within = x.T @ x - sum(np.outer(arm @ x, arm @ x) / arm.sum() for arm in (joined, ~joined))
    variances, directions = np.linalg.eigh(within / max(len(x) - 2, 1))
    kept = variances > 1e-10
    return x @ (directions[:, kept] / np.sqrt(variances[kept]))


def _strengths(sample: Sample, models: list[OutcomeModel]) -> dict[str, float]:
    """The spread of each term's part of the outcome model's prediction, the largest being 1 (after Zhao, 2004)."""
    x = sample.model.x
    strengths = {
        term: float(np.sqrt(np.mean([(x[:, part] @ model.slopes[part]).var() for model in models])))
        for term, part in sample.model.parts.items()
    }
    most = max(strengths.values())
    return {term: strength / most if most > 1e-12 else 1.0 for term, strength in strengths.items()}

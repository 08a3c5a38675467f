"""What a reader must know before trusting the estimates."""

from collections.abc import Iterator

import polars as pl

from fairweigh.errors import some
from fairweigh.notes import Note
from fairweigh.stats.balance import effective_size
from fairweigh.studies.program.evaluation import Evaluation
from fairweigh.studies.program.overlap import Alone, beyond_range
from fairweigh.studies.program.wording import METHOD_NAMES, listed_terms

BALANCED = 0.1
LEAST_EFFECTIVE = 50


def cautions(evaluation: Evaluation, alone: list[Alone], headline: str | None, balance: pl.DataFrame) -> Iterator[Note]:
    yield from _overlap(evaluation, alone)
    yield from _missing_methods(evaluation, headline)
    options = evaluation.sample.options
    if options.distance == "auto" and evaluation.distance == "standardized":
        yield Note(
            "distance",
            "Matching used the standardized distance, because unit-length scaling would have all but ignored a "
            "predictor that varies little for its size.",
        )
    weights = evaluation.weights.get(method := headline if headline in evaluation.weights else "weighted")
    if weights is None:
        return
    if min(effective_size(weights[leg.donors]) for leg in evaluation.sample.legs) < LEAST_EFFECTIVE:
        yield Note(
            "few_effective",
            f"After weighting, the comparison rests on the equivalent of fewer than {LEAST_EFFECTIVE} people. The "
            "estimates are fragile, and their intervals may be too narrow.",
        )
    left = balance.filter(pl.col("method") == method, pl.col("difference").abs() > BALANCED)
    if left.height:
        terms = listed_terms(left["predictor"].unique(maintain_order=True), options)
        yield Note(
            "imbalance",
            f"After {METHOD_NAMES[method].lower()}, the groups still differ by more than a tenth of a standard "
            f"deviation on {terms}.",
        )


def _overlap(evaluation: Evaluation, alone: list[Alone]) -> Iterator[Note]:
    sample = evaluation.sample
    if alone:
        who = some(dict.fromkeys(one.who for one in alone), most=8)
        text = f"{{n}} rows have no counterpart in the other group ({who}). No estimate covers them."
        yield Note("no_counterpart", text, sum(len(one.cases) for one in alone))
    if unmatched := int((sample.borrowers & ~evaluation.matching.matched).sum()):
        text = (
            "{n} rows have no match inside the calipers or exact strata. The matching estimates leave them out, and so "
            "describe a narrower group than the other methods do."
        )
        yield Note("unmatched", text, unmatched)
    if evaluation.separated:
        yield Note(
            "no_overlap",
            "The predictors tell the two groups wholly apart, so neither can stand in for the other. Weights cannot be "
            "found, and matches are not alike. Check for a predictor that records taking part.",
        )
    elif (beyond := int(beyond_range(sample).sum())) > 0.01 * sample.borrowers.sum():
        text = (
            "{n} rows are more typical of their own group than anyone in the other group is. For them the estimates "
            "reach beyond the data; the trim option leaves such people out."
        )
        yield Note("beyond_range", text, beyond)


def _missing_methods(evaluation: Evaluation, headline: str | None) -> Iterator[Note]:
    options = evaluation.sample.options
    if evaluation.separated:
        return
    if "entropy_balanced" not in evaluation.weights:
        yield Note(
            "no_balance", "No weights can make the groups' averages equal, so entropy balancing has no estimate."
        )
    if evaluation.cross is None:
        text = (
            f"The doubly robust method needs {2 * options.folds} people in each group for its {options.folds} folds, "
            "so it has no estimate. Others may lack one, or an interval, for the same reason."
        )
        yield Note("too_few", text)
    if headline and headline != options.headline:
        wanted, used = METHOD_NAMES[options.headline], METHOD_NAMES[headline].lower()
        yield Note("headline", f"{wanted} has no estimate, so the findings quote {used} instead.")

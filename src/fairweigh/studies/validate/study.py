"""`validate`, and what each of its tables says about people."""

from fairweigh.report.masking import Disclosure, Follow
from fairweigh.studies.study import Study
from fairweigh.studies.validate.analysis import analyze
from fairweigh.studies.validate.options import ValidateOptions
from fairweigh.studies.validate.story import tell

PAIR = ("score", "outcome")
GROUP = (*PAIR, "by", "group")


def _both_groups(table: str, *shared: str) -> tuple[Follow, Follow]:
    """A comparison gives away either group's figure, given the other's."""
    on = {column: column for column in (*PAIR, "by", *shared)}
    return Follow(table, on | {"group": "group"}), Follow(table, on | {"reference": "group"})


def _comparison(*keys: str, follows: tuple[Follow, ...]) -> Disclosure:
    return Disclosure((*GROUP, "reference", *keys), count=None, follows=follows)


_OF_GROUP = (Follow.same("groups", "by", "group"),)
_OF_AUC = (Follow.same("auc", *GROUP),)
_OF_BANDS = (Follow.same("by_band", *PAIR, "by"),)
_OF_ITEM = (Follow.same("masking_items", *PAIR, "item"),)
_OF_RELEASE = (Follow.same("masking_release", "score", "by", "group", "category"),)

# `roc` and `by_score` have a row for each distinct score, however rare, and stay in Python.
DISCLOSURE = {
    "groups": Disclosure(("by", "group")),
    "scores": Disclosure(("score", "by", "group")),
    "base_rates": Disclosure(("outcome", "by", "group")),
    "characteristics": Disclosure(("column", "value", "by", "group"), splits=("value",), follows=_OF_GROUP),
    "auc": Disclosure((*GROUP, "interval")),
    "cv_auc": Disclosure(PAIR),
    "score_comparisons": Disclosure(("outcome", "first", "second")),
    "score_tests": Disclosure(("outcome",)),
    "auc_gaps": _comparison("summary", follows=_both_groups("auc")),
    "auc_tests": Disclosure((*PAIR, "by"), count=None),
    "by_band": Disclosure((*GROUP, "band"), splits=("band",)),
    "by_category": Disclosure((*GROUP, "category"), splits=("category",)),
    "masking_bands": Disclosure(
        (*GROUP, "category", "side", "band"), splits=(("category", "side", "band"),), published=False
    ),
    "masking_sides": Disclosure((*GROUP, "threshold", "side"), splits=("side",), published=False),
    "roc_bands": Disclosure(PAIR, count=None, follows=_OF_BANDS),
    "net_benefit": Disclosure(PAIR, count=None, follows=_OF_BANDS),
    "steps": Disclosure(
        (*PAIR, "kind", "lower", "upper"),
        count=None,
        follows=tuple(
            Follow(f"by_{kind}", {"score": "score", "outcome": "outcome", "by": "by", end: kind})
            for kind in ("band", "category")
            for end in ("lower", "upper")
        ),
    ),
    "calibration": Disclosure((*GROUP, "metric")),
    "errors": Disclosure(
        (*GROUP, "threshold", "rule", "chosen_from_data", "metric"),
        count=None,
        follows=(Follow.same("masking_sides", *GROUP, "threshold"),),
    ),
    "cv_errors": Disclosure((*GROUP, "metric"), follows=(Follow.same("masking_sides", *GROUP),)),
    "error_gaps": _comparison("threshold", "metric", "summary", follows=_both_groups("masking_sides", "threshold")),
    "equal_score_gaps": _comparison("summary", follows=_both_groups("auc")),
    "models": _comparison("step", "term", follows=_both_groups("auc")),
    "masking_items": Disclosure((*PAIR, "column", "item"), splits=("item",), published=False),
    "items": Disclosure((*PAIR, "item", "contrast"), follows=_OF_ITEM),
    "item_prevalence": Disclosure((*GROUP, "item", "measure"), follows=(*_OF_AUC, *_OF_ITEM)),
    "agreement": Disclosure(("first", "second", "metric")),
    "over_time": Disclosure(
        (*PAIR, "category", "days", "landmark"), follows=(Follow.same("by_category", *PAIR, "by", "category"),)
    ),
    "concordance": Disclosure(GROUP, follows=_OF_AUC),
    "masking_release": Disclosure(("score", "held", "by", "group", "category"), splits=("category",), published=False),
    "detention": Disclosure(("score", "by", "group", "category"), splits=("category",), follows=_OF_RELEASE),
    "detention_scores": Disclosure(("score", "held"), count=None, follows=_OF_RELEASE),
    "bounds": Disclosure((*GROUP, "category"), splits=("category",), follows=_OF_RELEASE),
    "decisions": Disclosure(("metric", "by", "group"), follows=_OF_GROUP),
}

STUDY = Study("validate", ValidateOptions, analyze, DISCLOSURE, tell)

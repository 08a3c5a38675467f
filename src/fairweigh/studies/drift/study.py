"""The `drift` study: its parts, and how its tables are masked."""

from fairweigh.report.masking import Disclosure, Follow
from fairweigh.studies.drift.analysis import analyze
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.story import tell
from fairweigh.studies.study import Study

_TIME = ("sample", "cohort")
_WHO = ("model", *_TIME, "by", "group")
_UPDATE = ("model", "remedy", "every")
_SAME_PEOPLE = Follow.same("performance", *_WHO)
_SAME_PERIOD = Follow.same("periods", *_TIME)
_BASELINE = Follow.same("baseline", "by", "group", "category")

# Only `periods` adds the two samples together. No table gives a group's total over both, and to treat that total as
# known would mask far more than is needed.
DISCLOSURE = {
    "periods": Disclosure(_TIME, splits=(_TIME,)),
    "performance": Disclosure((*_WHO, "metric"), splits=("cohort",), follows=(_SAME_PERIOD,)),
    "baseline": Disclosure((*_TIME, "by", "group", "category"), splits=("category",), published=False),
    "categories": Disclosure((*_TIME, "category"), splits=("cohort", "category"), follows=(_SAME_PERIOD,)),
    "scores": Disclosure(_TIME, splits=("cohort",), follows=(_SAME_PERIOD,)),
    # Bins are joined until none is under `min_cell`, so they need only follow the people whom they divide.
    "calibration": Disclosure((*_WHO, "bin"), count=None, follows=(_SAME_PEOPLE,)),
    "roc": Disclosure((*_WHO, "point"), count=None, follows=(_SAME_PEOPLE,)),
    "alerts": Disclosure(
        (*_WHO, "category", "check"),
        count=None,
        follows=(_SAME_PEOPLE, _BASELINE, Follow.same("categories", *_TIME, "category")),
    ),
    "ranks": Disclosure((*_WHO, "against", "other", "metric"), count=None, follows=(_SAME_PEOPLE,)),
    "quartiles": Disclosure(("model", *_TIME, "old", "new"), splits=("old", "new"), follows=(_SAME_PERIOD,)),
    "coefficients": Disclosure(("predictors", *_TIME, "term"), follows=(_SAME_PERIOD,)),
    "sources": Disclosure(("predictors", *_TIME, "source"), count=None, follows=(_SAME_PERIOD,)),
    "remedies": Disclosure(_UPDATE),
    "backtest": Disclosure((*_UPDATE, *_TIME), count=None, follows=(_SAME_PERIOD,)),
    "placements": Disclosure((*_UPDATE, "threshold", "side"), follows=(Follow.same("remedies", *_UPDATE),)),
}

STUDY = Study("drift", DriftOptions, analyze, DISCLOSURE, tell)

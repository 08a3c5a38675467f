"""`fairweigh.individual`: the study of Lum, Dunson and Johndrow (2021), and what may be published of it."""

from fairweigh.report.masking import OPEN, Disclosure, Follow
from fairweigh.studies.individual.analysis import analyze
from fairweigh.studies.individual.options import IndividualOptions
from fairweigh.studies.individual.report import tell
from fairweigh.studies.study import Study

WHO = ("by", "group")
CELL = ("grouping", *WHO, "risk_group")
IN_GROUP = Follow.same("calibration", *CELL)
VERSUS = Follow("calibration", {"grouping": "grouping", "by": "by", "group": "group", "versus": "risk_group"})
OF_EVERYONE = Follow.same("overall", *WHO)

DISCLOSURE = {
    "samples": Disclosure(("sample", "holdout_from"), splits=("sample",)),
    "releases": Disclosure(("cases",), count="people", splits=("cases",)),
    "coefficients": Disclosure(("term",), count="people"),
    "tau_posterior": OPEN,
    "median_person": OPEN,
    "uncertainty": OPEN,
    "sampler": OPEN,
    "overall": Disclosure(WHO),
    "predicted": Disclosure(("step", "from"), splits=("from",)),
    "thresholds": OPEN,
    "calibration": Disclosure(CELL, splits=("risk_group",)),
    "spread": Disclosure(CELL, count=None, follows=(IN_GROUP,)),
    "densities": Disclosure((*CELL, "risk"), count=None, follows=(IN_GROUP,)),
    "assignment": Disclosure((*CELL, "true_group"), count=None, follows=(IN_GROUP,)),
    "right_group": Disclosure(("grouping", *WHO), count=None, follows=(OF_EVERYONE,)),
    "pairs": Disclosure((*CELL, "versus"), count=None, follows=(IN_GROUP, VERSUS)),
    "intervals": Disclosure(("known", "metric", *WHO), count=None, follows=(OF_EVERYONE,)),
    "interval_bands": Disclosure(("known", "band"), splits=("band",)),
    "interval_length": Disclosure(("known", *CELL, "past"), splits=("risk_group", "past")),
    "flags": Disclosure(("known", "certainty", "threshold", *WHO), count=None, follows=(OF_EVERYONE,)),
    "told_apart": Disclosure(("known",), count="people"),
    "comparison": Disclosure(("metric", "effects")),
    "comparison_quantiles": Disclosure(("summary", "share")),
    "learning": OPEN,
    "scenarios": OPEN,
}

STUDY = Study("individual", IndividualOptions, analyze, DISCLOSURE, tell)

"""`prepare`, put together."""

from fairweigh.report.masking import OPEN, Disclosure, Follow
from fairweigh.studies.prepare.analysis import analyze
from fairweigh.studies.prepare.options import PrepareOptions
from fairweigh.studies.prepare.story import tell
from fairweigh.studies.study import Study

_GROUP = ("by", "group")
_LINK = ("link", *_GROUP)

# A loss has the same `step` in every table, so it is masked in all or none.
# `problems` lists rows with their ids, so it has no rule and reaches no report.
DISCLOSURE = {
    "rules": OPEN,
    "rows": Disclosure(("step", "kind"), splits=("step",)),
    "attrition": Disclosure((*_GROUP, "step", "status"), splits=(("step", "status"),)),
    "link_totals": Disclosure((*_LINK, "step"), splits=("step",), published=False),
    "link_steps": Disclosure((*_LINK, "step"), splits=("step",)),
    "links": Disclosure(_LINK, follows=(Follow.same("link_steps", *_LINK),)),
    "problem_counts": Disclosure(("table", "problem"), follows=(Follow("rows", {"problem": "step"}),)),
}

STUDY = Study("prepare", PrepareOptions, analyze, DISCLOSURE, tell)

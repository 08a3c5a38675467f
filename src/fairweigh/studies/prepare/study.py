"""`prepare`, put together."""

from fairweigh.report.masking import OPEN, Disclosure, Follow
from fairweigh.studies.prepare.analysis import analyze
from fairweigh.studies.prepare.options import PrepareOptions
from fairweigh.studies.prepare.story import tell
from fairweigh.studies.study import Study

# `problems` lists rows with their ids, so it has no rule and reaches no report.
DISCLOSURE = {
    "rules": OPEN,
    "attrition": Disclosure(("by", "group", "step", "status"), splits=(("step", "status"),)),
    "link_methods": Disclosure(("link", "by", "group", "method"), splits=("method",)),
    "links": Disclosure(("link", "by", "group"), follows=(Follow.same("link_methods", "link", "by", "group"),)),
    "problem_counts": Disclosure(("table", "problem")),
}

STUDY = Study("prepare", PrepareOptions, analyze, DISCLOSURE, tell)

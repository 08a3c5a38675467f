"""`score`, put together."""

from fairweigh.report.masking import OPEN, Disclosure
from fairweigh.studies.score.analysis import analyze
from fairweigh.studies.score.options import ScoreOptions
from fairweigh.studies.score.story import tell
from fairweigh.studies.study import Study

_AUDITED = ("result", "label", "status")

DISCLOSURE = {
    "instrument": OPEN,
    "scales": OPEN,
    "scores": Disclosure(("scale", "category", "score"), splits=(("category", "score"),)),
    "levels": Disclosure(("result", "label", "level"), splits=("level",)),
    "items": Disclosure(("scale", "item", "label", "points"), splits=("points",)),
    "blanks": Disclosure(("question", "label")),
    "audit": Disclosure(_AUDITED, splits=("status",)),
    "differences": Disclosure((*_AUDITED, "difference"), splits=(("status", "difference"),)),
    "explanations": Disclosure((*_AUDITED, "explanation"), splits=(("status", "explanation"),)),
}

STUDY = Study("score", ScoreOptions, analyze, DISCLOSURE, tell)

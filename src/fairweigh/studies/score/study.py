"""`score`, put together."""

from fairweigh.report.masking import OPEN, Disclosure, Follow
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
    "items": Disclosure(("scale", "item", "question", "label", "points"), splits=("points",)),
    # A question's blanks are its item's open row, which may be masked to protect another.
    "blanks": Disclosure(("question", "label"), follows=(Follow.same("items", "question"),)),
    "audit": Disclosure(_AUDITED, splits=("status",)),
    "differences": Disclosure((*_AUDITED, "difference"), splits=(("status", "difference"),)),
    "explanations": Disclosure((*_AUDITED, "explanation"), splits=(("status", "explanation"),)),
}

STUDY = Study("score", ScoreOptions, analyze, DISCLOSURE, tell)

"""The program study, and what each of its tables says about people."""

from fairweigh.report.masking import OPEN, Disclosure, Follow
from fairweigh.studies.program.analysis import analyze
from fairweigh.studies.program.options import ProgramOptions
from fairweigh.studies.program.story import tell
from fairweigh.studies.study import Study

# Every figure compares the two arms, so it is about few people if either arm is.
_ARMS = Follow.same("sizes", "by", "group")
_TERM = Follow.same("balance", "term")


def _derived(*keys: str, follows: tuple[Follow, ...] = ()) -> Disclosure:
    return Disclosure(("by", "group", *keys), count=None, follows=(_ARMS, *follows))


def _binned(*keys: str) -> Disclosure:
    return Disclosure(("by", "group", *keys, "arm", "bin"), splits=("bin",), follows=(_ARMS,))


DISCLOSURE = {
    "design": OPEN,
    "sizes": Disclosure(("by", "group", "arm"), splits=("arm",)),
    "estimates": _derived("method", "target", "headline"),
    "everyone": _derived("method", "target", "headline"),
    "differences": OPEN,
    "benchmark": _derived("target"),
    "averted": _derived("target", "scale"),
    "sensitivity": _derived("target", "strength"),
    "tipping": _derived("target"),
    "no_counterpart": Disclosure(("by", "group", "arm", "who"), count="fewest"),
    "distributions": _binned("predictor"),
    "balance": Disclosure(
        ("by", "group", "term", "predictor", "level", "adjusted_for", "method"),
        count="fewest",
        follows=(_ARMS, Follow("distributions", {"predictor": "predictor", "level": "bin"})),
    ),
    "quantiles": _derived("term", "method", "share", follows=(_TERM,)),
    "correlations": _derived(
        "arm", "first", "second", follows=(Follow("balance", {"first": "term"}), Follow("balance", {"second": "term"}))
    ),
    "overlap": _binned(),
    "coverage": _binned("check"),
    "distances": _binned(),
    "reuse": _binned(),
    "weights": _derived("method", "arm"),
    "importance": _derived("predictor"),
    "selection": _derived("term", "reference", follows=(_TERM,)),
    "selection_auc": _derived(),
    "correction": _derived("predictor"),
}

STUDY = Study("program", ProgramOptions, analyze, DISCLOSURE, tell)

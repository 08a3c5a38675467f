"""Which columns an option might mean, from their names and contents. A user must confirm any of them."""

import re
from collections.abc import Callable, Sequence

from fairweigh.data.overview import ColumnOverview

Fits = Callable[[ColumnOverview], bool]


def _number(column: ColumnOverview) -> bool:
    return column.type == "number" and column.distinct > 2


def _two_values(column: ColumnOverview) -> bool:
    return column.type == "yes/no" or (column.type == "text" and column.distinct == 2)


def _groups(most: int) -> Fits:
    return lambda column: column.type in ("text", "number", "yes/no") and 2 <= column.distinct <= most


def _many(column: ColumnOverview) -> bool:
    return column.type in ("text", "number") and column.distinct > 20


def _date(column: ColumnOverview) -> bool:
    return column.type == "date"


_GENDER, _RACE = "sex|gender|monsex|male|female", r"race|newrace|ethnic\w*|hispanic|non ?white"
_FTA, _ARREST = "fta|failure to appear|failed to appear", r"new arrest|new charge|re ?arrest\w*|nca"
_PAST = r"prior\w*|history|previous|past|last year|first|juv\w*"
# Words that rule a column out: the past for any option, and more for some.
_AGAINST = dict.fromkeys(("score", "cohort"), f"{_PAST}|days|months|years|time")
_AGAINST |= dict.fromkeys(("outcome", "fta", "new_charge"), f"{_PAST}|flag|score|risk")
_AGAINST["offense_type"] = f"{_PAST}|level|degree|class"

# For each option: the words that a column's name may hold, likeliest first, and what its values must be like.
_CLUES: dict[str, tuple[tuple[str, ...], Fits]] = {
    "score": (("score|decile", "points|scale|risk|probability"), _number),
    "outcome": ((rf"\w*recid\w*|{_FTA}|{_ARREST}|nvca", r"outcome|return\w*|fail\w*|reconvict\w*|event"), _two_values),
    "by": ((_RACE, _GENDER, "age (group|band|cat|category|range)"), _groups(20)),
    "person": (("(person|defendant|client|offender|subject) ?(id|number)?|sid|pid",), _many),
    "category": (("risk (level|category|group)|score text", "category"), _groups(12)),
    "date": ((r"assess\w*|release\w*|screen\w*", r"date|book\w*|arrest\w*"), _date),
    "cohort": (("cohort", "year|fy"), lambda column: _date(column) or _number(column)),
    "days": (("days (at risk|on release|released)|time at risk",), _number),
    "split": (("county|district|site", "jurisdiction|region|office"), _groups(500)),
    "sentence": (("senttot0", "senttot|sentence|months"), _number),
    "treatment": ((r"treat\w*|arm", r"program|particip\w*"), _two_values),
    "gender": ((_GENDER,), _groups(10)),
    "race": ((_RACE,), _groups(20)),
    "age": (("^age$|age at (arrest|booking|assessment|release)", "age (group|band|cat|category|range)"), _groups(120)),
    "zip_code": (("zip|zipcode|postal",), _groups(2000)),
    "offense_type": (("(offense|charge) (type|category)", "charge|offense"), _groups(50)),
    "charge_level": (("(charge|offense) (level|degree|class)", "felony"), _groups(10)),
    "released": (("released",), _two_values),
    "release_type": (("release type",), _groups(20)),
    "decision": (("decision",), _groups(20)),
    "recommendation": ((r"recommend\w*",), _groups(20)),
    "supervision_level": (("supervision",), _groups(20)),
    "fta": ((_FTA,), _two_values),
    "new_charge": ((_ARREST,), _two_values),
}
_SAME = {"risk_level": "category", "time": "days"}


def ranked(option: str, columns: Sequence[ColumnOverview]) -> list[str]:
    """The columns that could plausibly fill an option, likeliest first. None may be."""
    if (clue := _CLUES.get(_SAME.get(option, option))) is None:
        return []
    patterns, fits = clue
    found = []
    for place, column in enumerate(columns):
        names = [_words(column.name), _words(column.label)]
        ranks = [rank for rank, one in enumerate(patterns) for name in names if re.search(rf"\b({one})\b", name)]
        if ranks and fits(column) and not re.search(rf"\b({_AGAINST.get(option, _PAST)})\b", names[0]):
            found.append((min(ranks), place, column.name))
    return [name for _, _, name in sorted(found)]


def _words(name: str) -> str:
    """`FTAScore` and `fta_score` both become `fta score`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.sub(r"[\W_]+", " ", spaced).lower().strip()

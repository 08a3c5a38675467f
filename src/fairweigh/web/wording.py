"""What the page calls things. An option with no title here goes by its own name."""

import re

# What a question needs of the file, shown beneath it.
NEEDS = {
    "validate": "Needs a score and an outcome for each case.",
    "score": "Needs each person’s answers to the instrument’s questions.",
    "prepare": "Needs jail and court tables, and a .toml file that describes them.",
    "individual": "Needs outcomes and predictors, with some people seen more than once.",
    "sentences": "Needs sentence lengths, and factors that should and should not matter.",
    "drift": "Needs outcomes over several years or cohorts.",
    "program": "Needs a pilot’s participants, and a population or a comparison group.",
    "build": "Needs an outcome and the items to choose among.",
}

TITLES = {
    "any_of": "Combined outcome",
    "as_of": "Records end on",
    "by": "Groups to compare",
    "categorical": "Columns of codes",
    "columns": "Which column answers each question",
    "date_order": "Order of day and month",
    "decimal": "Decimal mark",
    "effect_on": "Whose effect",
    "ended": "Date the case ended",
    "event": "Value that counts as the event",
    "follow_up": "Length of follow-up",
    "holdout_from": "Hold out cases from",
    "irrelevant": "Legally irrelevant factors",
    "jobs": "Cores",
    "keep": "Columns to keep",
    "labels": "Names for columns",
    "level": "Interval level",
    "max_items": "Most items",
    "min_cell": "Smallest group shown",
    "missing": "Values that mean unknown",
    "person": "Person’s id",
    "recorded": "Recorded scores to audit",
    "relevant": "Legally relevant factors",
    "sheet": "Excel sheet",
    "train_until": "Last cohort to train on",
    "treated": "Value that means taking part",
    "unanswered": "Questions with no column",
    "value_labels": "Names for codes",
}

# What each box of a `name=value` row holds, where it is not simply a name and then a value.
BOXES = {
    "agreement": [("Column", "column"), ("Other column", "column")],
    "calipers": [("Column", "column"), ("Most difference", "number")],
    "directions": [("Column", "column"), ("Direction", "choice")],
    "importance": [("Column", "column"), ("Weight", "number")],
    "labels": [("Column", "column"), ("Call it", "text")],
    "own_outcome": [("Score or scale", "text"), ("Outcome", "text")],
    "threshold": [("Score or scale", "text"), ("Threshold", "number")],
    "value_labels": [("Column", "column"), ("Code", "text"), ("Call it", "text")],
}

_CHOICES = {"delong": "DeLong", "mdy": "Month first", "dmy": "Day first", ".": "Point (1.5)", ",": "Comma (1,5)"}

FORMATS = {".html": "Web page", ".pdf": "PDF", ".docx": "Word", ".xlsx": "Excel", ".json": "JSON"}
CASE_FORMATS = {".xlsx": "Excel", ".csv": "CSV", ".parquet": "Parquet"}
FIGURE_FORMATS = {"png": "PNG", "svg": "SVG"}
SHEET_FORMATS = (".pdf", ".docx", ".html")


def title_of(option: str) -> str:
    return TITLES.get(option) or option.replace("_", " ").capitalize()


def without_syntax(text: str) -> str:
    """A hint or an error without its example of what to type on a command line, and with options by their titles."""
    text = re.sub(r"`(\w+)`", lambda name: f"“{title_of(name[1])}”", text)
    return re.sub(r", as in (--[\w-]+ )?\S+=[^\s.,]+", "", text)


def choice_title(choice: str) -> str:
    return _CHOICES.get(choice) or choice[:1].upper() + choice[1:].replace("_", " ")

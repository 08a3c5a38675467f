"""Risk assessment instruments: their file format, and scoring with them."""

from fairweigh.instruments.answers import score_answers
from fairweigh.instruments.file import (
    builtin_names,
    instrument_toml,
    load_instrument,
    load_plan,
    parse_instrument,
    save_instrument,
)
from fairweigh.instruments.model import FORMAT, Instrument
from fairweigh.instruments.plan import Plan, ScalePlan, make_plan

__all__ = [
    "FORMAT",
    "Instrument",
    "Plan",
    "ScalePlan",
    "builtin_names",
    "instrument_toml",
    "load_instrument",
    "load_plan",
    "make_plan",
    "parse_instrument",
    "save_instrument",
    "score_answers",
]

"""The questions that fairweigh answers. Importing this costs nothing, so that `--help` starts at once."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairweigh.studies.options import Options
    from fairweigh.studies.study import Study

QUESTIONS = {
    "validate": "Does the score predict, and equally for everyone?",
    "score": "What does the instrument give each person, and why?",
    "prepare": "How do raw records become one row per case?",
    "individual": "How sure can we be about one person?",
    "sentences": "Which sentences are especially long, and who gets them?",
    "drift": "Has the tool gone stale?",
    "program": "Would the program work for everyone?",
    "build": "What would a better point scale be?",
}


def options_of(name: str) -> "type[Options]":
    """A study's options, without loading its analysis."""
    return getattr(import_module(f"fairweigh.studies.{name}.options"), f"{name.capitalize()}Options")


def study_named(name: str) -> "Study[Any]":
    return import_module(f"fairweigh.studies.{name}.study").STUDY

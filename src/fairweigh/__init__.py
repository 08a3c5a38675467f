"""Score, build, validate and audit the risk assessment instruments used in criminal justice.

Each name is loaded on first use, so that importing fairweigh takes no time.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

    from fairweigh import models
    from fairweigh.errors import InputError
    from fairweigh.notes import Note
    from fairweigh.runner.running import run
    from fairweigh.studies.case import case
    from fairweigh.studies.result import Result
    from fairweigh.studies.sentences.clemency import clemency

    build: Callable[..., Result]
    drift: Callable[..., Result]
    individual: Callable[..., Result]
    prepare: Callable[..., Result]
    program: Callable[..., Result]
    score: Callable[..., Result]
    sentences: Callable[..., Result]
    validate: Callable[..., Result]

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Note",
    "Result",
    "build",
    "case",
    "clemency",
    "drift",
    "individual",
    "models",
    "prepare",
    "program",
    "run",
    "score",
    "sentences",
    "validate",
]

_HOMES = {
    "clemency": "studies.sentences.clemency",
    "InputError": "errors",
    "Note": "notes",
    "Result": "studies.result",
    "case": "studies.case",
    "run": "runner.running",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "models":
        return import_module(f"{__name__}.models")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    globals()[name] = import_module(f"{__name__}.studies.{name}.study").STUDY.function()
    return globals()[name]


def __dir__() -> list[str]:
    return __all__

"""Estimators that fit, predict and save. `RandomProbit` and `HBART` stand on their own."""

from importlib import import_module
from typing import Any

_HOMES = {"RandomProbit": "probit.estimator", "HBART": "hbart.estimator"}
__all__ = ["HBART", "RandomProbit"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

"""Tables that a law or a standard asks for. Each preset is a section of a study file, and none claims compliance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairweigh.studies.study import Study

PRESETS = ("sb36", "nic")  # These read the data. The TRIPOD+AI checklist reads only the report.


def preset_named(name: str) -> "Study[Any]":
    return import_module(f"{__name__}.{name}").STUDY

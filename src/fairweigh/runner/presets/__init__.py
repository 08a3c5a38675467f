"""Tables that a law or a standard asks for. Each preset is a section of a study file, and none claims compliance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairweigh.studies.catalog import options_of
from fairweigh.studies.options import Options

if TYPE_CHECKING:
    from fairweigh.studies.study import Study

PRESETS = ("sb36", "nic")  # These read the data. The TRIPOD+AI checklist reads only the report.


def preset_named(name: str) -> "Study[Any]":
    return import_module(f"{__name__}.{name}").STUDY


def options_for(section: str) -> type[Options]:
    """The options of a study or a preset."""
    return preset_named(section).options if section in PRESETS else options_of(section)

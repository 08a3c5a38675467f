"""Options are declared once, here and in each study's `options.py`. Flags, keys and forms derive from them."""

import datetime
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import pydantic
from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer
from pydantic_core import PydanticUndefined

from fairweigh.errors import InputError, refused
from fairweigh.studies.fields import Kind, fields_of

if TYPE_CHECKING:
    from fairweigh.data.reading import Data
    from fairweigh.data.source import Source


def one_or_several(value: Any) -> Any:
    """Lets an option that takes several values take one as well."""
    if value is None:
        return ()
    return value if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _typed(value: Any) -> Any:
    """A label given as 1, 1.0 or True, as it is written in a file."""
    value = value.item() if getattr(value, "shape", None) == () else value  # One of NumPy's numbers.
    return str(value).lower().removesuffix(".0") if isinstance(value, int | float) else value


def _day(value: Any) -> Any:
    return value.isoformat()[:10] if isinstance(value, datetime.date) else value


def file_name(value: Any) -> str:
    """How a report names a file or an object given as an option: never by its folder or its content."""
    return os.path.basename(value) if isinstance(value, str | os.PathLike) else (f"({type(value).__name__})")  # noqa: PTH119


Several = BeforeValidator(one_or_several)
Label = Annotated[str, BeforeValidator(_typed)]
Moment = Annotated[Label, BeforeValidator(_day)]  # A date, a year, or another ordered label.
Labels = Annotated[tuple[Label, ...], Several]
Numbers = Annotated[tuple[float, ...], Several]
Column = Annotated[str, Kind("column")]
Columns = Annotated[tuple[Column, ...], Several]
# A path, or in Python the thing itself: a second table, or an instrument.
File = Annotated[Any, Kind("file"), PlainSerializer(lambda value: value if value is None else file_name(value))]


def option(help: str, default: Any = PydanticUndefined, *, advanced: bool = False, **limits: Any) -> Any:
    """Declare an option. Without a default it is required. A form folds the `advanced` ones away."""
    return pydantic.Field(default, description=help, json_schema_extra={"advanced": advanced}, **limits)


class Options(BaseModel):
    """What every study takes."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    level: float = option("Level of every interval.", 0.95, advanced=True, ge=0.5, lt=1)
    seed: int = option("Seed of every random draw.", 2020, advanced=True, ge=0)
    jobs: int = option("Cores to use. Results do not depend on it.", 1, advanced=True, ge=1, le=1024)
    min_cell: int = option("Reports mask rows about fewer people than this.", 11, advanced=True, ge=0)
    missing: Labels = option("Values that mean unknown, such as Pending or 999.", (), advanced=True)
    sheet: str | None = option("The Excel sheet to read, where several hold data.", None, advanced=True)
    decimal: Literal[".", ","] | None = option("The decimal mark, where the file leaves doubt.", None, advanced=True)
    date_order: Literal["mdy", "dmy"] | None = option(
        "Whether month or day comes first, where the file leaves doubt.", None, advanced=True
    )
    title: str | None = option("The report's title.", None, advanced=True)
    labels: dict[str, str] = option("What the report calls each column.", {}, advanced=True)
    value_labels: dict[str, dict[Label, str]] = option("What to call each code of a column.", {}, advanced=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any], where: str) -> Self:
        """The options, or an InputError that starts with `where`."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            raise refused(error, where, list(cls.model_fields)) from None

    def label(self, column: str) -> str:
        """What the report calls a column."""
        return self.labels.get(column, column)

    def columns_needed(self) -> list[str] | None:
        """The columns to read, or None for all. By default, those that options of type Column name."""
        named = [getattr(self, field.name) for field in fields_of(type(self)) if field.kind == "column"]
        return list(dict.fromkeys(part for name in strings_in(named) for part in (name, *name.split(":"))))

    def files(self) -> list[str | os.PathLike[str]]:
        """The paths that options of type File name."""
        given = [getattr(self, field.name) for field in fields_of(type(self)) if field.kind == "file"]
        return [value for value in given if isinstance(value, str | os.PathLike)]

    def open(self, data: "Data") -> "Source":
        """Read the needed columns of a file or frame. A Source is already read."""
        from fairweigh.data.source import Source

        if isinstance(data, Source):
            return data
        reading = {name: getattr(self, name) for name in ("sheet", "missing", "decimal", "date_order", "value_labels")}
        return Source(data, self.columns_needed(), **reading)

    def require(self, holds: object, message: str, option: str) -> None:
        """For a model validator: refuse a combination of options, blaming one of them."""
        if not holds:
            raise InputError(message, option=option)


def strings_in(value: Any) -> Iterator[str]:
    """Every string in an option's value, however it is nested."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(part)

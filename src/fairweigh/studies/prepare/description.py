"""What a description of raw records may say. docs/formats/records.md is the guide."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fairweigh.data.reading import path_of
from fairweigh.data.spellings import DateOrder
from fairweigh.errors import InputError, nearest
from fairweigh.files import FilePath, read_toml
from fairweigh.instruments.model import Name, Names, Part, parse_file

FORMAT = 1

Days = Annotated[int, Field(strict=True, ge=0, le=36500)]
Years = Annotated[int, Field(strict=True, ge=1, le=100)]


class Table(Part):
    """Where a table is. From Python, `file` may be a frame."""

    file: Any
    sheet: str | None = None
    date_order: DateOrder | None = None

    COLUMNS: ClassVar[tuple[str, ...]] = ()  # The keys that name a column.
    IDS: ClassVar[dict[str, str]] = {"person": "person", "case": "case"}  # The kind of id that a key names.
    PAIRS: ClassVar[tuple[tuple[str, str], ...]] = ()  # Keys that make no sense without each other.
    EITHER: ClassVar[tuple[str, ...]] = ()

    @property
    def columns(self) -> list[str]:
        return [column for key in self.COLUMNS if (column := getattr(self, key))]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for one, other in self.PAIRS:
            if bool(getattr(self, one)) != bool(getattr(self, other)):
                raise ValueError(f'"{one}" and "{other}" go together')
        if self.EITHER and not any(getattr(self, key) for key in self.EITHER):
            raise ValueError('give "{}", "{}" or both'.format(*self.EITHER))
        if not (path_of(self.file) or hasattr(self.file, "columns")):
            raise ValueError('"file" must be a path in quotes')
        return self


class Assessments(Table):
    id: Name | None = None
    person: Name
    case: Name | None = None
    date: Name
    born: Name | None = None
    keep: Names | None = None

    COLUMNS = ("id", "person", "case", "date", "born")
    IDS = Table.IDS | {"id": "assessment"}


class Bookings(Table):
    id: Name | None = None
    person: Name
    case: Name | None = None
    date: Name
    released: Name
    born: Name | None = None
    type: Name | None = None
    arrests: Names = ()
    not_arrests: Names = ()
    all_arrests: bool = Field(False, strict=True)
    release_type: Name | None = None
    not_released: Names = ()
    keep: Names = ()

    COLUMNS = ("id", "person", "case", "date", "released", "born", "type", "release_type")
    IDS = Table.IDS | {"id": "booking"}
    PAIRS = (("type", "arrests"), ("release_type", "not_released"))

    @model_validator(mode="after")
    def _types_differ(self) -> Self:
        if both := {kind.lower() for kind in self.arrests} & {kind.lower() for kind in self.not_arrests}:
            raise ValueError(f'"{min(both)}" is in both "arrests" and "not_arrests"')
        if self.not_arrests and not self.type:
            raise ValueError('"not_arrests" needs "type" and "arrests"')
        if self.all_arrests == bool(self.type):
            raise ValueError(
                'bookings for a warrant, a transfer or a sentence are not new arrests. Either give "type", "arrests" '
                'and "not_arrests", or, if the table holds only new arrests, set all_arrests = true'
            )
        return self


class Court(Table):
    case: Name
    person: Name
    filed: Name
    disposed: Name
    disposition: Name | None = None
    convictions: Names = ()
    sentence_days: Name | None = None
    keep: Names = ()

    COLUMNS = ("case", "person", "filed", "disposed", "disposition", "sentence_days")

    @model_validator(mode="after")
    def _has_disposition(self) -> Self:
        if self.convictions and not self.disposition:
            raise ValueError('"convictions" needs "disposition"')
        return self


class Flag(Part):
    """The charges whose `column` (by default, their code) holds one of `values`, or else says yes."""

    column: Name | None = None
    values: Names = ()

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.column or self.values):
            raise ValueError('a flag needs "values", a yes/no "column", or both')
        return self


class Charges(Table):
    booking: Name | None = None
    case: Name | None = None
    code: Name
    rank_by: Name | None = None
    ranking: Names = ()
    convicted: Name | None = None
    flags: dict[Name, Annotated[Flag, BeforeValidator(lambda x: {"values": x} if isinstance(x, list) else x)]] = Field(
        {}, max_length=50
    )

    COLUMNS = ("booking", "case", "code", "rank_by", "convicted")
    IDS: ClassVar[dict[str, str]] = {"booking": "booking", "case": "case"}
    EITHER = ("booking", "case")

    @property
    def columns(self) -> list[str]:
        return [*super().columns, *(flag.column for flag in self.flags.values() if flag.column)]


class Warrants(Table):
    case: Name | None = None
    person: Name | None = None
    date: Name
    type: Name | None = None
    fta: Names = ()

    COLUMNS = ("case", "person", "date", "type")
    PAIRS = (("type", "fta"),)
    EITHER = ("case", "person")


class Count(Part):
    """One column of history."""

    name: Name
    count: Literal["arrests", "convictions", "incarcerations", "ftas", "pending_cases"]
    flag: Name | None = None
    without_flag: Name | None = None
    within_years: Years | None = None
    older_than_years: Years | None = None
    any: bool = False

    @model_validator(mode="after")
    def _can_be_counted(self) -> Self:
        if self.count == "pending_cases" and (self.within_years or self.older_than_years):
            raise ValueError("pending cases are counted on one day, and take no years")
        if self.count == "ftas" and (self.flag or self.without_flag):
            raise ValueError("failures to appear take no flag")
        if self.flag and self.without_flag:
            raise ValueError('give "flag" or "without_flag", not both')
        if self.within_years and self.within_years <= (self.older_than_years or 0):
            raise ValueError('"within_years" must be more than "older_than_years"')
        return self


class Rules(Part):
    booking_days: Days = 2
    filing_days: Days = 2
    follow_up_days: Annotated[Days, Field(ge=1)] | None = None
    incarceration_days: Days = 14


class Description(Part):
    """A jurisdiction's tables, and the rules that make cases of them."""

    format: int = Field(strict=True, ge=1)
    as_of: date = Field(ge=date(1900, 1, 1), le=date(2999, 12, 31))
    date_order: DateOrder | None = None
    missing: Names = ()
    rules: Rules = Rules()
    assessments: Assessments | None = None
    bookings: Bookings
    court: Court
    charges: Charges | None = None
    warrants: Annotated[tuple[Warrants, ...], BeforeValidator(lambda x: [x] if isinstance(x, Mapping) else x)] = ()
    history: tuple[Count, ...] = Field((), max_length=200)

    @property
    def tables(self) -> dict[str, Table]:
        """Each table, by the name that reports give it."""
        single = {key: getattr(self, key) for key in ("assessments", "bookings", "court", "charges")}
        return {name: table for name, table in single.items() if table} | self.named_warrants

    @property
    def named_warrants(self) -> dict[str, Warrants]:
        several = len(self.warrants) > 1
        return {f"warrants {n}" if several else "warrants": table for n, table in enumerate(self.warrants, 1)}

    @property
    def start(self) -> str:
        """The table whose rows become cases."""
        return "assessments" if self.assessments else "bookings"

    @property
    def flags(self) -> list[str]:
        return list(self.charges.flags) if self.charges else []

    @property
    def counts(self) -> list[Count]:
        """The usual history counts that these tables allow, then the description's own."""
        usual: dict[str, dict[str, Any]] = {
            "arrests": {"count": "arrests"},
            "arrests_last_year": {"count": "arrests", "within_years": 1},
            "convictions": {"count": "convictions"},
            "incarcerations": {"count": "incarcerations"},
            "pending_cases": {"count": "pending_cases"},
            "ftas": {"count": "ftas"},
            "ftas_last_year": {"count": "ftas", "within_years": 1},
            "ftas_last_two_years": {"count": "ftas", "within_years": 2},
            "older_ftas": {"count": "ftas", "older_than_years": 2},
        }
        for flag in self.flags:
            usual |= {
                f"{flag}_{what}": {"count": what, "flag": flag} for what in ("arrests", "convictions", "pending_cases")
            }
        counts = [Count(name=f"history_{name}", **keys) for name, keys in usual.items()]
        return [*(count for count in counts if not self._lacks(count)), *self.history]

    def _lacks(self, count: Count) -> str | None:
        needs = {
            "convictions": (self.court.convictions, '"convictions" under [court]'),
            "incarcerations": (self.court.sentence_days, '"sentence_days" under [court]'),
            "ftas": (self.warrants, "a [[warrants]] table"),
        }
        given, what = needs.get(count.count, (True, ""))
        return None if given else what

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        for count in self.history:
            if lack := self._lacks(count):
                raise ValueError(f'history "{count.name}" needs {lack}')
            if (flag := count.flag or count.without_flag) and flag not in self.flags:
                raise ValueError(
                    f'history "{count.name}": "{flag}" is not in [charges.flags]. {nearest(flag, self.flags)}'
                )
        if self.charges and self.charges.booking and not self.bookings.id:
            raise ValueError('"booking" under [charges] needs "id" under [bookings]')
        return self


_KEYS = sorted(
    {
        key
        for part in (Assessments, Bookings, Court, Flag, Charges, Warrants, Count, Rules, Description)
        for key in part.model_fields
    }
)


def load_description(source: FilePath | Mapping[str, Any]) -> tuple[Description, Path]:
    """A checked description, and the folder that its paths start from."""
    if isinstance(source, Mapping):
        content, where, folder = source, "The description", Path()
    elif (path := path_of(source)) and path.suffix.lower() == ".toml":
        content, where, folder = read_toml(path), path.name, path.parent
    else:
        raise InputError("prepare takes a .toml file that describes your tables, not a table itself.", option="data")
    return parse_file(Description, content, where, newest=FORMAT, keys=_KEYS, option="data"), folder


def files_named(source: FilePath | Mapping[str, Any]) -> list[Path]:
    """The files that a description would read. None of them is opened."""
    description, folder = load_description(source)
    return list(dict.fromkeys(folder / path for table in description.tables.values() if (path := path_of(table.file))))

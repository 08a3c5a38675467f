"""The preset for Sentencing Commission and JUSTFAIR files."""

from collections.abc import Iterable, Mapping

import polars as pl

from fairweigh.data.design import columns_in
from fairweigh.data.source import MISSING, Source, levels_of
from fairweigh.data.table import folded
from fairweigh.errors import InputError
from fairweigh.studies.sentences import federal_codes as codes
from fairweigh.studies.sentences.options import SentencesOptions


def applies(source: Source, options: SentencesOptions) -> bool:
    """Whether to read the file as a federal one."""
    if options.preset != "auto":
        return options.preset == "federal"
    return sum(map(source.has, codes.SIGNATURE)) >= 3


def completed(source: Source, options: SentencesOptions) -> SentencesOptions:
    """The options, with each list that the user left empty filled from the columns that the file has."""

    def present(entries: Iterable[str], taken: Iterable[str] = ()) -> tuple[str, ...]:
        used = set(map(folded, taken))
        firsts = (next((name for name in entry.split("|") if _has(source, name)), None) for entry in entries)
        return tuple(name for name in firsts if name and folded(name) not in used)

    relevant = options.relevant or present(codes.RELEVANT, columns_in(options.irrelevant))
    irrelevant = options.irrelevant
    if not irrelevant:
        irrelevant = present(codes.IRRELEVANT, relevant)
        irrelevant += tuple(term for term in codes.INTERACTIONS if set(term.split(":")) <= set(irrelevant))
    ranges = [pair for pair in (("GLMIN", "GLMAX"), ("XMINSOR", "XMAXSOR")) if all(map(source.has, pair))]
    filled = {
        "sentence": options.sentence or next(iter(present(["SENTTOT0|SENTTOT"])), None),
        "relevant": relevant,
        "irrelevant": irrelevant,
        "by": options.by or present([codes.JUDGE], relevant),
        "guideline": options.guideline or (ranges[0] if ranges else ()),
        "statutory_minimum": options.statutory_minimum or next(iter(present(["STATMIN"])), None),
        "case_id": options.case_id or next(iter(present([codes.CASE_ID])), None),
        "comparable": options.comparable or tuple(name for name in relevant if name.upper() in codes.COMPARABLE),
        "cap": options.cap or codes.CAP,
    }
    named = [*relevant, *columns_in(irrelevant), *options.by, codes.JUDGE]
    known = {folded(name): label for name, label in codes.LABELS.items() if _has(source, name)}
    labels = {name: known[folded(name)] for name in named if folded(name) in known}
    return options.model_copy(update={**filled, "labels": labels | options.labels})


def _has(source: Source, name: str) -> bool:
    if name in codes.OF_THE_JUDGE and not any(map(source.has, codes.JUSTFAIR)):
        return False
    return source.has(name) or (name == "PreBooker" and source.has(codes.COMMISSIONED))


def months(source: Source, column: str, cap: float) -> pl.Series:
    """Months of prison: 0 for a fine or probation, the cap for life or death, and null for a term not stated."""
    sentence = source.numbers(column)
    if column.upper() == "TOTPRISN":
        return sentence.replace(
            {codes.UNDER_A_DAY: 0.0, codes.LIFE: cap, codes.TERM_NOT_STATED: None, codes.DEATH: cap}
        )
    if column.upper() not in ("SENTTOT", "SENTTOT0"):
        return sentence
    life = (sentence == codes.LIFE_AS_MONTHS).fill_null(False)
    if source.has("SENTIMP"):
        no_prison = source.numbers("SENTIMP").is_in([float(code) for code in codes.NO_PRISON])
        sentence = sentence.set((sentence.is_null() & no_prison).fill_null(False), 0.0)
    elif column.upper() == "SENTTOT" and sentence.has_nulls():
        raise InputError(
            f"{source.name}: SENTTOT is blank both for probation and for an unknown sentence, and without SENTIMP "
            "the two cannot be told apart. Add SENTIMP to the file, or use SENTTOT0.",
            column=column,
        )
    if source.has("TOTPRISN"):
        term = source.numbers("TOTPRISN").fill_null(-1)
        life = (life & (term.floor() != codes.LIFE_AS_MONTHS)) | (term == codes.LIFE) | (term == codes.DEATH)
        sentence = sentence.set(term == codes.TERM_NOT_STATED, None)
    return sentence.set(life, cap)


def factor(source: Source, column: str) -> pl.Series | None:
    """A coded column as labeled groups, or None where the preset has nothing to add."""
    if column == "PreBooker" and not source.has(column):
        # Booker was decided on January 12, 2005, so the year is enough.
        year = source.text(codes.COMMISSIONED).str.extract(r"((?:19|20)\d\d)").cast(pl.Int32)
        served = (year < 2005).replace_strict({True: "Yes", False: "No"}, default=MISSING, return_dtype=pl.String)
        return served.cast(pl.Enum(["No", "Yes", MISSING])).alias(column)
    if column.upper() not in codes.CODES:
        return None
    groups = source.groups(column)
    names = [named(level, codes.CODES[column.upper()]) for level in levels_of(groups)]
    return groups.replace_strict(levels_of(groups), names, return_dtype=pl.Enum(list(dict.fromkeys(names))))


def named(code: str, names: Mapping[int, str]) -> str:
    """A code's name. Anything that is not a code is already a name."""
    digits = code.removesuffix(".0")
    return names.get(int(digits), f"Code {int(digits)}") if digits.isdecimal() else code

"""Several sections' reports joined into one, under one summary."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from fairweigh import __version__
from fairweigh.report.blocks import Block, Chart, Document, Finding, Heading, Text
from fairweigh.report.words import counted
from fairweigh.runner.plan import MAKERS, Paragraphs, Plan
from fairweigh.runner.presets import tripod

SUMMARY = "Summary"


def assemble(plan: Plan, site: str, sections: Mapping[str, Document]) -> Document:
    """The authors' opening, the summary, each section, the authors' close, and any checklist.

    A report of one section needs no summary, and is that section's own report.
    """
    settings, first = plan.settings, next(iter(sections.values()))
    paragraphs = [one for one in settings.paragraphs if one.sites or not site]
    studies, alone = {step.id: step.study for step in plan.steps}, len(sections) == 1
    parts: list[tuple[str, list[Block]]] = [("", list(_written(paragraphs, "start", 1)))]
    if not alone:
        parts.append(("summary", list(_summary(sections, studies))))
    for name, section in sections.items():
        own = list(_written(paragraphs, name, 1 if alone else 2))
        parts.append((studies.get(name, name), [*own, *section.blocks] if alone else _nested(name, section, own)))
    parts.append(("", list(_written(paragraphs, "end", 1))))
    blocks = [block for _, own in parts for block in own]
    if settings.tripod is not None:
        blocks += tripod.checklist(parts, {item: one.heading for one in paragraphs for item in one.tripod})
    title = settings.title or (first.title if alone else "Risk assessment report")
    return Document(
        f"{title}: {site}" if site else title,
        settings.subtitle or (first.subtitle if alone else ""),
        tuple(blocks),
        {f"{name}.{table}": frame for name, section in sections.items() for table, frame in section.tables.items()},
        {
            "version": __version__,
            "site": site or None,
            "studies": {name: dict(section.provenance) for name, section in sections.items() if section.provenance},
        },
    )


def summary_of(document: Document) -> Document:
    """What to print of a report: its summary alone, if it has one."""
    following = enumerate(pairwise(document.blocks), start=1)
    start = next(
        (
            place
            for place, (one, after) in following
            if one == Heading(SUMMARY) and isinstance(after, Heading) and after.level == 3
        ),
        None,
    )
    if start is None:
        return document
    rest = document.blocks[start:]
    end = next(place for place, block in enumerate(rest) if isinstance(block, Heading) and block.level == 1)
    return replace(document, blocks=rest[:end])


def _summary(sections: Mapping[str, Document], studies: Mapping[str, str]) -> Iterator[Block]:
    """The studies' leading findings, and then how the cases were made."""
    yield Heading(SUMMARY)
    for name in sorted(sections, key=lambda name: studies.get(name) in MAKERS):
        section, study = sections[name], studies.get(name, name)
        findings = [block for block in section.blocks if isinstance(block, Finding)]
        # Whether a score works equally for everyone is a validation's main finding, wherever it stands.
        shown = findings if study in ("validate", "sites") else findings[: 1 if study in MAKERS else 2]
        yield Heading(section.title, 3)
        yield from shown
        rest = [(len(findings) - len(shown), "more finding"), (len(section.notes), "caution")]
        if more := [counted(n, what) for n, what in rest if n]:
            yield Text(f"Its section has {' and '.join(more)}.")


def _nested(name: str, section: Document, own: Sequence[Block]) -> list[Block]:
    def lowered(block: Block) -> Block:
        if isinstance(block, Heading):
            return Heading(block.text, min(block.level + 1, 3))
        return replace(block, name=f"{name}.{block.name}") if isinstance(block, Chart) else block

    subtitle = [Text(f"{section.subtitle.rstrip('.')}.")] if section.subtitle else []
    return [Heading(section.title), *subtitle, *own, *map(lowered, section.blocks)]


def _written(paragraphs: Sequence[Paragraphs], place: str, level: int) -> Iterator[Block]:
    """A blank line starts a new paragraph. Other line breaks are only the file's."""
    for one in paragraphs:
        if one.place == place:
            yield from [Heading(one.heading, level)] if one.heading else ()
            yield from (Text(re.sub(r"\s*\n\s*", " ", part)) for part in re.split(r"\n\s*\n", one.text.strip()))

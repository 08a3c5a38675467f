"""A study's report in the order in which a judge reads it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairweigh.notes import Note
from fairweigh.report.blocks import Block, Bullets, Finding, Heading, Table, Text


@dataclass(frozen=True)
class Story:
    """Findings first; then the `body` of sections, figures and tables; what the analysis cannot show; methods."""

    title: str
    subtitle: str
    findings: Sequence[Finding]
    body: Sequence[Block]
    limits: Sequence[str]
    methods: Sequence[str]

    def blocks(self, notes: Sequence[Note], provenance: Mapping[str, Any]) -> Iterator[Block]:
        yield Heading("Findings")
        yield from self.findings
        if notes:
            yield Heading("Cautions", 2)
            yield from notes
        yield from (block for block in self.body if not isinstance(block, Table) or block.rows)
        if self.limits:
            yield Heading("What this analysis cannot show")
            yield Bullets(tuple(self.limits))
        yield Heading("Methods")
        yield from map(Text, self.methods)
        yield _record(provenance)


def _record(provenance: Mapping[str, Any]) -> Table:
    def worded(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{key}: {worded(inner)}" for key, inner in value.items())
        return ", ".join(map(worded, value)) if isinstance(value, list) else str(value)

    rows = [("Software", f"fairweigh {provenance['version']}, {provenance['study']}")]
    rows += [("Input", f"{one['name']}, SHA-256 {one['sha256']}") for one in provenance["inputs"]]
    rows += [(name, worded(value)) for name, value in provenance["options"].items() if value not in (None, [], {})]
    return Table("How to repeat this analysis", ("Setting", "Value"), tuple(rows), (False, False), detail=True)

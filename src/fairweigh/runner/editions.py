"""The statewide report and each site's, masked as one, since a reader may hold them all."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from fairweigh.notes import Note
from fairweigh.report.blocks import Document, Finding
from fairweigh.report.masking import Place, mask_together
from fairweigh.report.sums import STATEWIDE
from fairweigh.runner.assembly import assemble
from fairweigh.runner.comparison import Published, compare_sites
from fairweigh.runner.plan import Plan, Step
from fairweigh.runner.steps import Skipped
from fairweigh.studies.catalog import QUESTIONS
from fairweigh.studies.result import Result

Tables = Mapping[str, pl.DataFrame]
BySite = Mapping[str, Mapping[str, Result | Skipped]]


@dataclass(frozen=True)
class Edition:
    """All that one report is made from, in a form that can be sent to a worker."""

    plan: Plan
    site: str
    outcomes: Mapping[str, Result | Skipped]
    masked: Mapping[str, Tables]
    sites: Published = field(default_factory=dict)

    def document(self) -> Document:
        sections = {step.id: self._section(step) for step in self.plan.steps if step.id in self.outcomes}
        if self.sites:
            sections["sites"] = compare_sites(self.plan, self.masked, self.sites)
        return assemble(self.plan, self.site, sections)

    def _section(self, step: Step) -> Document:
        outcome = self.outcomes[step.id]
        if isinstance(outcome, Result):
            return outcome.told(self.masked[step.id])
        finding = Finding(QUESTIONS.get(step.study, "What do the tables show?"), f"Not answered. {outcome.reason}")
        return Document(step.options.title or f"Not run: {step.id}", "", (finding,))


def editions(plan: Plan, by_site: BySite) -> dict[str, Edition]:
    """The statewide edition, and then one for each site that has any result."""
    rules = {step.id: step.definition.disclosure for step in plan.steps}
    parts = {
        Place(name, site): (outcome.tables if isinstance(outcome, Result) else {}, rules[name])
        for site, outcomes in by_site.items()
        for name, outcome in outcomes.items()
    }
    masked = mask_together(parts, plan.min_cell)
    made, published = {}, {}
    for site, outcomes in by_site.items():
        tables = {name: masked[Place(name, site)] for name in outcomes}
        light = {name: _for_report(outcome) for name, outcome in outcomes.items()}
        if site == STATEWIDE or any(tables.values()):
            made[site] = Edition(plan, site, light, tables)
        if site != STATEWIDE:
            published[site] = {name: one if isinstance(one, Skipped) else tables[name] for name, one in light.items()}
    statewide = {name: _guarded(plan, name, outcome, by_site) for name, outcome in made[STATEWIDE].outcomes.items()}
    return made | {STATEWIDE: replace(made[STATEWIDE], outcomes=statewide, sites=published)}


def _for_report(outcome: Result | Skipped) -> Result | Skipped:
    return replace(outcome, detail="") if isinstance(outcome, Skipped) else replace(outcome, cases=None, model=None)


def _guarded(plan: Plan, name: str, outcome: Result | Skipped, by_site: BySite) -> Result | Skipped:
    """Without any count in a statewide note from which the sites' notes would leave a small one."""
    at_sites = [outcomes[name] for site, outcomes in by_site.items() if site != STATEWIDE and name in outcomes]
    if isinstance(outcome, Skipped) or not at_sites:
        return outcome
    theirs = [note for result in at_sites if isinstance(result, Result) for note in result.notes]

    def guarded(note: Note) -> Note:
        stated = sum(one.n for one in theirs if one.text == note.text and one.n and one.n >= plan.min_cell)
        if note.n and stated and 0 < note.n - stated < plan.min_cell:
            return Note(note.code, note.worded(withheld=True))
        return note

    return replace(outcome, notes=tuple(map(guarded, outcome.notes)))

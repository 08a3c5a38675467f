"""From a county's raw tables to a validation report, on simulated data.

    python examples/records_to_report.py [FOLDER]

To use your own records, copy the records.toml that this writes, and point it at your files.
"""

import sys
from pathlib import Path

import fairweigh as fw
from fairweigh.data.simulate.county import simulate_county

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "county-example")
records = simulate_county(people=5000).write(folder)

# 1. Link the jail, court, charge, warrant and assessment tables into one row per case.
prepared = fw.prepare(records, by=["race", "sex"], title="Simulated county: from records to cases")
prepared.save(folder / "1-linking.html")
prepared.save_cases(folder / "cases.csv")
prepared.tables["problems"].write_csv(folder / "problems.csv")

# 2. Score the answers afresh, and compare with the scores that the agency recorded.
scored = fw.score(
    prepared.cases,
    instrument="cpat-r",
    recorded={"cpat_r": "recorded_score"},
    keep="case",
    title="Simulated county: audit of the recorded scores",
)
scored.save(folder / "2-scores.html")
scored.save_cases(folder / "scores.csv")

# 3. Check the instrument against what happened to the people who were released.
validated = fw.validate(
    prepared.cases,
    instrument="cpat-r",
    outcome="fta_or_new_arrest",
    time="fta_or_new_arrest_days",
    by=["race", "sex"],
    person="person",
    released="released",
    recommendation="recommendation",
    decision="decision",
    order=["release", "supervise", "detain"],
    title="Simulated county: validation of the CPAT-R",
)
print(validated)
print(f"\nWrote {validated.save(folder / '3-validation.html')}, beside the reports on linking and scoring.")

"""Many sites: 58 against one, and two workers against one. Run it on two cores.

Every run is a whole `fairweigh run`, from reading the file to the last site's HTML report. One site is the same
command on one site's rows, once as a whole command and once in a warm process, which leaves out start-up.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import FAIRWEIGH, SMOKE, child, compare, record, seconds

import fairweigh as fw
from fairweigh.data.simulate.pretrial import simulate_cases

SITES, CASES = (3, 300) if SMOKE else (58, 2000)
STUDY = """format = 1
data = "{name}.parquet"
out = "{name}.{suffix}"
{split}
[validate]
score = "score"
outcome = "fta"
by = "race"
"""


def study(folder, name, sizes, suffix="html"):
    cases = simulate_cases(int(sum(sizes)), seed=58)
    counties = np.repeat([f"County {number}" for number in range(1, len(sizes) + 1)], sizes)
    cases.with_columns(county=pl.Series(counties)).write_parquet(folder / f"{name}.parquet")
    split = 'split = "county"' if len(sizes) > 1 else ""
    (folder / f"{name}.toml").write_text(STUDY.format(name=name, suffix=suffix, split=split))
    return folder / f"{name}.toml"


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    one, many = study(folder, "one", [CASES]), study(folder, "many", [CASES] * SITES)
    warm = seconds(lambda: fw.run(one, fresh=True), repeats=2)
    alone, _ = child(FAIRWEIGH, "run", one, "--fresh")
    serial, memory = child(FAIRWEIGH, "run", many, "--fresh")
    paired, _ = child(FAIRWEIGH, "run", many, "--fresh", "--jobs", 2)
    work = f"{SITES} sites of {CASES:,} cases"
    compare(work, serial, f"{SITES} commands for one site", SITES * alone, 1)
    record(f"{work}, against one site in a warm process", f"{serial / warm:.1f}x ({warm:.2f} s); {memory:,.0f} MB")
    compare(f"{work}, two workers", paired, "one worker", serial, 1.7)

    # Sites of very unequal size need the most masking. JSON has no figures, so this times analysis and masking.
    sizes = np.geomspace(20, 5 * CASES, SITES).astype(int)
    took, memory = child(FAIRWEIGH, "run", study(folder, "uneven", sizes, "json"))
    record(f"{SITES} sites of {sizes[0]} to {sizes[-1]:,} cases, as JSON", f"{took:.3g} s; {memory:,.0f} MB")

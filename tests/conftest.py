import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    """`real_data("compas.csv")` is that file's path. The test is skipped where the file is absent."""
    folder = Path(os.environ.get("FAIRWEIGH_DATA", ROOT.parent / "shared" / "data"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"{name} is not distributed with fairweigh; set FAIRWEIGH_DATA to the folder that holds it")
        return folder / name

    return find


@pytest.fixture(scope="session")
def reference():
    """`reference("validate")` is the frozen output of tests/reference/validate.R."""
    return lambda name: json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())

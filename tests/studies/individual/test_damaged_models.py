"""Seeded damage to both kinds of saved model: each file either answers or raises InputError."""

import copy
import json
import random
from pathlib import Path

import numpy as np
import pytest

from fairweigh.errors import InputError
from fairweigh.models import RandomProbit
from fairweigh.models.archive import read_archive, save_archive
from fairweigh.studies.case import case

STORED = Path(__file__).parents[2] / "stored"
VALUES = [None, True, -1, 0, 2.0, 1e308, "", "age", [], ["a", "a"], [[]], {}, {"a": ["b"]}]
ARRAY_DAMAGE = [
    lambda values: values[:0],
    lambda values: values[1:],
    lambda values: values[None],
    lambda values: values.ravel()[0],
    lambda values: values.astype(str),
    *(lambda values, by=by: values.astype(float) * by for by in (0, -1, 1e-310, 1e3, 1e40, np.nan)),
]


def places(node, path=()):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield (*path, key)
        yield from places(node[key], (*path, key))


def damaged_files(original, target, rng):
    header, arrays = read_archive(original)
    for *parents, key in places(header):
        for value in rng.sample(VALUES, 3):
            changed = node = copy.deepcopy(header)
            for parent in parents:
                node = node[parent]
            node[key] = value
            yield save_archive(target, changed["kind"], changed["format"], changed, arrays)
    for name in arrays:
        for damage in ARRAY_DAMAGE:
            yield save_archive(target, header["kind"], 1, header, {**arrays, name: damage(arrays[name])})
    for _ in range(40):
        content = bytearray(original.read_bytes())
        content[rng.randrange(-300, 300)] = rng.randrange(256)
        target.write_bytes(content[: rng.choice([None, None, rng.randrange(len(content))])])
        yield target


def sheet_risk(path, frozen):
    return case(path, frozen["answers"]).tables["risk"]["estimate"].item()


def estimator_risk(path, frozen):
    return RandomProbit.load(path).predict_risk(frozen["X"], history=(frozen["X"], [1])).mean[0]


@pytest.mark.parametrize(("name", "risk"), [("individual-1", sheet_risk), ("random-probit-1", estimator_risk)])
def test_a_damaged_model_answers_or_is_refused(name, risk, tmp_path):
    frozen, refused = json.loads((STORED / f"{name}.json").read_text()), 0
    for path in damaged_files(STORED / f"{name}.npz", tmp_path / "model.npz", random.Random(0)):
        try:
            assert 0 <= risk(path, frozen) <= 1
        except InputError:
            refused += 1
    assert refused > 80

"""Whatever is done to a saved model, only InputError may come out."""

import contextlib
import copy
import json
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairweigh as fw
from fairweigh.models.archive import read_archive

STORED = Path(__file__).parents[2] / "stored"
CLIENT = {"guideline_min": 57, "guideline_max": 71, "offense": "Firearms", "history_points": 3, "weapon": "yes"}
CLIENT |= {"statutory_min": 0, "race": "Black", "age": 30, "sentence": 90}
VALUES = (None, -1, 0, 7, float("nan"), "", "x", [], {}, ["x", "x"], [0], True)
CHANGES = (
    lambda a: a[:-1],
    lambda a: a[:0],
    lambda a: a[::-1],
    lambda a: a[None],
    lambda a: a[..., :-1],
    lambda a: a.flat[0],
    lambda a: a * 0,
    lambda a: a + 1,
    lambda a: a * np.nan,
    lambda a: a.astype(float),
    lambda a: a.astype("U3"),
)


def damage(node, rng):
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.85:
        damage(node[key], rng)
    elif rng.random() < 0.2:
        del node[key]
    else:
        node[key] = rng.choice(VALUES)


def use_trees(path):
    rows = pl.DataFrame({"x": [0.5], "group": ["a"], "noise": [0.5]})
    assert np.isfinite(fw.models.HBART.load(path).predict_summary(rows).to_numpy()).all()


def use_sentences(path):
    assert " nan" not in repr(fw.case(path, CLIENT))


@pytest.mark.parametrize(("name", "use"), [("hbart", use_trees), ("sentences", use_sentences)])
@pytest.mark.parametrize("rounds", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_damaged_model_gives_an_answer_or_our_error(name, use, rounds, tmp_path):
    rng, (header, arrays) = random.Random(0), read_archive(STORED / f"{name}-1.npz")
    use(STORED / f"{name}-1.npz")
    for _ in range(rounds):
        words, numbers = copy.deepcopy(header), dict(arrays)
        if rng.random() < 0.7:
            damage(words, rng)
        else:
            key = rng.choice(list(arrays))
            numbers[key] = rng.choice(CHANGES)(arrays[key])
        np.savez(tmp_path / "bad.npz", header=np.frombuffer(json.dumps(words).encode(), np.uint8), **numbers)
        with contextlib.suppress(fw.InputError):
            use(tmp_path / "bad.npz")

import pytest

import fairweigh as fw
from fairweigh.data.simulate.sentences import OPTIONS, simulate_sentences


@pytest.fixture(scope="package")
def cases():
    return simulate_sentences(5000, disparity=0.25)


@pytest.fixture(scope="package")
def result(cases):
    return fw.sentences(cases, **OPTIONS, sweeps=200, alphas=0.25)


@pytest.fixture(scope="package")
def saved(result, tmp_path_factory):
    return result.save_model(tmp_path_factory.mktemp("sentences") / "model.npz")

import numpy as np
import pytest

from fairweigh.models.points.frontier import undominated
from fairweigh.models.points.tradeoffs import Groupings, gap_interval, largest_gap, share_weights, tradeoffs
from fairweigh.stats.roc import auc

ROW = np.arange(1, 601)
SCORE = ROW * 7 % 5 + (ROW % 3 == 0) * 2
GROUP = (ROW % 6 < 2).astype(int)
EVENT = ROW * 13 % 11 < SCORE + 1


def run(scores=(SCORE,), rows=slice(None), resamples=0, **options):
    cases = Groupings.of(EVENT[rows], [GROUP[rows]], [2])
    seed = np.random.SeedSequence(0)
    return tradeoffs([s[rows] for s in scores], [3] * len(scores), cases, resamples=resamples, seed=seed, **options)


def test_a_tied_score_is_flagged_in_part():
    assert share_weights(np.array([5.0, 4.0, 1.0]), 0.2).tolist() == [0, 0.25, 1]


@pytest.mark.parity
def test_rates_at_a_share_are_interpolated_as_in_r(reference):
    found, known = run(share=0.3), reference("points")
    assert found.errors[0, 0, 1, 1:] == pytest.approx(np.array(known["same_share"]))
    assert found.auc[0, 0] == pytest.approx(known["auc"])
    assert found.flagged[0, 0] == pytest.approx([np.mean(SCORE >= 3), 0.3])


def test_every_score_flags_what_the_first_does_in_every_resample():
    found = run((SCORE, ROW % 4), resamples=20)
    assert found.flagged[:, 1, 1] == pytest.approx(found.flagged[:, 0, 0])
    assert found.errors[:, 0, 0] == pytest.approx(found.errors[:, 0, 1])
    assert found.errors[0, 0, 0, 2, 0] == pytest.approx(np.mean(SCORE[(GROUP == 1) & ~EVENT] >= 3))


def test_resampling_goes_by_person():
    copies = np.repeat(np.arange(600), 4)
    delong = auc(SCORE, EVENT).se
    assert run(rows=copies, person=copies, resamples=1000).auc[1:].std() == pytest.approx(delong, rel=0.1)
    assert run(rows=copies, resamples=1000).auc[1:].std() == pytest.approx(delong / 2, rel=0.1)


def test_workers_do_not_change_the_draws():
    assert np.array_equal(run(resamples=120).errors, run(resamples=120, jobs=2).errors)


def test_a_gap_is_within_one_grouping_and_leaves_out_small_groups():
    cases = Groupings.of(EVENT, [GROUP, np.where(ROW < 20, 2, ROW % 2)], [2, 3])
    assert [groups.tolist() for groups in cases.compared()] == [[1, 2], [3, 4]]
    errors = np.array([[0, 0], [0.1, 0.5], [0.2, 0.3], [0.8, 0.9], [0.9, 0.9], [0, 0]])
    assert largest_gap(errors, cases.compared()) == pytest.approx(0.2)


def test_the_frontier_drops_only_what_is_beaten():
    assert undominated([0.7, 0.69, 0.68, 0.7], [0.2, 0.1, 0.1, 0.25]).tolist() == [True, True, False, False]


def test_the_interval_of_a_gap_reaches_zero_where_groups_are_alike():
    random, groups = np.random.default_rng(0), [np.arange(5)]
    se = np.array([0.01, 0.02, 0.02, 0.05, 0.08])[:, None]
    observed = 0.4 + se * random.normal(size=(300, 5, 2))
    errors = np.concatenate([observed[None], observed + se * random.normal(size=(300, 300, 5, 2))])
    assert 0.92 <= np.mean(gap_interval(errors, groups, 0.95).low == 0) <= 0.98
    errors[:, :, 0] += 0.2
    assert np.mean(gap_interval(errors, groups, 0.95).low > 0.1) > 0.95

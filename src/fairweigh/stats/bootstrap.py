"""Bootstrap draws of the AUC, at a cost that follows the distinct scores where it can."""

import numpy as np

from fairweigh.stats.roc import auc_from_counts, tally

BLOCK = 4096  # People drawn at a time, so that their counts stay in the fastest cache.
MOST_CELLS = 400  # Past this many, drawing cells is slower than drawing people.


def auc_draws(
    score: np.ndarray, event: np.ndarray, person: np.ndarray | None, resamples: int, rng: np.random.Generator
) -> np.ndarray:
    """The AUC of each resample of people; NaN where a resample holds one class."""
    counts = tally(score, event)
    # Neighboring scores that hold the same single class rank alike, and merge without changing any AUC.
    kind = np.sign(counts.events) - np.sign(counts.others)
    run = np.cumsum((kind == 0) | (np.diff(kind, prepend=2) != 0)) - 1
    cell = 2 * run[counts.rank] + event
    sizes = np.bincount(cell, minlength=2 * run[-1] + 2)
    if person is None and len(sizes) <= MOST_CELLS:
        drawn = rng.multinomial(len(cell), sizes / len(cell), size=resamples)
        return auc_from_counts(drawn[:, 1::2], drawn[:, ::2])

    from fairweigh.stats.bootstrap_kernel import resampled_aucs

    if person is None:
        is_event = np.repeat(np.arange(len(sizes)) % 2 == 1, sizes)
        who, people = np.arange(len(cell), dtype=np.uint32), len(cell)
    else:
        order = np.argsort(cell, kind="stable")
        is_event, who = event[order], np.unique(person[order], return_inverse=True)[1].astype(np.uint32)
        people = int(who.max()) + 1
    events, others = sizes[1::2], sizes[::2]
    below, through = np.repeat(others.cumsum() - others, events), np.repeat(others.cumsum(), events)
    blocks = np.diff(np.arange(0, people, BLOCK), append=people)
    shares = rng.multinomial(people, blocks / people, size=resamples)
    seed = rng.integers(2**63, dtype=np.uint64)
    return resampled_aucs(
        who[is_event], who[~is_event], below.astype(np.uint32), through.astype(np.uint32), blocks, shares, seed
    )

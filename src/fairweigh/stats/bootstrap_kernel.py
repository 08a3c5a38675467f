"""The compiled loop behind `auc_draws`, apart so that a point scale never loads Numba."""

import numpy as np

from fairweigh.compiled import compiled


@compiled()
def _draw_people(times: np.ndarray, draws: int, state: np.uint64) -> np.uint64:
    """Count `draws` uniform picks into `times`, two from each step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    size, half = np.uint64(len(times)), np.uint64(32)
    for drawn in range(0, draws, 2):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        times[((bits >> half) * size) >> half] += 1
        times[((bits & np.uint64(0xFFFFFFFF)) * size) >> half] += drawn + 1 < draws
    return state


@compiled()
def resampled_aucs(
    event_people: np.ndarray,
    other_people: np.ndarray,
    below: np.ndarray,
    through: np.ndarray,
    blocks: np.ndarray,
    shares: np.ndarray,
    state: np.uint64,
) -> np.ndarray:
    """One AUC per row of `shares`, which says how many draws fall in each block of people.

    The first two arrays give each row's person, by rising score. For each row with the event, `below` and
    `through` count the other rows that score lower, and lower or equal.
    """
    aucs = np.empty(len(shares))
    times = np.empty(blocks.sum(), np.uint8)  # Nobody is drawn 256 times: the chance is under 1e-500.
    running = np.zeros(len(other_people) + 1, np.uint32)
    for resample in range(len(shares)):
        times[:] = 0
        start = 0
        for block in range(len(blocks)):
            state = _draw_people(times[start : start + blocks[block]], shares[resample, block], state)
            start += blocks[block]
        others = events = doubled_wins = np.int64(0)
        for row in range(len(other_people)):
            others += times[other_people[row]]
            running[row + 1] = others
        for row in range(len(event_people)):
            weight = np.int64(times[event_people[row]])
            events += weight
            doubled_wins += weight * (np.int64(running[below[row]]) + np.int64(running[through[row]]))
        aucs[resample] = doubled_wins / 2 / events / others
    return aucs

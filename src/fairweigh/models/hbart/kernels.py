"""The compiled inner loops: one Metropolis-within-Gibbs update of every tree, and prediction from stored trees.

A set of rows is a bit per row. Every possible split rule is such a set, so a leaf is the AND of the rules on its
path and nothing is stored per tree and row. A tree is its nodes in preorder: a rule's number, or LEAF.

Both forests keep one running array, the `target`. For the mean it is the residual, weighted by precision, and a
leaf's value is subtracted from it. For the variance it is the squared standardized residual, weighted by count, and
a leaf's value (a log variance) divides it. One pass over the rows finishes a tree and measures the next.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fairweigh.compiled import compiled
from fairweigh.models.hbart.tiles import LANES, TILE, add_where, affine_where, drain, load, store

LEAF = -1
MAX_NODES = 127
# A tree and its proposed branch lie end to end. Two such spans alternate, since the pass needs the last tree's too.
SPAN = 2 * MAX_NODES + 2
BASE, POWER = 0.95, 2.0  # A node at depth d splits with chance BASE / (1 + d) ** POWER.
GROW, PRUNE, REPLACE = 0.25, 0.25, 0.2  # The remaining proposals slide a cut.
BLOCK = 32  # Sums run in float32 for this many tiles, then move to float64.
CANCELLATION = 1e-3  # A leaf this light beside the whole is measured, not found by subtraction.

# Nothing here allocates, and reference counting and wrappers would be most of the compile time.
_inner = compiled(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
_entry = compiled(_nrt=False, no_cfunc_wrapper=True)
_plain: Any = np.int64  # Numba compiles a function again for each literal that it is passed.


class Prior(NamedTuple):
    """A mean leaf is normal with precision `strength`. A variance leaf is inverse gamma (`strength`, `scale`)."""

    variance: bool
    strength: float
    scale: float


class Scratch(NamedTuple):
    """Working arrays, indexed by node unless noted."""

    masks: np.ndarray
    nodes: np.ndarray
    ends: np.ndarray  # One past each node's last descendant.
    depths: np.ndarray
    sums: np.ndarray  # Weighted target, and weight.
    asked: np.ndarray  # The nodes that the next pass measures.
    lanes: np.ndarray
    changed: np.ndarray  # The masks that the next pass changes. Entry 0 is for every row, and waits for the last pass.
    changes: np.ndarray  # Scale and shift for each of those.
    starts: np.ndarray  # Where a block's masks start, in tiles: those that it changes, and from SPAN those it sums.
    steps: np.ndarray  # Scale and shift, in turn, of those that it changes.
    summed: np.ndarray  # The nodes of those that it sums.


def scratch_for(rows: int) -> Scratch:
    """Working arrays for this many rows, a multiple of TILE."""
    masks = aligned(2 * SPAN * rows // 32).view(np.uint64).reshape(2 * SPAN, rows // 64)
    masks[[0, SPAN]] = np.iinfo(np.uint64).max
    nodes, ends, depths, asked, changed, summed = np.zeros((6, SPAN), np.int64)
    lanes = aligned(2 * SPAN * LANES).reshape(-1, LANES)
    sums, changes = np.zeros((2, SPAN, 2))
    starts, steps = np.zeros(2 * SPAN, np.int64), aligned(2 * SPAN)
    return Scratch(masks, nodes, ends, depths, sums, asked, lanes, changed, changes, starts, steps, summed)


def aligned(length: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no vector straddles two."""
    padded = np.zeros(length + LANES, np.float32)
    start = -padded.ctypes.data % 64 // 4
    return padded[start : start + length]


@_inner
def _uniform(state: np.ndarray) -> float:
    """SplitMix64 (Steele, Lea and Flood, 2014). NumPy's generators would double the compile time."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (((bits ^ (bits >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 4503599627370496.0


@_inner
def _draw_leaf(prior: Prior, total: float, weight: float, held: float, state: np.ndarray) -> float:
    """A leaf's value from its full conditional. Gamma draws follow Marsaglia and Tsang (2000)."""
    while True:
        normal = math.sqrt(-2 * math.log(_uniform(state))) * math.cos(2 * math.pi * _uniform(state))
        if not prior.variance:
            precision = weight + prior.strength
            return (total + weight * held) / precision + normal / math.sqrt(precision)
        shape = prior.strength + weight / 2 - 1 / 3
        root = 1 + normal / math.sqrt(9 * shape)
        cube = root * root * root
        if root > 0 and math.log(_uniform(state)) < normal * normal / 2 + shape * (1 - cube + math.log(cube)):
            return math.log((prior.scale + total * math.exp(held) / 2) / (shape * cube))


@_inner
def _evidence(prior: Prior, total: float, weight: float, held: float) -> float:
    """A leaf's log likelihood with its value integrated out, less terms that no split changes."""
    if prior.variance:
        shape = prior.strength + weight / 2
        empty = math.lgamma(prior.strength) - prior.strength * math.log(prior.scale)
        return math.lgamma(shape) - shape * math.log(prior.scale + total * math.exp(held) / 2) - empty
    pull = total - prior.strength * held
    gain = pull * pull / (weight + prior.strength) - prior.strength * held * held
    return (gain - math.log(1 + weight / prior.strength)) / 2


@_inner
def _find_ends(nodes: np.ndarray, ends: np.ndarray, size: int) -> None:
    for back in range(size):
        node = size - 1 - back
        ends[node] = node + 1 if nodes[node] == LEAF else ends[ends[node + 1]]


@_inner
def _divide(masks: np.ndarray, parent: int, left: int, right: int, rules: np.ndarray, rule: int) -> None:
    rows, chosen, lefts, rights = masks[parent], rules[rule], masks[left], masks[right]
    for word in range(len(rows)):
        inside = rows[word] & chosen[word]
        rights[word] = rows[word] ^ inside
        lefts[word] = inside


@_inner
def _occupied(mask: np.ndarray, start: int, stop: int) -> bool:
    """Whether a mask has a row in these tiles."""
    words, found = mask[start * (TILE // 64) : stop * (TILE // 64)], np.uint64(0)
    for word in range(len(words)):
        found |= words[word]
    return bool(found)


@_inner
def _pass(target: np.ndarray, weights: np.ndarray, work: Scratch, changes: int, asked: int, base: int) -> None:
    """Apply the waiting changes to the target, then sum it over the nodes asked for.

    Rows are sorted and many leaves are small, so each block of tiles first lists the masks that have a row in it.
    """
    masks, lanes, starts, steps, tiles = work.masks, work.lanes, work.starts, work.steps, len(target) // TILE
    for entry in range(asked):
        work.sums[work.asked[entry], 0] = work.sums[work.asked[entry], 1] = 0.0
    for start in range(0, tiles, BLOCK):
        stop, changing, summing = min(start + BLOCK, tiles), 0, 0
        for entry in range(1, changes):
            starts[changing] = work.changed[entry] * tiles
            steps[2 * changing], steps[2 * changing + 1] = work.changes[entry, 0], work.changes[entry, 1]
            changing += _occupied(masks[work.changed[entry]], start, stop)
        for entry in range(asked):
            starts[SPAN + summing] = (base + work.asked[entry]) * tiles
            work.summed[summing] = work.asked[entry]
            summing += _occupied(masks[base + work.asked[entry]], start, stop)
        if changing + summing == 0:
            continue
        for place in range(start, stop):
            tile, weight = load(target, place), load(weights, place)
            for entry in range(changing):
                tile = affine_where(tile, steps[2 * entry], steps[2 * entry + 1], masks, starts[entry] + place)
            if changing:
                store(target, place, tile)
            for entry in range(summing):
                add_where(lanes, entry, tile, weight, masks, starts[SPAN + entry] + place)
        for entry in range(summing):
            total, mass = drain(lanes, 2 * entry), drain(lanes, 2 * entry + 1)
            work.sums[work.summed[entry], 0] += total * work.changes[0, 0] + mass * work.changes[0, 1]
            work.sums[work.summed[entry], 1] += mass


@_inner
def _change(work: Scratch, entry: int, mask: int, step: float, variance: bool) -> None:
    """Have the next pass take `step` out of the target in the rows of a mask."""
    work.changed[entry] = mask
    work.changes[entry, 0] = math.exp(-step) if variance else 1.0
    work.changes[entry, 1] = 0.0 if variance else -step


@_inner
def _propose(
    work: Scratch, size: int, chances: np.ndarray, firsts: np.ndarray, runs: np.ndarray, state: np.ndarray
) -> tuple[int, int, float]:
    """Write a branch after the tree. Returns the node it would replace, its size, and log prior and proposal odds."""
    nodes, ends, depths = work.nodes, work.ends, work.depths
    move = _uniform(state) if size > 1 else 0.0
    grow, prune = move < GROW, GROW <= move < GROW + PRUNE
    twigs = choices = 0  # A twig is a split into two leaves.
    for node in range(size):
        twig = ends[node] == node + 3
        twigs += twig
        if nodes[node] != LEAF:
            depths[node + 1] = depths[ends[node + 1]] = depths[node] + 1
        if nodes[node] == LEAF if grow else twig if prune else nodes[node] != LEAF:
            work.asked[choices] = node
            choices += 1
    node = work.asked[int(_uniform(state) * choices)]
    column, chance = 0, _uniform(state)
    while column < len(chances) - 1 and chances[column] < chance:
        column += 1
    rule = firsts[column] + int(_uniform(state) * (firsts[column + 1] - firsts[column]))
    nodes[size] = nodes[size + 1] = nodes[size + 2] = LEAF
    here = BASE * math.exp(-POWER * math.log(1.0 + depths[node]))
    below = 1 - BASE * math.exp(-POWER * math.log(2.0 + depths[node]))
    split_odds = here * below * below / (1 - here)
    if prune:
        return node, 1, math.log((GROW if size > 3 else 1.0) / PRUNE * twigs / (size // 2) / split_odds)
    if grow:
        if size == MAX_NODES:
            return node, 1, 0.0
        nodes[size] = rule
        in_twig = (node > 0 and ends[node - 1] == node + 2) or (node > 1 and ends[node - 2] == node + 1)
        return node, 3, math.log(split_odds * PRUNE / (GROW if size > 1 else 1.0) * choices / (twigs + 1 - in_twig))
    if move >= GROW + PRUNE + REPLACE:
        # Steps of 1 to 19 cuts, short ones most often. A step off the end of the run stays put, which keeps symmetry.
        slid = nodes[node] + int(math.exp(3 * _uniform(state) - 1e-2)) * (1 if _uniform(state) < 0.5 else -1)
        if 0 <= slid < len(runs) and runs[slid] == runs[nodes[node]]:
            rule = slid
        else:
            return size - 1, 1, 0.0
    for step in range(ends[node] - node):
        nodes[size + step] = nodes[node + step]
    nodes[size] = rule
    return node, ends[node] - node, 0.0


@_inner
def _complete(
    target: np.ndarray, weights: np.ndarray, work: Scratch, base: int, root: int, total: float, weight: float
) -> None:
    """Fill in a branch's last leaf, which the pass skips, from the branch's totals."""
    last = work.ends[root] - 1
    whole = weight
    for node in range(root, last):
        if work.nodes[node] == LEAF:
            total -= work.sums[node, 0]
            weight -= work.sums[node, 1]
    work.sums[last, 0], work.sums[last, 1] = total, weight
    if weight <= CANCELLATION * whole:
        work.asked[0] = last
        _pass(target, weights, work, _plain(1), _plain(1), base)


@_inner
def _route(work: Scratch, rules: np.ndarray, base: int, size: int, root: int, both: int) -> int:
    """Make the masks of the tree and its proposed branch, and ask for the sums of all but their last leaves."""
    asked = 0
    for node in range(both):
        if work.nodes[node] != LEAF:
            parent = base + (root if node == size else node)
            _divide(work.masks, parent, base + node + 1, base + work.ends[node + 1], rules, work.nodes[node])
        elif node != size - 1 and node != both - 1:
            work.asked[asked] = node
            asked += 1
    if both == size + 1:  # A branch of one leaf copies its mask, through the last rule, which takes every row.
        _divide(work.masks, base + root, base + size, base + both, rules, len(rules) - 1)
    return asked


@_inner
def _weigh(work: Scratch, prior: Prior, root: int, held: float) -> tuple[float, float, float]:
    """A branch's evidence, and its two sums."""
    evidence = total = weight = 0.0
    for node in range(root, work.ends[root]):
        if work.nodes[node] == LEAF:
            evidence += _evidence(prior, work.sums[node, 0], work.sums[node, 1], held)
            total += work.sums[node, 0]
            weight += work.sums[node, 1]
    return evidence, total, weight


@_inner
def _settle(
    work: Scratch,
    prior: Prior,
    splits: np.ndarray,
    values: np.ndarray,
    base: int,
    root: int,
    chosen: int,
    deferred: float,
    state: np.ndarray,
) -> tuple[int, float, float]:
    """Write the tree with the `chosen` branch at `root`, draw its leaves, and leave their steps for the next pass.

    Returns the tree's size, the step that is deferred for every row, and the target's weighted sum after the steps.
    """
    nodes, sums, stop, length = work.nodes, work.sums, work.ends[root], work.ends[chosen] - chosen
    old_size, held = work.ends[0], values[stop - 1]
    size = old_size + length - (stop - root)
    changes, common, total = _plain(0), 0.0, 0.0
    for back in range(size):
        place = size - 1 - back
        inside = root <= place < root + length
        node = chosen + place - root if inside else place if place < root else old_size - 1 - back
        splits[place], work.asked[place] = nodes[node], node
        if nodes[node] == LEAF:
            before = held if inside else values[node]
            step = _draw_leaf(prior, sums[node, 0], sums[node, 1], before, state) - before
            total += sums[node, 0] * math.exp(-step) if prior.variance else sums[node, 0] - step * sums[node, 1]
            sums[node, 0] = before + step  # Parked, since `values` is still being read at the old places.
            if back == 0:  # The last leaf's step is deferred for every row, which saves a mask.
                common, deferred = step, deferred + step
            _change(work, changes, base + node, step - common if back else deferred, prior.variance)
            changes += 1
    for place in range(size):
        values[place] = sums[work.asked[place], 0] if splits[place] == LEAF else 0.0
    return size, deferred, total


@_entry
def update_forest(
    splits: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    variance: bool,
    strengths: np.ndarray,
    scale: float,
    chances: np.ndarray,
    rules: np.ndarray,
    firsts: np.ndarray,
    runs: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    work: Scratch,
    state: np.ndarray,
) -> float:
    """Propose one change to each tree and draw its leaves. Returns the weighted sum of the target afterward.

    Each tree's Prior is made of `variance`, its entry in `strengths`, and `scale`. `chances` is the cumulative chance
    of splitting on each column, whose rules start at `firsts`. Rules that share a number in `runs` are neighbors.
    """
    zero, changes, deferred = _plain(0), _plain(1), 0.0
    _change(work, zero, zero, deferred, variance)
    work.asked[0] = 0
    _pass(target, weights, work, changes, changes, zero)
    total, weight = work.sums[0, 0], work.sums[0, 1]
    for tree in range(len(sizes)):
        size, base, prior = sizes[tree], (tree & 1) * SPAN, Prior(variance, strengths[tree], scale)
        for node in range(size):
            work.nodes[node] = splits[tree, node]
        _find_ends(work.nodes, work.ends, size)
        root, length, odds = _propose(work, size, chances, firsts, runs, state)
        _find_ends(work.nodes, work.ends, size + length)

        # The old branch's leaves are leveled to one value, so that sums over the new branch's leaves mean the same.
        held, leveled = values[tree, work.ends[root] - 1], changes
        for node in range(root, work.ends[root] - 1):
            if work.nodes[node] == LEAF:
                _change(work, changes, base + node, held - values[tree, node], variance)
                changes += 1
        _pass(target, weights, work, changes, _route(work, rules, base, size, root, size + length), base)
        for entry in range(leveled, changes):
            node, factor, shift = work.changed[entry] - base, work.changes[entry, 0], work.changes[entry, 1]
            total += work.sums[node, 0] * (1 - 1 / factor) + work.sums[node, 1] * shift

        _complete(target, weights, work, base, zero, total, weight)
        old, branch_total, branch_weight = _weigh(work, prior, root, held)
        _complete(target, weights, work, base, size, branch_total, branch_weight)
        chosen = size if math.log(_uniform(state)) < odds + _weigh(work, prior, size, held)[0] - old else root
        size, deferred, total = _settle(work, prior, splits[tree], values[tree], base, root, chosen, deferred, state)
        sizes[tree], changes = size, (size + 1) // 2
    _change(work, changes, zero, deferred, variance)
    _pass(target, weights, work, changes + 1, zero, zero)
    return total


@_entry
def add_trees(splits: np.ndarray, values: np.ndarray, rules: np.ndarray, work: Scratch, out: np.ndarray) -> None:
    """Add to each row of `out` the sum of one draw's trees. The draws have equally many trees, laid end to end."""
    tiles, trees = out.shape[1] // TILE, 0
    for split in splits:
        trees += 1 if split == LEAF else -1  # A tree has one more leaf than it has splits.
    start = 0
    for draw in range(len(out)):
        fit, common = out[draw], 0.0
        for _ in range(trees // len(out)):
            size, open_ends, leaves = _plain(0), 1, 0
            while open_ends:
                work.nodes[size] = splits[start + size]
                open_ends += -1 if work.nodes[size] == LEAF else 1
                size += 1
            _find_ends(work.nodes, work.ends, size)
            last = values[start + size - 1]
            for node in range(size - 1):
                if work.nodes[node] == LEAF:
                    work.changed[leaves], work.changes[leaves, 1] = node, values[start + node] - last
                    leaves += 1
                else:
                    _divide(work.masks, node, node + 1, work.ends[node + 1], rules, work.nodes[node])
            for place in range(tiles):
                tile = load(fit, place)
                for leaf in range(leaves):
                    tile = affine_where(tile, 1, work.changes[leaf, 1], work.masks, work.changed[leaf] * tiles + place)
                store(fit, place, tile)
            common += last
            start += size
        for place in range(tiles):
            store(fit, place, affine_where(load(fit, place), 1, common, work.masks, place))

"""Compiled loops that integrate over a person's effect.

Every innermost loop runs over "lanes": sets of parameters evaluated side by side. The normal CDF is plain
single-precision arithmetic, with no library call or table, so that these loops become vector instructions.
Totals are kept in double precision. Outcomes are `signs` (+1 or -1), which makes a row's likelihood Phi(sign * index).
"""

import numpy as np

from fairweigh.compiled import compiled

Array = np.ndarray
f32 = np.float32
ZERO, HALF, ONE = f32(0), f32(0.5), f32(1)
ARITHMETIC = {"contract", "nsz", "arcp", "nnan", "ninf"}
inlined = compiled(fastmath=ARITHMETIC, forceinline=True)
kernel = compiled(fastmath=ARITHMETIC)

# Phi(-a) exp(a^2 / 2) / t as a polynomial in t = 1 / (1 + a / 4): a Chebyshev fit with relative error 4e-8.
TAIL = tuple(map(f32, (0.0200627348, -0.0820237834, 0.0975288544, -0.0334529474, 0.0645958026,
                       0.0587071689, 0.0816472822, 0.0934627863, 0.0997365398, 0.0997355662)))  # fmt: skip
EXP = tuple(map(f32, (1 / 5040, 1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1, 1)))
ATANH = tuple(map(f32, (0.299255833, 0.399747989, 0.666668159, 2.0)))  # 2 atanh(r) / r in r^2, fitted likewise.
NEGLIGIBLE = f32(12)  # A person's effect is followed until its log density has fallen this far.


@inlined
def _polynomial(coefficients: tuple, x: f32) -> f32:
    """Horner's rule on the odd and even powers apart, which halves the wait between dependent steps."""
    odd, even, square = coefficients[0], coefficients[1], x * x
    for place in range(2, len(coefficients), 2):
        odd, even = odd * square + coefficients[place], even * square + coefficients[place + 1]
    return odd * x + even


@inlined
def _exp(x: f32) -> f32:
    """exp(x) for x <= 0, floored at exp(-60) to keep clear of slow subnormal numbers."""
    x = max(x, f32(-60))
    power = np.floor(x * f32(1.44269504) + HALF)
    rest = x - power * f32(0.693359375) + power * f32(2.12194440e-4)
    return _polynomial(EXP, rest) * np.int32((np.int32(power) + 127) << 23).view(np.float32)


@inlined
def _log(x: f32) -> f32:
    bits = f32(x).view(np.int32)
    power = np.int32(np.int32(bits - 0x3F3504F3) >> 23)
    fraction = np.int32(bits - (power << 23)).view(np.float32)
    ratio = (fraction - ONE) / (fraction + ONE)
    return f32(power) * f32(0.69314718) + ratio * _polynomial(ATANH, ratio * ratio)


@inlined
def _log_cdf(x: f32) -> tuple[f32, f32]:
    """log Phi(x) and its derivative, accurate far into both tails."""
    t = ONE / (ONE + f32(0.25) * abs(x))
    tail = t * _polynomial(TAIL, t)
    exponent = -HALF * x * x
    bell = _exp(exponent)
    factor = tail if x < ZERO else ONE - tail * bell
    value = _log(factor) + (exponent if x < ZERO else ZERO)
    return value, f32(0.39894228) * (ONE if x < ZERO else bell) / factor


@kernel
def _log_density(index: Array, signs: Array, tau: Array, effect: Array, shape: Array) -> None:
    """Fill `shape` with the log density of a standardized effect given these rows, its slope and its curvature."""
    value, slope, curvature = shape[0], shape[1], shape[2]
    for lane in range(len(tau)):
        value[lane], slope[lane], curvature[lane] = -HALF * effect[lane] * effect[lane], -effect[lane], ONE
    for row in range(len(signs)):
        sign = signs[row]
        for lane in range(len(tau)):
            x = sign * (index[row, lane] + tau[lane] * effect[lane])
            log_cdf, mills = _log_cdf(x)
            value[lane] += log_cdf
            slope[lane] += sign * tau[lane] * mills
            curvature[lane] += tau[lane] * tau[lane] * min(max(mills * (mills + x), ZERO), ONE)


@kernel
def _find_mode(index: Array, signs: Array, tau: Array, mode: Array, shape: Array) -> None:
    """Newton steps, capped because full ones can diverge, to within a small part of a standard deviation."""
    mode[:] = 0
    for attempt in range(40):
        _log_density(index, signs, tau, mode, shape)
        cap, unsettled = f32(2 / (1 + 0.25 * attempt)), 0
        for lane in range(len(tau)):
            step = shape[1, lane] / shape[2, lane]
            mode[lane] += min(max(step, -cap), cap)
            unsettled += step * shape[1, lane] * tau[lane] > f32(0.02)
        if unsettled == 0:
            return


@kernel
def add_singles(index: Array, signs: Array, weights: Array, tau: Array, totals: Array) -> None:
    """As `add_repeaters`, for people seen once, whose integral is Phi(sign * index / sqrt(1 + tau^2))."""
    shrink, value, slope = np.empty_like(tau), np.zeros_like(tau), np.zeros_like(tau)
    for lane in range(len(tau)):
        shrink[lane] = ONE / np.sqrt(ONE + tau[lane] * tau[lane])
    for row in range(len(signs)):
        sign, weight = signs[row], weights[row]
        for lane in range(len(tau)):
            x = sign * index[row, lane] * shrink[lane]
            log_cdf, mills = _log_cdf(x)
            value[lane] += weight * log_cdf
            slope[lane] += weight * mills * x
            index[row, lane] = weight * mills * sign * shrink[lane]
        if row % 16 == 15 or row == len(signs) - 1:  # Double precision in the loop above would halve its width.
            for lane in range(len(tau)):
                totals[0, lane] += value[lane]
                totals[1, lane] -= slope[lane] * tau[lane] * shrink[lane] * shrink[lane]
                value[lane] = slope[lane] = ZERO


@kernel
def add_repeaters(
    index: Array, signs: Array, starts: Array, weights: Array, tau: Array, nodes: Array, logs: Array, totals: Array
) -> None:
    """Add weighted log likelihoods to `totals[0]` and their slopes in tau to `totals[1]`, by adaptive quadrature.

    `index` (rows, lanes) holds the linear predictors and is overwritten with the slopes in them. `nodes` and `logs`
    are a Gauss-Hermite rule for Lebesgue measure over sqrt(2 pi), moved to each person's mode in each lane.
    """
    lanes, longest = len(tau), 0
    for person in range(len(weights)):
        longest = max(longest, starts[person + 1] - starts[person])
    mode, width, top, total = np.empty_like(tau), np.empty_like(tau), np.empty_like(tau), np.empty_like(tau)
    shape = np.empty((3, lanes), f32)
    effects, masses = np.empty((len(nodes), lanes), f32), np.empty((len(nodes), lanes), f32)
    slopes = np.empty((longest, len(nodes), lanes), f32)
    for person in range(len(weights)):
        first, last, weight = starts[person], starts[person + 1], weights[person]
        own, own_signs = index[first:last], signs[first:last]
        _find_mode(own, own_signs, tau, mode, shape)
        for lane in range(lanes):
            width[lane], top[lane], total[lane] = ONE / np.sqrt(shape[2, lane]), f32(-1e30), ZERO
        for node in range(len(nodes)):
            place, log_weight = nodes[node], logs[node]
            for lane in range(lanes):
                effect = mode[lane] + width[lane] * place
                effects[node, lane], masses[node, lane] = effect, log_weight - HALF * effect * effect
            for row in range(last - first):
                sign = own_signs[row]
                for lane in range(lanes):
                    log_cdf, mills = _log_cdf(sign * (own[row, lane] + tau[lane] * effects[node, lane]))
                    masses[node, lane] += log_cdf
                    slopes[row, node, lane] = sign * mills
        _normalize(masses, top, total)
        for lane in range(lanes):
            totals[0, lane] += weight * (top[lane] + _log(total[lane] * width[lane]))
            total[lane], top[lane] = weight / total[lane], ZERO
        _average_slopes(slopes, masses, effects, total, own, top)
        for lane in range(lanes):
            totals[1, lane] += top[lane]


@inlined
def _normalize(masses: Array, top: Array, total: Array) -> None:
    """Turn log masses (nodes, lanes) into masses relative to each lane's largest, `top`, and add them to `total`."""
    for node in range(len(masses)):
        for lane in range(len(top)):
            top[lane] = max(top[lane], masses[node, lane])
    for node in range(len(masses)):
        for lane in range(len(top)):
            masses[node, lane] = _exp(masses[node, lane] - top[lane])
            total[lane] += masses[node, lane]


@inlined
def _average_slopes(slopes: Array, masses: Array, effects: Array, scale: Array, by_row: Array, by_tau: Array) -> None:
    for row in range(len(by_row)):
        for lane in range(len(scale)):
            by_row[row, lane] = ZERO
        for node in range(len(masses)):
            for lane in range(len(scale)):
                share = scale[lane] * masses[node, lane] * slopes[row, node, lane]
                by_row[row, lane] += share
                by_tau[lane] += share * effects[node, lane]


@kernel
def tabulate_log_cdf(index: Array, signs: Array, atoms: Array, table: Array) -> None:
    """Fill `table` (rows, atoms) with each row's log likelihood at each value of the person's effect."""
    for row in range(len(index)):
        sign, own = signs[row], index[row]
        for atom in range(len(atoms)):
            table[row, atom] = _log_cdf(sign * (own + atoms[atom]))[0]


@kernel
def mixture_log_likelihood(table: Array, pattern: Array, starts: Array, counts: Array, log_weights: Array) -> float:
    """Sum the people's log likelihoods, given `tabulate_log_cdf` for each pattern. Here a lane is an atom."""
    masses, total = np.empty_like(log_weights), 0.0
    for person in range(len(counts)):
        for atom in range(len(masses)):
            masses[atom] = log_weights[atom]
        for row in range(starts[person], starts[person + 1]):
            own = pattern[row]
            for atom in range(len(masses)):
                masses[atom] += table[own, atom]
        # Only a long history can underflow, and finding the largest term costs as much as the rest.
        top, likelihood = ZERO, _sum_exp(masses, ZERO)
        if likelihood < 1e-15:
            top = masses.max()
            likelihood = _sum_exp(masses, top)
        total += counts[person] * (top + _log(likelihood))
    return total


@compiled(fastmath=ARITHMETIC | {"reassoc"}, forceinline=True)
def _sum_exp(logs: Array, top: f32) -> f32:
    total = ZERO
    for place in range(len(logs)):
        total += _exp(logs[place] - top)
    return total


@inlined
def _normal_effects(index: Array, signs: Array, tau: Array, work: Array, effects: Array, masses: Array) -> None:
    """Evenly spaced values of tau * effect that span what the history leaves plausible, and their log priors."""
    mode, peak, edges, shape = work[0], work[1], work[2:4], work[4:7]
    _find_mode(index, signs, tau, mode, shape)
    _log_density(index, signs, tau, mode, shape)
    for lane in range(len(tau)):
        peak[lane], reach = shape[0, lane], np.sqrt(f32(2) * NEGLIGIBLE / shape[2, lane])
        edges[0, lane], edges[1, lane] = mode[lane] - reach, mode[lane] + reach
    # The density is log-concave, so a Newton step toward the negligible level always lands outside it.
    for attempt in range(4):
        edge = edges[attempt // 2]
        _log_density(index, signs, tau, edge, shape)
        for lane in range(len(tau)):
            edge[lane] -= (shape[0, lane] - peak[lane] + NEGLIGIBLE) / shape[1, lane]
    for node in range(len(effects)):
        for lane in range(len(tau)):
            stagger = f32(lane) * f32(0.618034) + HALF  # Lanes' cells interleave, which smooths their pooled density.
            part = (f32(node) + stagger - np.floor(stagger)) / f32(len(effects))
            effect = edges[0, lane] + part * (edges[1, lane] - edges[0, lane])
            effects[node, lane], masses[node, lane] = tau[lane] * effect, -HALF * effect * effect


@inlined
def _linear_predictor(row: Array, coefficients: Array, index: Array) -> None:
    """Summed in a fixed order, unlike BLAS, so that a prediction does not depend on its batch."""
    index[:] = 0
    for column in range(len(row)):
        value = row[column]
        for lane in range(len(index)):
            index[lane] += value * coefficients[column, lane]


@kernel
def _mean_risk(values: Array, masses: Array, risks: Array) -> float:
    risks[:] = 0
    for node in range(len(values)):
        for lane in range(len(risks)):
            risks[lane] += masses[node, lane] * _exp(_log_cdf(values[node, lane])[0])
    mean = 0.0
    for lane in range(len(risks)):
        mean += risks[lane] / len(risks)
    return mean


@kernel
def _pool(values: Array, masses: Array, continuous: bool, bins: Array, levels: Array, quantiles: Array) -> None:
    """Quantiles of the lanes' distributions pooled, with each node's mass spread evenly over its cell.

    A cell is a step up and a step down in density, so two running sums turn the steps in `bins` into the CDF.
    """
    (nodes, lanes), faint, low, high = values.shape, 1e-7, 1e30, -1e30
    for node in range(nodes):
        for lane in range(lanes):
            if masses[node, lane] > faint:
                low, high = min(low, values[node, lane]), max(high, values[node, lane])
    margin = 0.05 * (high - low) + 1e-6
    low, step = low - margin, (high - low + 2 * margin) / (len(bins) - 2)
    bins[:] = 0
    for lane in range(lanes):
        cell = max((values[1, lane] - values[0, lane]) / step, 1e-3) if continuous else 1e-3
        for node in range(nodes):
            mass = float(masses[node, lane])
            if mass <= faint:
                continue
            if continuous and 0 < node < nodes - 1:  # Sheppard's correction for the variance that a cell adds.
                mass = max(mass - (masses[node - 1, lane] - 2 * mass + masses[node + 1, lane]) / 24, 0.0)
            for side in (-1.0, 1.0):
                place = min(max((values[node, lane] - low) / step + side * cell / 2, 0.0), len(bins) - 2.0)
                slot, change = int(place), -side * mass / cell
                bins[slot] += change * (1 - (place - slot))
                bins[slot + 1] += change * (place - slot)
    density = below = 0.0
    for slot in range(len(bins)):
        density += bins[slot]
        bins[slot] = below
        below += density
    slot = 1
    for level in range(len(levels)):
        target = levels[level] * bins[-1]
        while slot < len(bins) - 1 and bins[slot] < target:
            slot += 1
        quantiles[level] = low + step * (slot - (bins[slot] - target) / (bins[slot] - bins[slot - 1]))


@kernel
def predict_risks(
    rows: Array, own_signs: Array, past: Array, past_signs: Array, first: Array, count: Array,
    coefficients: Array, tau: Array, atoms: Array, log_weights: Array, levels: Array, means: Array, quantiles: Array,
) -> None:  # fmt: skip
    """The mean of each row's risk and the quantiles of its probit, given `past[first : first + count]`.

    A lane is a posterior draw. The effect is normal where `tau` is given; otherwise it takes the `atoms`. A row
    whose own sign is not 0 also conditions on that outcome.
    """
    lanes, normal, longest = coefficients.shape[1], len(tau) > 0, 0
    for case in range(len(rows)):
        longest = max(longest, count[case])
    index, signs = np.empty((longest + 1, lanes), f32), np.empty(longest + 1, f32)
    values, masses, work, bins = np.empty_like(atoms), np.empty_like(atoms), np.empty((7, lanes), f32), np.empty(512)
    top, total = work[0], work[1]
    for case in range(len(rows)):
        own = count[case]
        for row in range(own):
            _linear_predictor(past[first[case] + row], coefficients, index[row])
            signs[row] = past_signs[first[case] + row]
        _linear_predictor(rows[case], coefficients, index[own])
        signs[own] = own_signs[case]
        known = own + (own_signs[case] != 0)
        if normal:
            _normal_effects(index, signs[:known], tau, work, values, masses)
        else:
            for node in range(len(atoms)):
                for lane in range(lanes):
                    values[node, lane], masses[node, lane] = atoms[node, lane], log_weights[node, lane]
        for row in range(known):
            sign = signs[row]
            for node in range(len(values)):
                for lane in range(lanes):
                    masses[node, lane] += _log_cdf(sign * (index[row, lane] + values[node, lane]))[0]
        top[:], total[:] = -1e30, 0
        _normalize(masses, top, total)
        for node in range(len(values)):
            for lane in range(lanes):
                masses[node, lane] /= total[lane]
                values[node, lane] += index[own, lane]
        means[case] = _mean_risk(values, masses, top)
        if len(levels):
            _pool(values, masses, normal, bins, levels, quantiles[case])

"""Compiled loops of the mixture's sampler.

A state is (2, components): the atoms, and the logs of independent Gamma(1 / components) masses, whose shares of
their total are Dirichlet weights.
"""

import numpy as np

from fairweigh.compiled import compiled

Array = np.ndarray
GRID = np.linspace(-4.41, 4.41, 64)  # The atoms' prior is standard normal.
FAINT = 1e-7  # A weight that the surrogate ignores.
kernel = compiled(fastmath={"contract", "reassoc", "nsz", "arcp"})


@kernel
def spread_on_grid(atoms: Array, weights: Array, grid_masses: Array) -> None:
    """Masses on `GRID` that integrate any smooth function as the atoms do, by cubic interpolation."""
    grid_masses[:] = 0
    for atom in range(len(atoms)):
        if weights[atom] > FAINT:
            place = min(max((atoms[atom] - GRID[0]) / (GRID[1] - GRID[0]), 1.0), len(GRID) - 2.000001)
            slot = int(place)
            part, weight = place - slot, weights[atom]
            grid_masses[slot - 1] -= weight * part * (part - 1) * (part - 2) / 6
            grid_masses[slot] += weight * (part + 1) * (part - 1) * (part - 2) / 2
            grid_masses[slot + 1] -= weight * (part + 1) * part * (part - 2) / 2
            grid_masses[slot + 2] += weight * (part + 1) * part * (part - 1) / 6


@kernel
def surrogate(grid_masses: Array, basis: Array, targets: Array, sums: Array) -> float:
    """With `sums = grid_masses @ basis`: squared distances of the first from `targets`, and logs of the others."""
    sums[:] = 0
    for slot in range(len(grid_masses)):
        mass = np.float32(grid_masses[slot])
        if mass != 0:
            for column in range(len(sums)):
                sums[column] += mass * basis[slot, column]
    value = 0.0
    for column in range(len(targets)):
        value -= (sums[column] - targets[column]) ** 2 / 2
    for first in range(len(targets), len(sums), 32):
        product = 1.0
        for column in range(first, min(first + 32, len(sums))):
            product *= max(sums[column], 1e-9)
        value += np.log(product)
    return value


@kernel
def _moments(atoms: Array, masses: Array, weights: Array) -> tuple[float, float]:
    """Fill in the weights, and return the mean and the standard deviation."""
    total = mean = variance = 0.0
    for atom in range(len(atoms)):
        total += masses[atom]
    for atom in range(len(atoms)):
        weights[atom] = masses[atom] / total
        mean += weights[atom] * atoms[atom]
    for atom in range(len(atoms)):
        variance += weights[atom] * (atoms[atom] - mean) ** 2
    return mean, np.sqrt(variance)


@kernel
def _rescale(atoms: Array, old_center: float, center: float, stretch: float) -> float:
    """Move all the atoms together, and return the change in their log prior."""
    change = 0.0
    for atom in range(len(atoms)):
        moved = center + stretch * (atoms[atom] - old_center)
        change += (atoms[atom] ** 2 - moved**2) / 2
        atoms[atom] = moved
    return change


@kernel
def wander(state: Array, basis: Array, targets: Array, moves: int, rng: np.random.Generator) -> None:
    """Reversible Metropolis moves on the prior times the surrogate likelihood.

    The data pin the mixture's mean and spread far more tightly than any one atom. Most moves therefore change one
    component and then shift and stretch all the atoms to restore those two, which has Jacobian stretch^components.
    """
    atoms, log_masses, components = state[0], state[1], state.shape[1]
    masses, shape = np.empty(components), 1 / components
    tried, weights, tried_weights = np.empty(components), np.empty(components), np.empty(components)
    grid_masses, sums = np.empty(len(GRID)), np.empty(basis.shape[1], np.float32)
    for atom in range(components):
        masses[atom] = np.exp(log_masses[atom])
    mean, sd = _moments(atoms, masses, weights)
    spread_on_grid(atoms, weights, grid_masses)
    value = surrogate(grid_masses, basis, targets, sums)
    for _ in range(moves):
        kind, chosen, size = rng.random(), int(rng.random() * components), np.exp(-4.5 * rng.random())
        other = (chosen + 1 + int(rng.random() * (components - 1))) % components
        old, old_other = log_masses[chosen], log_masses[other]
        new, new_other, step, ratio = old, old_other, 0.0, 0.0
        for atom in range(components):
            tried[atom] = atoms[atom]
        walks, redraws = kind < 0.72, 0.72 <= kind < 0.88
        if walks:
            step, new = size * rng.standard_normal(), old + 3 * size * rng.standard_normal()
            if min(old, new) < -12:  # An empty component is better served by a fresh draw from the prior.
                continue
            tried[chosen] += step
        elif redraws:
            tried[chosen] = rng.standard_normal()
            new = np.log(rng.standard_exponential() + rng.standard_gamma(shape)) - rng.standard_exponential() / shape
        elif kind < 0.98:  # Hand mass between neighbors, keeping their total.
            if abs(atoms[chosen] - atoms[other]) > 10 * size:
                continue
            odds = old - old_other + rng.standard_normal() / size
            new = np.logaddexp(old, old_other) - np.logaddexp(0.0, -odds)
            new_other = new - odds
        kept, kept_other = masses[chosen], masses[other]
        masses[chosen], masses[other] = np.exp(new), np.exp(new_other)
        if not redraws:
            ratio = shape * (new - old + new_other - old_other) - masses[chosen] - masses[other] + kept + kept_other
            ratio += (atoms[chosen] ** 2 - tried[chosen] ** 2) / 2
        new_mean, new_sd = _moments(tried, masses, tried_weights)
        if kind >= 0.98:
            stretch = np.exp(size * rng.standard_normal() / 4)
            new_mean, new_sd = mean + size * rng.standard_normal() / 4, sd * stretch
            ratio += _rescale(tried, mean, new_mean, stretch) + (components - 1) * np.log(stretch)
        elif kind < 0.88 and rng.random() < 0.85:
            stretch = sd / new_sd if min(sd, new_sd) > 1e-6 else np.nan
            ratio += _rescale(tried, new_mean, mean, stretch) + components * np.log(stretch)
            if walks:  # The way back is a step that has been stretched too.
                ratio += (step / size) ** 2 * (1 - stretch**2) / 2
            else:
                back = mean + stretch * (atoms[chosen] - new_mean)
                ratio += (atoms[chosen] ** 2 - back**2) / 2
            new_mean, new_sd = mean, sd
        bar, new_value = -rng.standard_exponential() - ratio, -np.inf
        if bar < 50:
            spread_on_grid(tried, tried_weights, grid_masses)
            new_value = surrogate(grid_masses, basis, targets, sums)
        if new_value - value > bar:
            value, mean, sd, log_masses[chosen], log_masses[other] = new_value, new_mean, new_sd, new, new_other
            for atom in range(components):
                atoms[atom] = tried[atom]
        else:
            masses[chosen], masses[other] = kept, kept_other

"""The best one-to-one pairing of two sets of directions, for many frames at once."""

import numpy as np

from seld_tf.geometry import separation, to_vectors


def matched_error(
    keys: np.ndarray, angles: np.ndarray, other_keys: np.ndarray, other_angles: np.ndarray
) -> tuple[float, int]:
    """Pairs rows that share a key at the least total angle. Returns that total and the pair count.

    Args:
        keys: Integers `(n,)`, such as frame numbers.
        angles: Azimuth and elevation `(n, 2)` in degrees.
    """
    from scipy.optimize import linear_sum_assignment

    ours, our_keys, our_starts, our_sizes = _grouped(keys, angles)
    theirs, their_keys, their_starts, their_sizes = _grouped(other_keys, other_angles)
    _, i, j = np.intersect1d(our_keys, their_keys, assume_unique=True, return_indices=True)
    total, pairs = 0.0, 0
    for n, m in set(zip(our_sizes[i].tolist(), their_sizes[j].tolist(), strict=True)):
        chosen = (our_sizes[i] == n) & (their_sizes[j] == m)
        a = ours[our_starts[i[chosen], None] + np.arange(n)]
        b = theirs[their_starts[j[chosen], None] + np.arange(m)]
        costs = separation(a[:, :, None], b[:, None])
        pairs += min(n, m) * len(costs)
        if min(n, m) == 1:
            total += costs.min(axis=(1, 2)).sum()
        elif n == m == 2:
            total += (costs[:, 0] + costs[:, 1, ::-1]).min(axis=1).sum()
        else:
            total += sum(cost[linear_sum_assignment(cost)].sum() for cost in costs)
    return float(total), pairs


def _grouped(keys: np.ndarray, angles: np.ndarray) -> tuple[np.ndarray, ...]:
    order = np.argsort(keys, kind="stable")
    return to_vectors(*angles[order].T), *np.unique(keys[order], True, False, True)

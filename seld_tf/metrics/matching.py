"""The best one-to-one pairing of two sets of directions, for many frames at once."""

import numpy as np

from seld_tf.geometry import separation, to_vectors


def match(
    keys: np.ndarray, angles: np.ndarray, other_keys: np.ndarray, other_angles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs rows that share a key at the least total angle. Returns which of the first rows have a
    partner, the angle to it, and which of the other rows it is.

    Args:
        keys: Integers `(n,)`, such as frame numbers.
        angles: Azimuth and elevation `(n, 2)` in degrees.
    """
    order, ours, our_keys, our_starts, our_sizes = _grouped(keys, angles)
    their_order, theirs, their_keys, their_starts, their_sizes = _grouped(other_keys, other_angles)
    _, i, j = np.intersect1d(our_keys, their_keys, assume_unique=True, return_indices=True)
    rows, errors, partners = [np.zeros(0, int)], [np.zeros(0)], [np.zeros(0, int)]
    for n, m in sorted(set(zip(our_sizes[i].tolist(), their_sizes[j].tolist(), strict=True))):
        chosen = (our_sizes[i] == n) & (their_sizes[j] == m)
        starts = our_starts[i[chosen], None]
        a = ours[starts + np.arange(n)]
        b = theirs[their_starts[j[chosen], None] + np.arange(m)]
        costs = separation(a[:, :, None], b[:, None])
        first, second = _assign(costs)
        rows.append(order[starts + first].ravel())
        partners.append(their_order[their_starts[j[chosen], None] + second].ravel())
        errors.append(costs[np.arange(len(costs))[:, None], first, second].ravel())
    return np.concatenate(rows), np.concatenate(errors), np.concatenate(partners)


def _assign(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns `(problems, pairs)` that solve costs `(problems, n, m)`."""
    problems, n, m = costs.shape
    if min(n, m) == 1:
        return np.divmod(costs.reshape(problems, -1).argmin(axis=1)[:, None], m)
    if n == m == 2:
        crossed = (costs[:, 0] + costs[:, 1, ::-1]).argmin(axis=1)[:, None]
        return np.tile([0, 1], (problems, 1)), np.abs([0, 1] - crossed)
    from scipy.optimize import linear_sum_assignment

    solved = np.array([linear_sum_assignment(cost) for cost in costs])
    return solved[:, 0], solved[:, 1]


def _grouped(keys: np.ndarray, angles: np.ndarray) -> tuple[np.ndarray, ...]:
    order = np.argsort(keys, kind="stable")
    return order, to_vectors(*angles[order].T), *np.unique(keys[order], True, False, True)

"""Finds the inputs that tell something of the label, so that a network is spared the others."""

import numpy as np

from tonari._utils.arrays import Array

FALSE_ALARMS = 0.2  # about this many useless inputs pass, however many are tried
MIN_EXPLAINED = 0.01  # of the variance that is left; less does not repay an input's noise
RIDGE = 1e-3  # of the rows
ROUNDS = 3
MAX_SCREENED_SHARE, MAX_SCREENED = 0.25, 256


def _centred(columns: Array) -> Array:
    return np.asarray(columns - columns.mean(axis=0), np.float32)


def _unexplained(columns: Array, known: Array) -> Array:
    """What is left of centred `columns` by a ridge regression on `known`."""
    known = _centred(known)
    products = (known.T @ known).astype(np.float64)
    products[np.diag_indices_from(products)] += RIDGE * len(known)
    return np.asarray(
        columns - known @ np.linalg.solve(products, known.T @ columns).astype(np.float32)
    )


def _is_correlated(candidates: Array, signals: Array) -> Array:
    """For each centred candidate, whether it follows a centred signal more than chance allows."""
    # Each product's own square gives its variance, so a few wild rows prove nothing.
    variances = np.square(candidates).T @ np.square(signals)
    scores = np.square(candidates.T @ signals) / (variances + np.float32(1e-20))
    return np.asarray(scores.max(axis=1) > 2 * np.log(scores.size / FALSE_ALARMS))


def adds_to(known: Array, candidates: Array, signals: Array) -> Array:
    """For each candidate input, whether it tells more of the signals than the `known` inputs do."""
    left = _unexplained(np.hstack([_centred(signals), _centred(candidates)]), known)
    signals, candidates = np.hsplit(left, [signals.shape[1]])
    explained = np.square(candidates.T @ signals).sum(axis=1)
    possible = np.square(candidates).sum(axis=0) * np.square(signals).sum()
    return np.asarray((explained > MIN_EXPLAINED * possible) & _is_correlated(candidates, signals))


def telling_few(inputs: Array, signals: Array) -> Array | None:
    """The positions of the inputs that tell of the signals, or None if they are none or many.

    Each round explains what it can, which lets weaker inputs stand out in the next.
    """
    inputs, signals = _centred(inputs), _centred(signals)
    is_kept = _is_correlated(_centred(np.abs(inputs)), signals)  # both tails may say the same
    for _ in range(ROUNDS):
        is_kept |= _is_correlated(inputs, _unexplained(signals, inputs[:, is_kept]))
        if is_kept.sum() > min(MAX_SCREENED_SHARE * len(is_kept), MAX_SCREENED):
            return None
    return np.flatnonzero(is_kept) if is_kept.any() else None

"""Fits a taught head: a logistic layer on YAMNet's features, and the names that are foreign."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from seld_tf.inference.tagging.audioset import EVERYDAY, preferences
from seld_tf.inference.tagging.heads import Taught, class_chances

NO_CLASS = -1
_ITERATIONS = 40
_BIAS_INPUT = 3.0  # so large that weight decay hardly holds the bias back
_NO_CLASS_WEIGHT = 1.5  # in all, beside one class's
_USUAL_SHARE = 0.12  # a name whose mean chance for a class is this high is not foreign to it
# An everyday name is foreign unless it is most of a class.
_EVERYDAY_SHARE, _EVERYDAY_WEIGHT = 0.6, 1.2
_TYPICAL_WEIGHT = 3


def fit_head(
    chances: np.ndarray,
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    classes: int,
    names: Sequence[str],
    weight_decay: float,
) -> Taught:
    """Every class counts alike, however much of it there is. `labels` has `NO_CLASS` for others."""
    totals = np.bincount(labels + 1, weights, classes + 1)
    weights = (weights / totals[labels + 1]).astype(np.float32)
    members = (labels[:, None] == np.arange(classes)) * weights[:, None]
    usual = members.T @ chances.astype(np.float32)
    weights[labels == NO_CLASS] *= _NO_CLASS_WEIGHT
    total = weights.sum()
    kernel, bias = _fit_logistic(features, members / total, weights / total, weight_decay)
    return Taught(kernel, bias, *_foreign_and_typical(usual, names))


def _foreign_and_typical(usual: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """From each name's mean chance for each class."""
    foreign, everyday = np.clip(1 - usual / _USUAL_SHARE, 0, 1), np.isin(names, EVERYDAY)
    foreign[:, everyday] = _EVERYDAY_WEIGHT * np.clip(
        2 - 2 * usual[:, everyday] / _EVERYDAY_SHARE, 0, 1
    )
    preferred = preferences(names)
    typical = _TYPICAL_WEIGHT * (foreign == 0) * (preferred == 1)
    return np.array([foreign * (preferred > 0), typical], np.float32)


def _fit_logistic(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray, weight_decay: float
) -> tuple[np.ndarray, np.ndarray]:
    """`targets` has each example's weight in its class's column."""
    inputs = np.full((len(features), features.shape[1] + 1), _BIAS_INPUT, np.float32)
    scaled = inputs[:, :-1]
    scaled[:] = features
    mean = scaled.mean(axis=0)
    scaled -= mean
    variance = np.einsum("nf,nf->f", scaled, scaled) / len(scaled) + 1e-8
    scale = (variance + 0.01 * variance.mean()) ** 0.25  # halfway to unit variance
    scale *= np.sqrt(np.mean(variance / scale**2))
    scaled /= scale

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        layer = flat.reshape(inputs.shape[1], -1).astype(np.float32)
        logits = inputs @ layer
        partition = np.logaddexp(0, np.logaddexp.reduce(logits, axis=1))
        error = weights @ partition - np.sum(targets * logits)
        slopes = class_chances(logits) * weights[:, None] - targets
        gradient = (slopes.T @ inputs).T + weight_decay * layer
        return float(error + weight_decay / 2 * np.sum(layer**2)), gradient.ravel().astype(float)

    start = np.zeros(inputs.shape[1] * targets.shape[1])
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}).x
    layer = best.reshape(inputs.shape[1], -1).astype(np.float32)
    kernel = layer[:-1] / scale[:, None]
    return kernel, _BIAS_INPUT * layer[-1] - mean @ kernel

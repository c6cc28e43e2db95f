"""The parts of the joint loss. Each takes the targets first, and gives a value an instance."""

from typing import Any

from keras import ops

from topolocate.models.geo.geodesy import EARTH_RADIUS_KM

Tensor = Any


def interpolate(logits: Tensor, values: Tensor) -> Tensor:
    """Average the cells' `values` (cells, n), weighted by each row's cubed probabilities."""
    # The same as cubing a softmax and renormalising, but small probabilities do not underflow.
    return ops.matmul(ops.softmax(3 * logits), values)


def cross_entropy(classes: Tensor, logits: Tensor) -> Tensor:
    return ops.sparse_categorical_crossentropy(classes, logits, from_logits=True)


def great_circle_km(gold: Tensor, predicted: Tensor) -> Tensor:
    """The distance between the directions of two vectors, of any length."""
    cross = ops.cross(gold, predicted)
    # The constant, worth 6 m, keeps the gradient finite at zero and at the antipode.
    sine = ops.sqrt(ops.sum(cross * cross, axis=-1) + 1e-12)
    return EARTH_RADIUS_KM * ops.arctan2(sine, ops.sum(gold * predicted, axis=-1))


def absolute_error(gold: Tensor, predicted: Tensor) -> Tensor:
    """NaN is nodata: the batch's mean is the mean error of the other instances."""
    known = ops.cast(ops.logical_not(ops.isnan(gold)), predicted.dtype)
    error = known * ops.abs(ops.nan_to_num(gold) - predicted)
    return ops.sum(error, axis=-1) / ops.maximum(ops.mean(known), 1e-9)

"""Labels of any type, as class indices."""

import numbers
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array, issparse
from tonari._utils.notices import joined
from tonari._utils.torch_input import on_host
from tonari.voting.tally import UNSEEN


def as_label_array(y: Any, rows: int) -> Array:
    """Check y, and return it in shape (rows,), or (rows, outputs) for two or more outputs."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    labels = np.asarray(y.toarray() if issparse(y) else on_host(y))
    if labels.dtype.kind == "U" and not isinstance(y, np.ndarray):
        # NumPy would quietly turn the 1 and NaN of [1, "a", NaN] into text.
        as_given = np.array(y, dtype=object)
        labels = labels if all(isinstance(label, str) for label in as_given.flat) else as_given
    if labels.ndim not in (1, 2) or len(labels) != rows or labels.size == 0:
        raise ValueError(
            f"y has shape {labels.shape}, but X has {rows} rows; give one label a row."
        )
    if labels.shape[1:] == (1,):
        from sklearn.exceptions import DataConversionWarning

        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Use y.ravel().",
            DataConversionWarning,
            stacklevel=3,
        )
        return labels.ravel()
    return labels


def as_targets(y: Any, rows: int) -> Array:
    """Check a regressor's y, and return a copy as floats: (rows,) or (rows, outputs)."""
    from sklearn.utils import check_array

    if y is None:
        raise ValueError("A regressor requires y to be passed, but the target y is None.")
    options = {"ensure_2d": False, "dtype": (np.float64, np.float32), "copy": True}
    targets = check_array(on_host(y), input_name="y", **options)
    if len(targets) != rows:
        raise ValueError(f"y has shape {targets.shape}, but X has {rows} rows; give one a row.")
    return np.asarray(targets)


def as_one_output(y: Any, rows: int) -> Array:
    labels = as_label_array(y, rows)
    if labels.ndim != 1:
        raise ValueError(f"y has shape {labels.shape}; give one label a row, a column at a time.")
    return labels


def _check_present(labels: Array) -> None:
    if labels.dtype.kind == "O":
        import pandas as pd

        is_missing = pd.isna(labels)
    elif labels.dtype.kind in "fmM":
        is_missing = ~np.isfinite(labels)
    else:
        return
    if is_missing.any():
        row = is_missing.argmax()
        raise ValueError(
            f"Input y contains NaN, infinity or no label ({labels[row]}) at row {row}; drop it."
        )


def encode(labels: Array) -> tuple[Array, Array]:
    """The sorted distinct labels of one output, and each row's class index, as int32."""
    _check_present(labels)
    if (
        labels.dtype.kind in "iu"
        and labels.min() >= 0
        and (last := int(labels.max())) <= len(labels)
    ):
        is_used = np.zeros(last + 1, bool)  # far faster than sorting
        is_used[labels if last > 1 else [int(labels.min()), last]] = True
        classes = np.flatnonzero(is_used).astype(labels.dtype)
        if len(classes) == len(is_used):
            return classes, labels.astype(np.int32)
        return classes, (np.cumsum(is_used, dtype=np.int32) - 1)[labels]
    try:
        classes, inverse = np.unique(labels, return_inverse=True)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in labels}))
        raise ValueError(
            f"y holds labels of type {kinds}, which cannot be sorted; convert them all to text."
        ) from None
    for label in classes if classes.dtype.kind in "fO" else ():
        if isinstance(label, float | np.floating) and not label.is_integer():
            raise ValueError(
                f"Unknown label type: continuous. y holds {label}, which looks like a measurement; "
                "if these are classes, pass y.astype(str)."
            )
    return classes, inverse.astype(np.int32)


def indices_among(classes: Array, y: Any, rows: int) -> Array:
    """The class index of each of `rows` labels of one output, or UNSEEN."""
    names, indices = encode(as_one_output(y, rows))
    known = {label: index for index, label in enumerate(classes)}
    return np.asarray(np.array([known.get(label, UNSEEN) for label in names], np.int32)[indices])


def matches(predicted: Array, truth: Array) -> Array:
    """Per row, whether every output is right."""
    if predicted.shape != truth.shape:
        raise ValueError(f"y has shape {truth.shape}, but predictions have {predicted.shape}.")
    _check_present(truth.ravel())
    examples = predicted.flat[0], truth.flat[0]
    if isinstance(examples[0], str) != isinstance(examples[1], str):
        raise ValueError(
            f"y mixes text and numbers with the training labels ({examples[1]!r} against "
            f"{examples[0]!r}); give both the same type."
        )
    return np.asarray((predicted == truth).reshape(len(truth), -1).all(axis=1))


def row_weights(sample_weight: Any, rows: int, *, is_part: bool = False) -> Array | None:
    """Check `sample_weight`, and return a copy. Only a part of the rows may weigh nothing."""
    if sample_weight is None:
        return None
    weights = np.array(np.asarray(on_host(sample_weight)), np.float64)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,) or not np.isfinite(weights).all() or not (is_part or weights.sum()):
        raise ValueError(
            f"sample_weight has shape {weights.shape} and sum {weights.sum()}; give a finite "
            f"weight for each of the {rows} rows, and not all zero."
        )
    return weights


def voting_weights(sample_weight: Any, rows: int, *, is_part: bool = False) -> Array | None:
    """As `row_weights`, for training rows. Unlike a score, a vote cannot be negative."""
    weights = row_weights(sample_weight, rows, is_part=is_part)
    if weights is not None and weights.min() < 0:
        raise ValueError(
            f"Negative values in data passed to sample_weight: row {weights.argmin()} has "
            f"{weights.min():g}. Use weights of at least 0."
        )
    return weights


def _as_list(labels: Array) -> list[Any]:
    """As `tolist`, which would turn times in nanoseconds into whole numbers."""
    return list(labels if labels.dtype.kind in "mM" else labels.tolist())


def _are_numbers(classes: Array) -> bool:
    if classes.dtype.kind == "O":
        return all(isinstance(label, numbers.Number | np.bool_) for label in classes)
    return classes.dtype.kind in "biuf"


def _common_type(classes: Array, extra: Array) -> np.dtype[Any]:
    kinds = {classes.dtype.kind, extra.dtype.kind}
    if kinds <= set("biu"):
        dtype = np.result_type(classes, np.min_scalar_type(extra))
        return np.dtype(np.int64) if dtype.kind == "f" else dtype  # uint64 beside a negative number
    if kinds <= set("biuf"):
        return np.result_type(classes, extra.item())
    # NumPy would join numbers and text by turning the numbers into text.
    return np.result_type(classes, extra) if len(kinds) == 1 else np.dtype(object)


def with_reject_label(classes: Array, reject_label: Any) -> Array:
    """The classes and then the label of rejected rows, in a dtype that holds them all exactly."""
    if reject_label is None:
        reject_label = -1 if _are_numbers(classes) else "rejected"
    extra = np.asarray(reject_label)
    if extra.ndim:
        raise ValueError(f"reject_label is {reject_label!r}; use one label, such as 'unknown'.")
    given = [*_as_list(classes), *_as_list(extra[None])]
    if given[-1] in set(given[:-1]):
        raise ValueError(
            f"The label for rejected rows, {reject_label!r}, is also a class in y. "
            "Set reject_label to another value."
        )
    answers = np.empty(len(given), _common_type(classes, extra))
    if answers.dtype == object:
        answers[:] = given
        return answers
    with np.errstate(all="ignore"):
        answers[:-1], answers[-1:] = classes, extra
    is_exact = answers.dtype.kind not in "iuf" or (
        answers[:-1].tolist() == given[:-1] and (answers[-1].item() == given[-1] or np.isnan(extra))
    )
    return answers if is_exact else np.array(given, object)


def class_factors(class_weight: Mapping[Any, Any], classes: Array) -> Array:
    """The weight of each class, 1 where the dict is silent."""
    for label, weight in class_weight.items():
        checks.check_not_negative(f"class_weight[{label!r}]", weight)
    known = _as_list(classes)
    unseen = set(class_weight).difference(known)
    if unseen and not all(label in class_weight for label in known):
        key = min(unseen, key=repr)
        message = f"class_weight names {key!r}, which is not a class in y."
        message += f" Use keys among {joined(map(repr, known))}."
        if isinstance(key, str) != isinstance(known[0], str):
            raise ValueError(message)
        warnings.warn(message, UserWarning, stacklevel=2)  # a fold may lack a rare class
    factors = np.array([class_weight.get(label, 1.0) for label in known], np.float64)
    if not factors.any():
        raise ValueError("class_weight is 0 for every class; give some class a weight above 0.")
    return factors if np.ptp(factors) else np.ones_like(factors)  # equal ones only add rounding

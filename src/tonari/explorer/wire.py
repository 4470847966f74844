"""Answers as JSON."""

import base64
import math
from typing import Any, TypeAlias

import numpy as np

from tonari._utils.arrays import Array

Answer: TypeAlias = dict[str, Any]  # may hold NumPy arrays and numbers


def packed(values: Array) -> str:
    """Encode whole numbers from 0 to 255, such as pixels, as base64."""
    return base64.b64encode(values.astype(np.uint8).tobytes()).decode()


def plain(value: Any) -> Any:
    """Convert to what `json` can write. JSON has no infinity and no NaN, so these become null."""
    if isinstance(value, np.ndarray | np.generic):
        is_ready = value.dtype.kind != "f" or np.isfinite(value).all()
        return value.tolist() if is_ready else plain(value.tolist())
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

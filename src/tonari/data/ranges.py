"""Where black and white lie in images of more than 8 bits a channel, which their files do not say.

A camera's 12 bits are saved as 16, and floats may end at 1 or anywhere. So the values of a whole
set give one range, which a model keeps.
"""

import math
from typing import TypeAlias

from tonari._utils.arrays import Array

Range: TypeAlias = tuple[float, float]  # the values of black and of white


def range_of(low: float, high: float) -> Range:
    """The round range that holds these values, such as 0 to 4,095, which gives away neither."""

    def bound(size: float) -> float:
        bits = math.ceil(math.log2(size + (size > 16)))
        return 2.0**bits - 1 if size > 16 else 1.0 if size > 1 / 8 and bits < 1 else 2.0**bits

    white = bound(high) if high > 0 else 1.0
    return -bound(-low) if low < -white / 8 else 0.0, white


def own_range(values: Array, *, is_whole: bool) -> Range:
    """The range of one image by itself, for a model that saw none: that of a usual depth."""
    black, white = range_of(float(values.min()), float(values.max()))
    usual = (255, 1023, 4095, 65535) if is_whole else (1, 255, 4095, 65535)
    return black, next((float(each) for each in usual if white <= each + (each == 1)), white)

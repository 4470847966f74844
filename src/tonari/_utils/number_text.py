"""Writes numbers for people: in the terminal, the report, plots, notices and explanations."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal

MIN_PLAIN, MAX_PLAIN = 1e-9, 1e15  # beyond these, an exponent is easier to read than the zeros
FULL_DIGITS = 6
MAX_TYPED_DIGITS = 12  # a value with more came out of arithmetic
FLOAT_DIGITS = 17
SECONDS_IN = {"day": 86_400, "hour": 3600, "minute": 60}
SHORT_UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6}


def amount(number: float, digits: int = 4) -> str:
    """A number with no exponent: "29,090", "0.2909". Only the fraction is cut to so many digits."""
    number = float(number) + 0.0  # which has no -0
    if not MIN_PLAIN <= abs(number) < MAX_PLAIN:
        return f"{number:.{digits}g}"
    if abs(number) >= 10 ** (digits - 1):
        return f"{number:,.0f}"
    return f"{Decimal(f'{number:.{digits}g}'):,f}"


def full_amount(number: float) -> str:
    """As `amount`, for a label or a threshold, which needs more digits than a score."""
    return amount(number, FULL_DIGITS)


def percent(share: float | None, decimals: int = 1) -> str:
    """A share, as in "12.5%". Only all is "100%", and only none is "0%"."""
    if share is None:
        return "–"
    step, share = 10.0 ** -(decimals + 2), round(float(share), 12)
    if 0 < share <= step / 2:
        return f"<{step:.{decimals}%}"
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{decimals}%}"
    return f"{share:,.{decimals}%}"


def told_apart(
    numbers: Sequence[float], digits: int = 4, write: Callable[[float, int], str] = amount
) -> list[str]:
    """Write numbers with as many more digits as it takes for unequal ones to read so."""
    tries = ([write(each, more) for each in numbers] for more in range(digits, FLOAT_DIGITS + 1))
    count = len(set(numbers))
    return next((each for each in tries if len(set(each)) >= count), list(map(repr, numbers)))


def is_computed(value: object) -> bool:
    """Whether a cell has more digits than anyone typed or can read, as 607727.2812861535 has."""
    return (
        isinstance(value, float)
        and math.isfinite(value)
        and not value.is_integer()
        and float(f"{value:.{MAX_TYPED_DIGITS}g}") != value
    )


def duration(seconds: float) -> str:
    """A time with its unit: "3.5 ms", "12 hours", "81 days"."""
    for unit, size in SECONDS_IN.items():
        if seconds >= size:
            count = amount(seconds / size, 3)
            return f"{count} {unit}{'s' * (count != '1')}"
    unit = next((unit for unit, size in SHORT_UNITS.items() if seconds >= size), "µs")
    return f"{amount(seconds / SHORT_UNITS[unit], 3)} {unit}"

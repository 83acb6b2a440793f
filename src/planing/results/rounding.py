"""Values rounded to their errors."""

import math
from collections.abc import Callable

_MOST_DECIMALS = 6


def with_error(value: float | None, error: float | None) -> str:
    """Round by the Particle Data Group's rule, with the error in units of the last digit.

    >>> with_error(0.62581, 0.00241), with_error(0.62581, 0.0041), with_error(0.62581, 0.00097)
    ('0.6258(24)', '0.626(4)', '0.6258(10)')
    """
    if value is None:
        return "-"
    if error is None or error < 1e-9:
        return f"{value:.4f}"
    exponent = math.floor(math.log10(error))
    leading = round(error / 10 ** (exponent - 2))
    decimals = max(0, min((1 if leading < 355 else 0) - exponent, _MOST_DECIMALS))
    digits = 10 if leading >= 950 and decimals == -exponent else max(round(error * 10**decimals), 1)
    return f"{value:.{decimals}f}({digits})"


def in_scale(scale: float) -> Callable[[float, float], str]:
    """`with_error` for figures of about this size, with one power of ten for them all if they are far from 1.

    >>> in_scale(3e-9)(1.234e-9, 2e-11), in_scale(0.5)(0.25, 0.02)
    ('1.234(20)e-9', '0.250(20)')
    """
    power = 0 if not scale or 0.01 <= abs(scale) < 1e6 else math.floor(math.log10(abs(scale)))
    return lambda value, error: with_error(value / 10.0**power, error / 10.0**power) + (f"e{power}" if power else "")

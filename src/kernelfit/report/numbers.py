"""Numbers written for people."""

import math


def r_squared(value: float) -> str:
    """With enough digits that 0.99996 does not read as a perfect fit."""
    if value < -10:
        return f"{value:.3g}"
    return f"{value:.{min(max(3, 1 - int(math.log10(max(1 - value, 1e-7)))), 7)}f}"

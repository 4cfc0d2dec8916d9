"""Numbers written for people."""

import math


def r_squared(value: float) -> str:
    """With enough digits that 0.99996 does not read as a perfect fit."""
    if value < -10:
        return f"{value:.3g}"
    return f"{value:.{min(max(3, 1 - int(math.log10(max(1 - value, 1e-7)))), 7)}f}"


def significant(value: float, digits: int = 3) -> str:
    """Keeps trailing zeros, which say how precise 1.00 is, and writes 12,300 without an exponent."""
    if 10**digits <= abs(value) + 0.5 < 1e7:
        return f"{float(f'{value:.{digits}g}'):,.0f}"
    return f"{value:#.{digits}g}".removesuffix(".")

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


def to_precision(value: float, precision: float, signed: bool = False) -> str:
    """Down to the second digit of the precision."""
    sign, (decimals, is_plain) = "+" * signed, decimals_for(value, precision)
    if not is_plain:
        return f"{value:{sign}.{max(decimals, 1)}e}"
    return f"{round(value, decimals) + 0.0:{sign}.{max(decimals, 0)}f}"


def decimals_for(value: float, precision: float) -> tuple[int, bool]:
    """How many, and whether they go without an exponent. Negative for tens. A precision of 0 is taken for rounding."""
    decimals = 1 - math.floor(math.log10(max(precision, 1e-9 * abs(value)) if precision else 1e-4 * abs(value) or 1.0))
    if 1e-5 <= (size := max(abs(value), precision)) < 1e8 or not size:
        return decimals, True
    return decimals + math.floor(math.log10(size)), False

"""Libraries that have no build for some systems. Without one, the same answers take longer."""

from functools import cache
from importlib.util import find_spec


@cache
def installed(library: str) -> bool:
    """Found without importing it, which for Numba takes most of a second."""
    try:
        return find_spec(library) is not None
    except ImportError:
        return False

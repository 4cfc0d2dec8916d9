"""Kernel ridge and Gaussian process regression for people who measure things."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kernelfit import kernels
from kernelfit.errors import InputError
from kernelfit.kernels import kernel
from kernelfit.memory import require_library

if TYPE_CHECKING:
    from kernelfit import likelihoods
    from kernelfit.api import Curves, Estimate, Model, Models, Suggestions, fit, load, read_table, solve, suggest

__all__ = [
    "Curves",
    "Estimate",
    "InputError",
    "Model",
    "Models",
    "Suggestions",
    "fit",
    "kernel",
    "kernels",
    "likelihoods",
    "load",
    "read_table",
    "solve",
    "suggest",
]


def __getattr__(name: str) -> Any:
    # SciPy takes half a second to import, which `kernelfit --help` should not wait for.
    if name in __all__:
        require_library("scipy")
        return (
            import_module("kernelfit.likelihoods")
            if name == "likelihoods"
            else getattr(import_module("kernelfit.api"), name)
        )
    if name == "__version__":
        return import_module("importlib.metadata").version("kernelfit")
    raise AttributeError(f"module 'kernelfit' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__

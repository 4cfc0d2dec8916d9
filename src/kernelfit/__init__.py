"""Kernel ridge and Gaussian process regression for people who measure things."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kernelfit import engines, kernels
from kernelfit.errors import InputError
from kernelfit.kernels import kernel
from kernelfit.memory import require_library

if TYPE_CHECKING:
    from kernelfit.api import Model, Models, fit, load, read_table, solve, suggest

__all__ = ["InputError", "Model", "Models", "fit", "kernel", "kernels", "load", "read_table", "solve", "suggest"]

kernels.Kernel.evaluator = engines.matrix


def __getattr__(name: str) -> Any:
    # SciPy takes half a second to import, which `kernelfit --help` should not wait for.
    if name in __all__:
        require_library("scipy")
        return getattr(import_module("kernelfit.api"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("kernelfit")
    raise AttributeError(f"module 'kernelfit' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__

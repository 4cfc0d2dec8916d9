"""The Python interface: checks what users pass, and joins models to their files and figures."""

from kernelfit.api.fitting import fit, load, solve
from kernelfit.api.models import Curves, Model, Models, as_list
from kernelfit.api.suggestions import Suggestions, suggest
from kernelfit.model.estimate import Estimate
from kernelfit.tables.reader import read_table

__all__ = [
    "Curves",
    "Estimate",
    "Model",
    "Models",
    "Suggestions",
    "as_list",
    "fit",
    "load",
    "read_table",
    "solve",
    "suggest",
]

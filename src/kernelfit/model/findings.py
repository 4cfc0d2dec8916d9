"""What was found out on the way to a model."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kernelfit.arrays import Array, Mask
from kernelfit.data.outcomes import Outcomes
from kernelfit.gp.solution import Solution
from kernelfit.kernels import Kernel
from kernelfit.model.recipes import KnownRecipes
from kernelfit.model.validation import Validation


@dataclass(frozen=True)
class Candidate:
    """One line of the ranking. Its scores are by leave-one-out on the rows that its parameters were learned from."""

    kernel: Kernel
    traits: tuple[str, ...]
    rmse: float
    rmse_error: float
    log_density: float
    log_density_error: float
    weight: float
    n_rows: int = 0  # That it was scored on, if known.


class Jump(NamedTuple):
    """The curve changes by `size` somewhere between two close values of its input."""

    after: float
    before: float
    size: float


class Backtest(NamedTuple):
    """Of forecasts up to `horizon` ahead. `coverage` is that of the 95% intervals before they were widened."""

    horizon: float
    rmse: float
    coverage: float
    widening: float


@dataclass(frozen=True, eq=False)
class Findings:
    """What is None is worked out when it is asked for. Readings are named by their places among the model's points."""

    validation: Validation | None = None
    coefficients: Array | Solution | None = field(default=None, repr=False)
    ranking: tuple[Candidate, ...] = ()
    suspects: tuple[int, ...] = ()  # Set aside.
    distant_suspects: int = 0  # How many were set aside among rows that stayed on a cluster.
    kept_positive: bool = False
    hides_warp: bool = False  # Whether a transform of the leader's inputs, if it has one, is the search's own.
    wild: tuple[int, ...] = ()  # Counted as far out in a heavy tail.
    lone: tuple[int, ...] = ()  # Followed by the curve, with no other reading to back them.
    censored: Array | None = field(default=None, repr=False)
    jumps: tuple[Jump, ...] = ()
    backtest: Backtest | None = None
    rounding: float = 0.0  # The step of readings that are rounded so coarsely that it counts as an error.
    log_inputs: tuple[int, ...] = ()  # Those that the user put on a log scale.
    fights_direction: bool = False
    sample: tuple[str, ...] = ()  # For one of several curves: the column that names them, and its own name.
    branch: str = ""  # Which part of a sweep the model is, if it is one.
    blanks: Mask | None = field(default=None, repr=False)  # By point and input. The points hold the likeliest values.
    input_sample: Array | None = field(default=None, repr=False)  # For blanks and ties, if the points are only some.
    known_recipes: KnownRecipes | None = None
    has_specimens: bool = False  # Whether it has them though they were not held out whole, as a named kernel's are not.
    averages_scans: bool = False
    outcomes: Outcomes | None = None  # If the target is one of two, and the model gives a chance.

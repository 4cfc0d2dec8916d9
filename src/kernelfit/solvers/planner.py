"""Picks the cheapest solver that meets the tolerance in the memory that is free."""

import math
import numbers

from kernelfit.arguments import one_of, shown
from kernelfit.errors import InputError
from kernelfit.kernels import Kernel
from kernelfit.memory import ALWAYS_FREE, free_memory
from kernelfit.solvers.dense import Dense
from kernelfit.solvers.fourier import Fourier
from kernelfit.solvers.interface import TOLERANCE, Budget, Cost, Declined, Posterior, Problem, Solver
from kernelfit.solvers.iterative import Iterative
from kernelfit.solvers.low_rank import LowRank
from kernelfit.solvers.neighbours import Neighbours
from kernelfit.solvers.primal import Primal
from kernelfit.solvers.state_space import StateSpace
from kernelfit.solvers.wiener import Wiener
from kernelfit.threads import single_threaded_blas
from kernelfit.words import Joined, Remark

SOLVERS: dict[str, Solver] = {
    solver.name: solver
    for solver in (Dense(), StateSpace(), Wiener(), Fourier(), Primal(), Iterative(), LowRank(), Neighbours())
}
APPROXIMATE = tuple(name for name, solver in SOLVERS.items() if not solver.exact)

# Up to here the dense solver is quicker than loading any other, and gives every row's leave-one-out error.
_ALWAYS_DENSE = 1000
# About a day on two cores.
_MOST_FLOPS = 5e15


def check_request(name: object, tolerance: object) -> None:
    one_of(Remark("a_solver"), name, ["auto", *SOLVERS])
    if not isinstance(tolerance, numbers.Real) or not 1e-14 <= float(tolerance) < 1:
        raise InputError("bad_tolerance", value=shown(tolerance))


def budget_for(tolerance: float = TOLERANCE) -> Budget:
    return Budget(0.9 * free_memory(), tolerance)


def assess(name: str, problem: Problem, budget: Budget) -> Cost | Declined:
    solver = SOLVERS[name]
    if not (problem.is_local or solver.by_sums):
        return Declined("declined_cluster")
    if problem.batches is not None and not solver.takes_batches:
        return Declined("declined_batches")
    if name != "dense" and problem.noise.min() <= 0:
        return Declined("declined_zero_ridge")
    cost = solver.assess(problem, budget)
    if isinstance(cost, Cost) and cost.memory > budget.memory:
        return Declined("declined_memory", rows=problem.n_rows, needed=cost.memory / 1e9, free=budget.memory / 1e9)
    return Declined("declined_time") if isinstance(cost, Cost) and cost.flops > _MOST_FLOPS else cost


def exact_plans(problem: Problem, budget: Budget) -> dict[str, Cost]:
    """The solvers that give the full answer, cheapest first."""
    verdicts = {name: assess(name, problem, budget) for name in SOLVERS if name not in APPROXIMATE}
    costs = {name: cost for name, cost in verdicts.items() if isinstance(cost, Cost)}
    return dict(sorted(costs.items(), key=lambda item: item[1].flops))


def usual(kernel: Kernel) -> str:
    """The solver for a small table. An adaptive kernel's matrix spans too many orders of magnitude to factorise."""
    return "dense" if kernel.core.diffusion is None else "wiener"


def condition(problem: Problem, name: str = "auto", tolerance: float = TOLERANCE) -> Posterior:
    """An approximate solver is used only by name."""
    if name in ("auto", "wiener") and isinstance(assess("wiener", problem, Budget(math.inf)), Cost):
        return SOLVERS["wiener"].condition(problem, Budget(math.inf))
    if name in ("auto", "dense") and problem.is_local and problem.n_rows <= _ALWAYS_DENSE:
        return Dense().condition(problem, Budget(ALWAYS_FREE))
    budget = budget_for(tolerance)
    if name == "auto":
        name = next(iter(exact_plans(problem, budget)), name)
    if name == "auto":
        raise _nothing_exact(problem, budget)
    if isinstance(verdict := assess(name, problem, budget), Declined):
        raise InputError("solver_declined", solver=name, reason=verdict)
    with single_threaded_blas(wanted=False):
        return SOLVERS[name].condition(problem, budget)


def _nothing_exact(problem: Problem, budget: Budget) -> InputError:
    verdicts = {name: assess(name, problem, budget) for name in SOLVERS}
    able = [name for name, verdict in verdicts.items() if isinstance(verdict, Cost)]
    reasons = [Remark("solver_reason", solver=name, reason=why) for name, why in verdicts.items() if name not in able]
    clauses, names = Joined("list_clauses", reasons), Joined("list_or", [f"'{name}'" for name in able])
    if able:
        return InputError("no_exact_solver", rows=problem.n_rows, reasons=clauses, solvers=names)
    return InputError("no_solver", rows=problem.n_rows, reasons=clauses)

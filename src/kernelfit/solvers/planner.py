"""Picks the cheapest solver that meets the tolerance in the memory that is free."""

import math
import numbers
from functools import cache
from typing import Any

from kernelfit.arguments import one_of, shown
from kernelfit.errors import InputError
from kernelfit.kernels import Kernel
from kernelfit.memory import ALWAYS_FREE, free_memory
from kernelfit.solvers.dense import Dense
from kernelfit.solvers.fourier import Fourier
from kernelfit.solvers.interface import (
    TOLERANCE,
    Budget,
    Cost,
    Declined,
    Objective,
    Posterior,
    Problem,
    Solver,
)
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
QUICKEST = "quickest"
# Below this many rows no other solver learns enough faster to be worth loading. With less noise than this share of
# k(x, x), their likelihoods lose digits.
_DENSE_LEARNING, _LEAST_NOISE = 256, 1e-8
# What a pair of rows costs the dense solver in kernel and gradient, and what a call costs any other.
_PAIR_FLOPS, _CALL_FLOPS = 400, 3e7
# About a day on two cores.
_MOST_FLOPS = 5e15


def check_request(name: object, tolerance: object) -> None:
    one_of(Remark("a_solver"), name, ["auto", *SOLVERS])
    if not isinstance(tolerance, numbers.Real) or not 1e-14 <= float(tolerance) < 1:
        raise InputError("bad_tolerance", value=shown(tolerance))


def budget_for(tolerance: float = TOLERANCE, **effort: Any) -> Budget:
    return Budget(0.9 * free_memory(), tolerance, **effort)


def assess(name: str, problem: Problem, budget: Budget) -> Cost | Declined:
    solver = SOLVERS[name]
    if not (problem.is_local or solver.on_cluster):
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
    """The solver for learning. An adaptive kernel's matrix spans too many orders of magnitude to factorise."""
    return QUICKEST if kernel.core.diffusion is None else "wiener"


def quickest(problem: Problem) -> str:
    """Of the exact solvers that can learn. It may change with the parameters, and the likelihood stays the same."""
    is_plain = problem.is_local and problem.batches is None
    if problem.n_rows < _DENSE_LEARNING or not is_plain or problem.noise.min() < _LEAST_NOISE * problem.scale:
        return "dense"
    costs = {name: solver.learning_flops(problem) for name, solver in SOLVERS.items() if solver.exact}
    flops = {name: problem.n_rows * each + _CALL_FLOPS for name, each in costs.items() if each is not None}
    flops["dense"] = problem.n_rows**3 + _PAIR_FLOPS * problem.n_rows**2
    return min(flops, key=flops.__getitem__)


def objective(name: str, template: Problem) -> Objective:
    if name != QUICKEST:
        return SOLVERS[name].objective(template)
    of_solver = cache(lambda name: SOLVERS[name].objective(template))
    return lambda problem: of_solver(quickest(problem))(problem)


def condition(problem: Problem, name: str = "auto", tolerance: float = TOLERANCE, **effort: Any) -> Posterior:
    """An approximate solver is used only by name. The keywords are the budget's."""
    if name == QUICKEST:
        name = quickest(problem)
        name = name if name == "dense" or isinstance(assess(name, problem, Budget(math.inf)), Cost) else "dense"
    if name in ("auto", "wiener") and isinstance(assess("wiener", problem, Budget(math.inf)), Cost):
        return SOLVERS["wiener"].condition(problem, Budget(math.inf))
    if name in ("auto", "dense") and problem.is_local and problem.n_rows <= _ALWAYS_DENSE:
        return Dense().condition(problem, Budget(ALWAYS_FREE))
    budget = budget_for(tolerance, **effort)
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

"""Picks the cheapest solver that meets the tolerance in the memory that is free."""

from kernelfit.errors import InputError, unknown_name
from kernelfit.memory import ALWAYS_FREE, free_memory
from kernelfit.solvers.dense import Dense
from kernelfit.solvers.fourier import Fourier
from kernelfit.solvers.interface import TOLERANCE, Budget, Cost, Declined, Posterior, Problem, Solver
from kernelfit.solvers.iterative import Iterative
from kernelfit.solvers.low_rank import LowRank
from kernelfit.solvers.neighbours import Neighbours
from kernelfit.solvers.primal import Primal
from kernelfit.solvers.state_space import StateSpace

SOLVERS: dict[str, Solver] = {
    solver.name: solver for solver in (Dense(), StateSpace(), Fourier(), Primal(), Iterative(), LowRank(), Neighbours())
}
APPROXIMATE = tuple(name for name, solver in SOLVERS.items() if not solver.exact)

# Up to here the dense solver is quicker than loading any other, and gives every row's leave-one-out error.
_ALWAYS_DENSE = 1000
# About a day on two cores.
_MOST_FLOPS = 5e15


def check_name(name: str) -> None:
    if name != "auto" and name not in SOLVERS:
        raise unknown_name("solver", name, ["auto", *SOLVERS])


def budget_for(problem: Problem, tolerance: float = TOLERANCE) -> Budget:
    if not 1e-14 <= tolerance < 1:
        raise InputError(f"The tolerance must lie between 1e-14 and 1, not {tolerance}.")
    return Budget(0.9 * free_memory(), tolerance)


def assess(name: str, problem: Problem, budget: Budget) -> Cost | Declined:
    solver = SOLVERS[name]
    if not (problem.is_local or solver.by_sums):
        return Declined("it needs all rows in one process")
    if name != "dense" and (problem.batches is not None or problem.noise.min() <= 0):
        return Declined("it needs a ridge above zero" if problem.batches is None else "it cannot model batches")
    cost = solver.assess(problem, budget)
    if isinstance(cost, Cost) and cost.memory > budget.memory:
        return Declined(
            f"{problem.n_rows:,} rows need {cost.memory / 1e9:,.1f} GB, and {budget.memory / 1e9:,.1f} GB is free"
        )
    return Declined("it would take days") if isinstance(cost, Cost) and cost.flops > _MOST_FLOPS else cost


def exact_plans(problem: Problem, budget: Budget) -> dict[str, Cost]:
    """The solvers that give the full answer, cheapest first."""
    verdicts = {name: assess(name, problem, budget) for name in SOLVERS if name not in APPROXIMATE}
    costs = {name: cost for name, cost in verdicts.items() if isinstance(cost, Cost)}
    return dict(sorted(costs.items(), key=lambda item: item[1].flops))


def condition(problem: Problem, name: str = "auto", tolerance: float = TOLERANCE) -> Posterior:
    """An approximate solver is used only by name."""
    check_name(name)
    if name in ("auto", "dense") and problem.is_local and problem.n_rows <= _ALWAYS_DENSE:
        return Dense().condition(problem, Budget(ALWAYS_FREE))
    budget = budget_for(problem, tolerance)
    if name == "auto":
        name = next(iter(exact_plans(problem, budget)), name)
    if name == "auto":
        verdicts = {name: assess(name, problem, budget) for name in SOLVERS}
        reasons = "; ".join(
            f"{name}: {verdict.reason}" for name, verdict in verdicts.items() if isinstance(verdict, Declined)
        )
        others = " or ".join(f"'{name}'" for name, verdict in verdicts.items() if isinstance(verdict, Cost))
        way_out = f"For an approximate answer, choose the solver {others}." if others else "Give a larger ridge."
        raise InputError(f"No solver can give the full answer for {problem.n_rows:,} rows ({reasons}). {way_out}")
    if isinstance(verdict := assess(name, problem, budget), Declined):
        raise InputError(f"The solver '{name}' cannot be used: {verdict.reason}. Try the solver 'auto'.")
    return SOLVERS[name].condition(problem, budget)

"""Picks the cheapest solver that meets the tolerance in the memory that is free."""

from kernelfit.errors import InputError, unknown_name
from kernelfit.memory import ALWAYS_FREE, free_memory
from kernelfit.solvers.dense import Dense, DensePosterior
from kernelfit.solvers.interface import Budget, Declined, Posterior, Problem, Solver

SOLVERS: dict[str, Solver] = {solver.name: solver for solver in [Dense()]}
POSTERIORS: dict[str, type[Posterior]] = {posterior.solver: posterior for posterior in [DensePosterior]}


def budget_for(problem: Problem) -> Budget:
    return Budget(ALWAYS_FREE if 8 * problem.n_rows**2 < ALWAYS_FREE else 0.9 * free_memory())


def plan(problem: Problem, name: str, budget: Budget) -> Solver:
    if name != "auto" and name not in SOLVERS:
        raise unknown_name("solver", name, ["auto", *SOLVERS])
    solver = SOLVERS["dense"]
    if isinstance(verdict := solver.assess(problem, budget), Declined):
        raise InputError(f"{verdict.reason}. Use fewer rows.")
    return solver


def condition(problem: Problem, name: str = "auto") -> Posterior:
    budget = budget_for(problem)
    return plan(problem, name, budget).condition(problem, budget)

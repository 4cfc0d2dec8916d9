"""The adaptive kernel in linear time."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels.base import Diffusion
from kernelfit.solvers import wiener_loops as loops
from kernelfit.solvers.filtering import FilterPosterior, Smoothed, in_order, sorting
from kernelfit.solvers.interface import (
    Budget,
    Cost,
    Declined,
    Diagnostics,
    LikelihoodTerms,
    Objective,
    Posterior,
    Problem,
    Sensitivity,
    Solver,
)

_FLOPS_PER_ROW, _BYTES_PER_ROW = 5000, 64
_UPPER = np.triu_indices(3)
_CHECKED_ROWS = 1000


class Wiener(Solver):
    name = "wiener"

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        if problem.kernel.diffusion is None or problem.n_inputs != 1:
            return Declined("declined_wiener")
        return Cost(_FLOPS_PER_ROW * problem.n_rows, _BYTES_PER_ROW * problem.n_rows)

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        return WienerPosterior(in_order(problem))

    def objective(self, template: Problem) -> Objective:
        return _likelihood_terms


def _likelihood_terms(problem: Problem) -> LikelihoodTerms:
    """Of the gradient, only that for the noise. The kernel's rates have a learner of their own."""
    order = sorting(problem)
    posterior = WienerPosterior(problem.part(order))

    def gradient(mixing: Array) -> Sensitivity:
        coefficients, precisions = posterior.leave_one_out(posterior.problem, np.arange(problem.n_rows))
        by_noise = np.empty(problem.n_rows)
        by_noise[order] = (np.square(coefficients @ mixing).sum(axis=1) - precisions) / 2
        return Sensitivity(np.empty(0), np.zeros(problem.inputs.shape), by_noise, 0.0)

    return posterior.likelihood_terms()._replace(gradient=gradient)


class WienerChain:
    """The filter carries the covariance P itself, as the process has no stationary one."""

    size, observed = 3, np.zeros(1, dtype=np.int64)

    def __init__(self, diffusion: Diffusion) -> None:
        self._diffusion, self._knots = diffusion, diffusion.scaled(diffusion.knots)

    def start(self, n_targets: int, earliest: float) -> tuple[Array, float]:
        return np.hstack([np.diag(self._diffusion.start), np.zeros((self.size, n_targets))]), -np.inf

    def forward(self, times: Array, targets: Array, noise: Array, state: Array) -> Array:
        times = self._diffusion.scaled(times)
        # A step has one rate, so the knots that fall within a step join the rows as queries.
        knots = self._knots[(self._knots > times[0]) & (self._knots < times[-1])]
        places = np.searchsorted(times, knots)
        knots, places = knots[times[places] != knots], places[times[places] != knots]
        finer = np.insert(times, places, knots)
        rates = self._diffusion.rates[:, self._diffusion.pieces_at(finer[:-1])]
        gained = np.einsum("kn,ken->en", rates, Diffusion.increments(np.diff(finer)))
        covariance = state[_UPPER]
        found = loops.run(
            loops.covariances, 4, covariance, np.diff(finer), np.insert(noise, places - 1, np.inf), *gained
        )
        state[:, :3] = covariance[Diffusion.ENTRIES]
        found = np.delete(found, places - 1 + np.arange(len(places)), axis=0)
        steps, gains, innovations = np.diff(times), found[:, :3].T * found[:, 3], []
        for column in range(state.shape[1] - 3):
            own = targets[:, column] if column < targets.shape[1] else np.zeros(len(steps))
            innovations.append(loops.run(loops.innovations, 1, state[:, 3 + column], steps, own, *gains))
        return np.hstack([found[:, :3], *innovations[: targets.shape[1]], found[:, 3:]])

    def backward(self, times: Array, record: Array, state: Array) -> Smoothed:
        steps, spreads, precisions = np.diff(self._diffusion.scaled(times)), record[:, :3], record[:, -1]
        gains, information = spreads.T * precisions, state[_UPPER]
        found = loops.run(loops.informations, 7, information, steps, precisions, *gains)
        state[:, :3] = information[Diffusion.ENTRIES]
        pulls = np.array(
            [
                loops.run(loops.pulls, 4, state[:, column], steps, record[:, column] * precisions, *gains)
                for column in range(3, state.shape[1])
            ]
        )
        queries = precisions == 0
        pulled = np.einsum("nij,nj->ni", found[queries][:, Diffusion.ENTRIES], spreads[queries])
        shifts = np.einsum("cni,ni->nc", pulls[:, queries, :3], spreads[queries])
        return Smoothed(pulls[:, :, 3].T, found[:, 6], pulled, shifts)


@dataclass(frozen=True, eq=False)
class WienerPosterior(FilterPosterior):
    tag: ClassVar[str] = "wiener"

    @cached_property
    def _chain(self) -> WienerChain:
        assert self.problem.kernel.diffusion is not None
        return WienerChain(self.problem.kernel.diffusion)

    def diagnostics(self) -> Diagnostics:
        """The smoother gives K c directly. Summing it would lose every digit where the prior's variance is huge."""
        rows = np.arange(0, self.problem.n_rows, -(-self.problem.n_rows // _CHECKED_ROWS))
        part = self.problem.part(rows)
        applied = self.mean(part.inputs)[:, 0] + part.noise * self.row_coefficients(self.problem, rows)[:, 0]
        residual = np.linalg.norm(applied - part.targets[:, 0]) / (np.linalg.norm(part.targets[:, 0]) or 1.0)
        return Diagnostics(self.tag, float(residual), notes=("A Kalman filter for an integrated Wiener process.",))

"""Vecchia's likelihood: the density of a few rows at a time, each few given a group of rows around them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices, blocks
from kernelfit.engines import compiled_engine
from kernelfit.engines.evaluator import lower_pairs
from kernelfit.solvers.interface import LikelihoodTerms, Problem, Sensitivity
from kernelfit.solvers.nearest import Coordinates, Tree, shuffled
from kernelfit.threads import spread

FIRST_ROWS, GIVEN_ROWS = 640, 47
# The rows grow by this factor from one tree to the next. At most so many stand for those that are new.
_GROWTH, _SAMPLED_ROWS = 1.25, 2000
_BATCH_GROUPS = 128


class Conditionals(NamedTuple):
    """By group and own row: its standard deviation given the rows before it, and its residuals over that."""

    deviations: Array
    whitened: Array
    gradient: Callable[[Array], Sensitivity]


def conditionals(groups: Problem, size: int, n_own: int, for_gradient: bool = False) -> Conditionals:
    """The problem's rows come in runs of `size`, of which the last `n_own` are the group's own."""
    from kernelfit.solvers.conditionals import condition

    count, (first, second) = groups.n_rows // size, lower_pairs(size)
    gram = compiled_engine().groups(groups.kernel, groups.inputs, size)
    triangles = gram.triangles(for_gradient)
    if groups.batches is not None:
        batches = groups.batches.reshape(count, size)
        together = batches[:, first] == batches[:, second]
        triangles = triangles + groups.batch_noise * together
    noise = (groups.noise + np.zeros(groups.n_rows)).reshape(count, size)
    targets = groups.targets.reshape(count, size, -1).transpose(0, 2, 1).copy()
    kept, deviations = count if for_gradient else 0, np.empty((count, n_own))
    coefficients, whitener = np.empty((kept, *targets.shape[1:])), np.zeros((kept, n_own, size))
    condition(triangles, noise, targets, deviations, coefficients, whitener)
    whitened = targets[:, :, -n_own:]

    def gradient(mixing: Array) -> Sensitivity:
        # A conditional density is that of the whole group over that of the given rows, and so are its weights.
        whole, given = mixing.T @ coefficients, mixing.T @ (coefficients - whitened @ whitener)
        left, right = (np.concatenate([whole, sign * given, sign * whitener], axis=1) for sign in (1, -1))
        weights = (left.transpose(0, 2, 1) @ right).reshape(count, -1).take(first * size + second, axis=1)
        # Each pair appears once, so the diagonal counts half.
        weights[:, first == second] /= 2
        by_batch = 0.0 if groups.batches is None else float(weights.sum(where=together))
        return Sensitivity(*gram.contract(weights), weights[:, first == second].ravel(), by_batch)

    return Conditionals(deviations, whitened.transpose(0, 2, 1), gradient)


def likelihood_terms(groups: Problem, size: int, n_own: int, weight: float, for_gradient: bool) -> LikelihoodTerms:
    """Of the groups' own rows, each of which stands for `weight` rows."""
    deviations, whitened, gradient = conditionals(groups, size, n_own, for_gradient)
    residuals = whitened.reshape(-1, whitened.shape[2])

    def weighted(mixing: Array) -> Sensitivity:
        return Sensitivity._make(weight * part for part in gradient(mixing))

    return LikelihoodTerms(weight * residuals.T @ residuals, 2 * weight * float(np.log(deviations).sum()), weighted)


class Batch(NamedTuple):
    """Groups of rows of one size. Their own rows come last, and each stands for `weight` rows."""

    rows: Indices
    n_own: int
    weight: float


def ordered(problem: Problem) -> list[Batch]:
    """The first rows of an even shuffle together, and then each row given the nearest of those before it."""
    order = shuffled(problem.n_rows)
    placed = Coordinates.of(problem.kernel, problem.inputs)(problem.inputs[order])
    start = min(FIRST_ROWS, problem.n_rows)
    batches = [Batch(order[None, :start], start, 1.0)]
    while start < problem.n_rows:
        stop = min(int(_GROWTH * start) + 1, problem.n_rows)
        own = np.arange(start, stop, (stop - start) // _SAMPLED_ROWS + 1)[:, None]
        near = Tree(placed[:stop], np.arange(stop)).nearest(placed[own[:, 0]], 2 * GIVEN_ROWS)[1]
        # Earlier rows first, and among them the nearest.
        ranks = np.argsort((near >= own) * 1 + (near == own), axis=1, kind="stable")[:, :GIVEN_ROWS]
        groups = order[np.hstack([np.take_along_axis(near, ranks, axis=1), own])]
        batches += [Batch(groups[some], 1, (stop - start) / len(own)) for some in blocks(len(own), _BATCH_GROUPS)]
        start = stop
    return batches


def total_terms(problem: Problem, batches: Sequence[Batch], for_gradient: bool) -> LikelihoodTerms:
    def of_batch(batch: Batch) -> LikelihoodTerms:
        groups = problem.part(batch.rows.ravel())
        terms = likelihood_terms(groups, batch.rows.shape[1], batch.n_own, batch.weight, for_gradient)
        return terms if for_gradient else terms._replace(gradient=None)

    parts = list(spread(of_batch, batches, len(batches) > 1))

    def gradient(mixing: Array) -> Sensitivity:
        found = [part.gradient(mixing) for part in parts if part.gradient]
        by_inputs, by_noise = np.zeros(problem.inputs.shape), np.zeros(problem.n_rows)
        for batch, own in zip(batches, found, strict=True):
            np.add.at(by_inputs, batch.rows.ravel(), own.inputs)
            np.add.at(by_noise, batch.rows.ravel(), own.noise)
        by_parameters = np.sum([own.parameters for own in found], axis=0)
        return Sensitivity(by_parameters, by_inputs, by_noise, sum(own.batch_noise for own in found))

    quadratic = np.sum([part.quadratic for part in parts], axis=0)
    return LikelihoodTerms(quadratic, sum(part.log_determinant for part in parts), gradient if for_gradient else None)

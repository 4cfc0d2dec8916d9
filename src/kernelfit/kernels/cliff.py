"""A change of regime along an input."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.kernels import priors
from kernelfit.kernels.named import positive, real, whole
from kernelfit.kernels.parameters import PerInput, each, learnable, setting
from kernelfit.kernels.transformed import Transformed


@dataclass(frozen=True, kw_only=True)
class Cliff(Transformed):
    """The inner kernel on inputs that are pulled apart at some places, so that the surface may step there.

    Parameters
    ----------
    inner : Kernel
    along : int or sequence of int
        For each cliff, its input, counted from 1.
    after, before : float or sequence of float
        The values of that input between which it lies.
    gap : float or sequence of float, optional
        How far the two sides are pulled apart, in the input's units. `fit` learns it if it is left out.
    inputs : None
        `along` stands in its place.

    Examples
    --------
    >>> kernelfit.kernel("cliff(gaussian, along=1, after=0, before=0.01, gap=5)")([0], [-0.1, 0.1]).round(3).tolist()
    [[0.995, 0.0]]
    """

    along: PerInput = setting()
    after: PerInput = setting()
    before: PerInput = setting()
    gap: PerInput = learnable(prior=priors.GAP)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, checked in (("along", positive), ("after", real), ("before", real), ("gap", positive)):
            self._set(name, checked(name, getattr(self, name)))

    def check(self, n_inputs: int) -> None:
        places = self.along, self.after, self.before
        is_whole = None not in places and len({len(each(values)) for values in places}) == 1
        if not is_whole or self.inputs or len(each(self.gap)) not in (1, len(each(self.along))):
            raise InputError("kernel_cliff")
        if max(self._columns) >= n_inputs or not np.less(each(self.after), each(self.before)).all():
            raise InputError("kernel_cliff")

    def transform(self, active: Array) -> Array:
        return np.asarray(active + self._shifts(active) @ np.eye(active.shape[1])[self._columns])

    def pull_back(self, active: Array, gradient: Array) -> tuple[Array, Array]:
        """The inputs' own gradient is that off the cliffs' faces."""
        by_gaps = np.einsum("ij,ij->j", gradient[:, self._columns], self._shifts(active))
        return by_gaps if len(each(self.gap)) > 1 else by_gaps.sum(keepdims=True), gradient

    def cliffs(self) -> list[tuple[int, float, float]]:
        return list(zip(self._columns, each(self.after), each(self.before), strict=True))

    def embedding_formula(self, column: int, cell: str) -> str | None:
        return None if column in self._columns else self.inner.embedding_formula(column, cell)

    @property
    def _columns(self) -> list[int]:
        return [whole("along", position) - 1 for position in each(self.along)]

    def _shifts(self, active: Array) -> Array:
        """A point between the two values is far from both sides, so the doubt about which it is on stays open."""
        after, before = np.array(each(self.after)), np.array(each(self.before))
        return np.asarray(((active[:, self._columns] - after) / (before - after)).clip(0, 1) * each(self.gap))

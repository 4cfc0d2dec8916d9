"""A kernel on principal components, which are evened out as far as the data asks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.errors import InputError
from kernelfit.kernels import priors
from kernelfit.kernels.components import Components, View
from kernelfit.kernels.parameters import learnable, setting
from kernelfit.kernels.transformed import Transformed


@dataclass(frozen=True, kw_only=True)
class Projection(Transformed):
    """The inner kernel on zₖ / √(σₖ² + knee²), scaled to a total variance of 1, for scores zₖ of size σₖ.

    With a large knee distances are those of the inputs. With a small one the faint components of a spectrum count as
    much as its baseline. Its text leaves the components out, and a model file keeps them beside it.
    """

    knee: float = learnable(1.0, prior=priors.KNEE)
    components: Components | None = setting()

    is_on_components = True

    def check(self, n_inputs: int) -> None:
        if self.components is None:
            raise InputError("kernel_projection")

    def transform(self, active: Array) -> Array:
        assert self.components is not None
        return self.components.scores(active) * self._weights(self.components.sizes)

    def transform_all(self, inputs: Array) -> Array:
        self.check(inputs.shape[1])
        return self.transform(inputs)

    def pull_back_all(self, inputs: Array, gradient: Array) -> tuple[Array, Array]:
        """It is learned with nothing around it, so nothing asks for the gradient for its inputs."""
        assert self.components is not None
        sizes = self.components.sizes
        pulls = self.knee**2 / (sizes**2 + self.knee**2)
        by_logs = (pulls * (sizes * self._weights(sizes)) ** 2).sum() - pulls
        return np.array([np.einsum("ij,ij->j", gradient, self.transform(inputs)) @ by_logs]), np.zeros(inputs.shape)

    def suited_to(self, columns: Sequence[Column], stretch: float = 1.0) -> Self:
        self.check(len(columns))
        return self

    def finest_scales(self, longest: Array) -> Array:
        return longest.copy()

    def own_traits(self) -> tuple[str, ...]:
        standardised, denoised, in_steps = self.components.view if self.components else View()
        has = {"steps": in_steps, self.name(): not in_steps, "unscaled": not standardised, "denoised": denoised}
        return tuple(trait for trait, is_there in has.items() if is_there)

    def text(self, number: Callable[[float], str]) -> str:
        return f"{self.name()}({self.inner.text(number)}, knee={number(self.knee)})"

    def _weights(self, sizes: Array) -> Array:
        weights = 1 / np.hypot(sizes, self.knee)
        return np.asarray(weights / np.linalg.norm(weights * sizes))

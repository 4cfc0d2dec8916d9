"""What every likelihood shares: the target's transform, and the errors that specimens and batches have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from kernelfit.arguments import one_of
from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.kernels import priors
from kernelfit.kernels.parameters import Component, Parameter, Role, learnable, register, setting
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.likelihoods.profile import NoiseProfile
from kernelfit.likelihoods.sites import GaussianSites, Remainder, Summary
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.solvers.interface import Sensitivity
from kernelfit.words import Remark

LIKELIHOODS: dict[str, type["Likelihood"]] = {}
# The digits of a float64, as a share of the target's size.
_ROUNDING = 1e-15


@dataclass(frozen=True, kw_only=True)
class Likelihood(Component, ABC):
    """transform(reading) = curve + the batch's error + the specimen's error + the reading's own error.

    A subclass states the distribution of the last as a `mixture` of normals. Its float fields are parameters,
    which `fit` learns unless they are given, by expectation propagation through any solver.

    Parameters
    ----------
    reading, specimen, batch : float, optional
        The squared scale of each error, as a multiple of the model's amplitude. A specimen is what replicates
        share. `fit` learns those that the table can tell apart, and its `ridge` states the first.

    Examples
    --------
    >>> from kernelfit.likelihoods import Likelihood
    >>> class Glitches(Likelihood):
    ...     def mixture(self):
    ...         return np.array([0.95, 0.05]), np.array([1.0, 1e4])
    >>> x = np.arange(20.0)
    >>> y = np.where(x == 7, 30, x + 0.1 * (-1) ** x)
    >>> kernelfit.fit(x, y, "linear", likelihood=Glitches()).predict([7]).round(1).item()
    7.0
    """

    reading: float = learnable(0.0, prior=priors.NOISE, role=Role.NOISE)
    specimen: float = learnable(0.0, prior=priors.NOISE, role=Role.NOISE)
    batch: float = learnable(0.0, prior=priors.NOISE)
    profile: NoiseProfile | None = None
    transform: TargetTransform = field(default_factory=TargetTransform)
    known: float = setting(0.0)  # The mean of the errors that the user stated, which a new reading is given.
    floor: float = setting(0.0)  # Added to keep the system solvable, where the rest is next to nothing.

    # Whether its sites follow from the readings alone. If not, they are found by iteration.
    is_conjugate: ClassVar[bool] = False
    name: ClassVar[str]

    def __init_subclass__(cls, name: str = "") -> None:
        cls.name = register(cls, name or cls.__name__.lower(), LIKELIHOODS)

    @abstractmethod
    def mixture(self) -> tuple[Array, Array]:
        """The weights of normals about zero, and their variances as multiples of `reading`."""

    @property
    def ridge(self) -> float:
        return self.specimen + self.reading + self.batch + self.known

    def variation(self, points: Array) -> Array:
        return np.ones(1) if self.profile is None else self.profile(points)

    def parameters(self) -> dict[str, Parameter]:
        found = super().parameters()
        for name in ("reading", "specimen", "batch"):
            if not getattr(self, name):
                found[name] = found[name]._replace(fixed=True)
        return found

    def leaves(self) -> Iterator[Component]:
        yield from (self,) if self.profile is None else (self.profile, self)

    def map_leaves(self, change: Callable[[Any], Any]) -> Self:
        changed: Self = change(self if self.profile is None else self.with_valid(profile=change(self.profile)))
        return changed

    def own_traits(self) -> tuple[str, ...]:
        scale = () if self.transform.kind == "identity" else (self.transform.kind,)
        return scale if self.is_conjugate else (*scale, self.name)

    def in_place_of(self, other: "Likelihood") -> Self:
        shared = {name: getattr(other, name) for name in Likelihood.field_names()}
        return self.with_values(**shared).stating(**{name: shared[name] for name in filter(other.is_stated, shared)})

    def suited_to(self, data: Dataset, scale: float, has_curve: bool) -> Self:
        """With a start for each error that the table can show. Without a curve, a specimen is just its category."""
        if self.is_stated("reading"):
            return self
        typical = priors.TYPICAL_NOISE * scale
        starts = {
            "reading": typical,
            "specimen": priors.TYPICAL_SPECIMEN_SHARE * typical if data.is_replicated and has_curve else 0.0,
            "batch": 0.0 if data.batches is None else typical,
        }
        return self.with_values(**{name: start for name, start in starts.items() if not self.is_stated(name)})

    def sites(self, data: Dataset, summary: Summary, amplitude: float) -> GaussianSites:
        """For a summary whose `known` variances already hold each reading's own error."""
        variation = self.variation(data.sites)
        rounding = (_ROUNDING * (summary.size or 1.0)) ** 2
        remainder = Remainder(data.n_sites, log_jacobian=summary.log_jacobian, rounding=rounding)
        return GaussianSites(summary, variation * self.specimen + summary.known / amplitude, variation, remainder)

    def gradient(self, data: Dataset, sites: GaussianSites, amplitude: float, by: Sensitivity) -> Array:
        """Of the marginal likelihood, as far as it depends on the parameters through `sites`."""
        by_specimen = by.noise * sites.variation * self.specimen
        by_reading = self.by_reading(data, sites, amplitude, by.noise)
        # In the order of the fields. A subclass's parameters come after these three, and are left to inference.
        own = np.zeros(self.n_values)
        own[:3] = by_reading.sum(), by_specimen.sum(), by.batch_noise * self.batch
        return own if self.profile is None else np.append(self.profile.gradient(data, by_specimen + by_reading), own)

    def by_reading(self, data: Dataset, sites: GaussianSites, amplitude: float, by_noise: Array) -> Array:
        return np.zeros(1)

    def predictive(
        self, points: Array, mean: Array, variance: Array, amplitude: float, known: Array | None = None
    ) -> Distribution:
        """Of new readings, given the curve's mean and variance there, and any variances that were stated for them."""
        shared = amplitude * (self.specimen * self.variation(points) + self.batch + self.floor)
        stated = amplitude * self.known if known is None else known
        return self.about(points, mean, variance, amplitude, shared + stated)

    def about(
        self, points: Array, mean: Array, variance: Array, amplitude: float, added: Array | float
    ) -> Distribution:
        """With each reading's own error, and a further normal one of the added variance."""
        weights, multiples = np.array(self.mixture(), dtype=np.float64)
        weights /= weights.sum()
        own, shape = amplitude * self.reading * self.variation(points), (len(weights), len(points))
        variances = np.broadcast_to(multiples[:, None] * own + added, shape)
        return Distribution(self.transform, mean, variance, variances, np.broadcast_to(weights[:, None], shape))


def likelihood_named(name: str | Likelihood) -> Likelihood:
    if isinstance(name, Likelihood):
        return name
    one_of(Remark("a_likelihood"), name, [each for each in LIKELIHOODS if each != "pass_fail"])
    return LIKELIHOODS[name]()

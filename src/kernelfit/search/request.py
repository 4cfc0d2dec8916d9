"""What the user stated, and what a move may consult."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.errors import InputError
from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Kernel
from kernelfit.likelihoods import GaussianNoise, Likelihood
from kernelfit.likelihoods.censored import CensoredNoise
from kernelfit.search.kit import KernelKit
from kernelfit.search.policy import Policy
from kernelfit.search.transforms import Bounds
from kernelfit.solvers.interface import TOLERANCE


@dataclass(frozen=True)
class Request:
    """None is left to the search. A stated ridge is the likelihood's `reading`."""

    kernel: Kernel | None = None
    likelihood: Likelihood = field(default_factory=GaussianNoise)
    bounds: Bounds | None = None
    mean: float | None = None
    solver: str = "auto"
    seed: int = 0
    tolerance: float = TOLERANCE
    # For teaching: the data is taken as it stands, with no transform, warp, varying noise or outlier.
    literal: bool = False
    keep_all: bool = False
    direction: float = 0.0  # 1 if the curve increases, and -1 if it decreases.
    log_inputs: tuple[int, ...] = ()
    log_target: bool = False
    # Whether several passes are mixed along x, so that a reading's neighbours there are of other passes.
    is_pooled: bool = False
    along: tuple[int, ...] = ()  # If the batches are specimens, the inputs along which each was read.

    def suited_to(self, table: Dataset, policy: Policy) -> "Request":
        """Refuses what the table cannot give. An adaptive kernel that is all left out is a search among its kind."""
        if table.n_readings < policy.least_readings:
            raise InputError("too_few_rows", rows=table.n_readings)
        if table.is_exact.sum() < policy.least_readings:
            raise InputError("too_few_exact", rows=int(table.is_exact.sum()), bounds=int((~table.is_exact).sum()))
        if not np.ptp(table.sites, axis=0).any():
            raise InputError("same_inputs")
        if table.n_units < 2:
            raise InputError("same_group")
        if self.direction and len(numeric := KernelKit(table.columns).numeric) != 1:
            raise InputError("monotone_inputs", count=len(numeric))
        suited = self
        if table.censored is not None and self.likelihood.is_conjugate:
            suited = replace(suited, likelihood=CensoredNoise().in_place_of(self.likelihood))
        if self.kernel is not None and self.kernel.is_blank:
            suited = replace(suited, kernel=None, solver="wiener")
        if suited.solver == "wiener" and suited.kernel is None and not Scope(suited, policy, table).may_adapt:
            raise InputError("adaptive_one_input")
        return suited

    @property
    def keeps_noise(self) -> bool:
        """A stated ridge is a statement about the noise, which second-guessing would override."""
        return self.literal or self.likelihood.is_stated("reading")


@dataclass(frozen=True, eq=False)
class Scope:
    """`data` is the whole table less its outliers. The fields after it are what screening for those found."""

    request: Request
    policy: Policy
    data: Dataset
    baselines: Sequence[FittedGP] = ()  # One for each transform of the target, best first.
    misses: Array = field(default_factory=lambda: np.empty(0))  # The best one's error at each reading.
    learning: Dataset | None = None  # The part that finalists are learned on, if not all.
    is_sharp: bool = False  # Whether the curve's smoothness changes so much that only an adaptive kernel can follow it.

    @property
    def is_curve(self) -> bool:
        return len(self.data.columns) == 1 and self.data.columns[0].kind != "category"

    @property
    def is_open(self) -> bool:
        """Whether the kernel is the search's to choose, from all that there are."""
        return self.request.kernel is None and self.policy.tries_every_move

    @property
    def may_adapt(self) -> bool:
        data, request = self.data, self.request
        is_plain = data.batches is None and data.stream is None and data.n_sites >= self.policy.adaptive_sites
        is_plain = is_plain and data.measured.min() < data.measured.max()
        return (
            self.is_curve
            and self.is_open
            and is_plain
            and request.solver in ("auto", "wiener")
            and not request.keeps_noise
        )

    @property
    def may_tailor(self) -> bool:
        is_free = self.is_open and self.request.solver in ("auto", "dense") and not self.request.keeps_noise
        return is_free and self.is_table and self.data.stream is None and bool(np.ptp(self.data.measured))

    @property
    def is_table(self) -> bool:
        return len(self.kit.numeric) + len(self.kit.categorical) > 1

    @property
    def has_many_inputs(self) -> bool:
        return len(self.kit.numeric) >= self.policy.many_inputs

    @property
    def is_wide(self) -> bool:
        return self.request.kernel is None and len(self.kit.numeric) > self.policy.wide_inputs

    @property
    def tailored_rows(self) -> Dataset:
        return self.data if self.policy.is_nested(self.data) else self.learning or self.data

    @property
    def plain_spec(self) -> ModelSpec:
        """The baseline's proposal on the target's own scale, unless another was stated."""
        specs = [fit.proposal for fit in self.baselines]
        return next((each for each in specs if each.likelihood.transform.kind == "identity"), specs[0])

    @property
    def baseline(self) -> FittedGP:
        return self.baselines[0]

    @cached_property
    def kit(self) -> KernelKit:
        return KernelKit(self.data.columns)

"""The baseline fits: the user's kernel or a plain Matérn, on each scale that the target allows."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from kernelfit import progress
from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FURTHER_STEPS, FittedGP, learn, space_for
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Kernel, Matern
from kernelfit.kernels.category import with_categories
from kernelfit.kernels.components import View
from kernelfit.kernels.parameters import each
from kernelfit.search.kit import projection
from kernelfit.search.periods import with_found_periods
from kernelfit.search.request import Scope
from kernelfit.search.subsets import representative
from kernelfit.search.transforms import stated_logarithm, transforms
from kernelfit.threads import spread

# The gain in log posterior for which a transform, a warp, varying noise or a cycle is worth having.
WORTHWHILE = 2.0


def fit_baselines(part: Dataset, scope: Scope) -> list[FittedGP]:
    """Best first, and that one on all of the part. Their transforms and periods suit all the scope's rows."""
    request = scope.request
    kernel = _plain_kernel(part, scope) if request.kernel is None else _choices(request.kernel, scope)[0]
    # A transform would change what a stated amplitude, ridge or straight line means, and a warp more besides.
    is_absolute, is_formula = _is_absolute(kernel), any(leaf.is_parametric for leaf in kernel.leaves())
    is_formula |= kernel.core.diffusion is not None
    scales = (
        [stated_logarithm(scope.data, request.bounds)]
        if request.log_target
        else transforms(scope.data, request.bounds, scope.policy)
    )
    if is_absolute or is_formula or request.keeps_noise:
        scales = scales[:1]
    is_stated = request.keeps_noise or any(parameter.fixed for parameter in kernel.all_parameters())
    is_plain = kernel is kernel.core and not (is_stated or is_formula or kernel.n_periods)
    may_warp = is_plain or (request.kernel is None and not scope.is_wide)
    if may_warp and (warp := scope.kit.warp(kernel, part)) and any(each(warp.strength)):
        kernel = warp
    spec = ModelSpec(kernel, request.likelihood, 1.0 if is_absolute else None, request.mean)

    # Along a lone input, every row is cheap and may hold a feature.
    is_dear = scope.is_table and part.n_sites > 1.25 * scope.policy.search_sites
    few = representative(part, scope.policy.search_sites, np.random.default_rng(request.seed)) if is_dear else part

    def best_version(proposal: ModelSpec) -> FittedGP:
        versions = with_found_periods(proposal, scope.data, scope.policy)
        return max((learn(space_for(version, part), few) for version in versions), key=lambda fit: fit.evidence)

    proposals = [spec.with_likelihood(transform=scale) for scale in scales]
    if scope.policy.tries_every_move:
        results = spread(best_version, proposals, len(scales) > 1 and scope.policy.is_threaded(part))
        fits = list(progress.track("baselines", results, len(scales)))
    else:
        # The other scales start where the first one ended.
        fits = [best_version(proposals[0])]
        for space in (space_for(proposal, part) for proposal in proposals[1:]):
            fits.append(learn(space, few, fits[-1].starts_for(space), FURTHER_STEPS, like=fits[-1]))
    best, *others = sorted(fits, key=lambda fit: -fit.log_posterior - (WORTHWHILE if fit is fits[0] else 0.0))
    return [best if few is part else best.continued(part), *others]


def _plain_kernel(part: Dataset, scope: Scope) -> Kernel:
    if scope.is_wide:
        return projection(Matern(nu=1.5, length_scale=2.0).freed(), part, View())
    return scope.kit.joint(Matern(nu=2.5)).freed()


def try_choices(leader: FittedGP, scope: Scope) -> Iterator[list[ModelSpec]]:
    """The move that tries the user's kernel with each other way to choose a left-out ν or degree."""
    assert scope.request.kernel is not None
    for kernel in _choices(scope.request.kernel, scope)[1:]:
        proposal = leader.proposal.with_values(kernel=leader.proposal.kernel.with_core(kernel.core))
        yield with_found_periods(proposal, scope.data, scope.policy)


def _is_absolute(kernel: Kernel) -> bool:
    """Whether the user stated an amplitude, which is then in their own units, so that no overall one is learned."""
    return any(term.leading_constant is not None and term.factors[0].is_stated("value") for term in kernel.core.terms)


def _choices(stated: Kernel, scope: Scope) -> list[Kernel]:
    """The user's kernel with typical values for what was left out: one for each way to make its choices."""
    columns = scope.data.columns
    kernel = with_categories(stated, columns)
    kernel = kernel.with_amplitudes(_is_absolute(kernel))
    open_choices = {
        name: values for leaf in kernel.leaves() for name, values in leaf.choices.items() if getattr(leaf, name) is None
    }

    def filled(picks: dict[str, float]) -> Kernel:
        def fill(leaf: Kernel) -> Kernel:
            own = {name: picks[name] for name in leaf.choices if getattr(leaf, name) is None}
            return leaf.with_values(**own)

        return kernel.map_leaves(fill).suited_to(columns)

    return [filled(dict(zip(open_choices, chosen, strict=True))) for chosen in product(*open_choices.values())]

"""Models with one length scale for all inputs: a Matérn kernel, a line, and the kernel of random partitions."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP, TailoredGP, learn, space_for
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Gaussian, Kernel, Linear, Matern
from kernelfit.kernels.components import View
from kernelfit.search.kit import projection
from kernelfit.search.request import Scope
from kernelfit.search.subsets import representative

# Three numbers hardly change when a fifth of the rows are left out, and past the last number of sites not at all.
_STEPS, _FOLD_STEPS, _SETTLED_SITES = 25, 3, 40
# Among many inputs, learning also starts from these.
_KNEES = (0.1, 0.01, 0.001)
_MATERN, _LINE = Matern(nu=1.5, length_scale=2.0).freed(), Linear(length_scale=1.0)
_GAUSSIAN = Gaussian(length_scale=1.5).freed()


def steady(leader: FittedGP, scope: Scope) -> Iterator[TailoredGP]:
    """They have too few parameters to go astray on a small table, and so are members of every blend."""
    yield from (_fitted(scope.plain_spec, inner, View(), scope) for inner in (_MATERN, _LINE))
    if not scope.is_wide:
        yield _fitted(scope.baseline.proposal, _GAUSSIAN, View(in_steps=True), scope)


def other_views(leader: FittedGP, scope: Scope) -> Iterator[TailoredGP]:
    """Many inputs may be in one unit, or be mostly noise, and their target may need its other scale."""
    if scope.has_many_inputs:
        specs = dict.fromkeys([scope.plain_spec, scope.baseline.proposal])
        views = [View(standardised, denoised) for standardised, denoised in product((True, False), (False, True))]
        for spec, view in list(product(specs, views))[1:]:
            yield from (_fitted(spec, inner, view, scope) for inner in (_MATERN, _LINE))


def _fitted(spec: ModelSpec, inner: Kernel, view: View, scope: Scope) -> TailoredGP:
    def on(rows: Dataset, known: FittedGP | None = None) -> FittedGP:
        space = space_for(spec.with_values(kernel=projection(inner, rows, view)), rows)
        if known is not None:
            return learn(
                space, rows, [known.best.vector], _FOLD_STEPS if rows.n_sites < _SETTLED_SITES else 0, like=known
            )
        knees = (space.with_value("knee", knee, space.centre) for knee in _KNEES if scope.has_many_inputs)
        return learn(space, rows, [space.centre, *knees], _STEPS)

    rows, most = scope.tailored_rows, scope.policy.search_sites
    if scope.has_many_inputs or rows.n_sites <= 1.25 * most:
        fit = on(rows)
    else:
        fit = on(rows, on(representative(rows, most, np.random.default_rng(scope.request.seed))))
    return TailoredGP.of(fit, partial(on, known=fit))

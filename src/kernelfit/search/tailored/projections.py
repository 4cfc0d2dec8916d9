"""A Matérn kernel and a line with one scale for all inputs. They are the steady members of every blend."""

from collections.abc import Iterator
from functools import partial

from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP, TailoredGP, learn, space_for
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Kernel, Linear, Matern
from kernelfit.search.kit import projection
from kernelfit.search.request import Scope

# Three numbers hardly change when a fifth of the rows are left out.
_STEPS, _FOLD_STEPS = 25, 3
# Among many inputs: the knees to start from, and how far behind in evidence another form stays a rival.
_KNEES, _MARGIN, _MOST_OTHERS = (0.1, 0.01, 0.001), 10.0, 3


def projected(baseline: FittedGP, scope: Scope) -> Iterator[TailoredGP]:
    """Many inputs may be in one unit, and their target may need its other scale, so more forms are tried on them."""
    kernels = Matern(nu=1.5, length_scale=2.0).freed(), Linear(length_scale=1.0)
    data, plain = scope.tailored_rows, scope.plain_spec
    steady = [_fitted(plain, kernel, True, data, scope.has_many_inputs) for kernel in kernels]
    yield from steady
    if scope.has_many_inputs:
        scaled = plain.with_likelihood(transform=baseline.spec.likelihood.transform)
        forms = dict.fromkeys([(plain, True), (plain, False), (scaled, True), (scaled, False)])
        others = [_fitted(spec, kernel, form, data, True) for spec, form in list(forms)[1:] for kernel in kernels]
        bar = max(fit.evidence for fit in (*steady, *others)) - _MARGIN
        yield from sorted((fit for fit in others if fit.evidence > bar), key=lambda fit: -fit.evidence)[:_MOST_OTHERS]


def _fitted(spec: ModelSpec, inner: Kernel, standardised: bool, data: Dataset, scans: bool) -> TailoredGP:
    def on(rows: Dataset, known: FittedGP | None = None) -> FittedGP:
        space = space_for(spec.with_values(kernel=projection(inner, rows, standardised)), rows)
        if known is not None:
            return learn(space, rows, [known.best.vector], _FOLD_STEPS)
        first = learn(space, rows, steps=0)
        starts = [first.best.vector, *(space.with_value("knee", knee, space.centre) for knee in _KNEES * scans)]
        return learn(space, rows, starts, _STEPS)

    fit, is_steady = on(data), standardised and inner.is_radial and spec.likelihood.transform.kind == "identity"
    return TailoredGP.of(fit, partial(on, known=fit), is_steady)

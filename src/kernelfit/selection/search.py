"""The search: pilots settle the target's scale and expose slips, rivals race, and the leader is refined."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from kernelfit import progress
from kernelfit.arrays import Array
from kernelfit.kernels import Dot, Kernel, Periodic
from kernelfit.model.columns import Column
from kernelfit.model.plain import with_categories
from kernelfit.model.transform import Transform
from kernelfit.selection import scales, suspects
from kernelfit.selection.candidates import FLAT, Candidates, with_found_periods
from kernelfit.selection.learn import Trial, learn
from kernelfit.selection.priors import Space, evening_strength
from kernelfit.selection.recipe import Recipe, from_user
from kernelfit.selection.sample import Sample
from kernelfit.solvers import planner
from kernelfit.solvers.interface import TOLERANCE, Cost
from kernelfit.threads import spread

Item = TypeVar("Item")

# Below this many sites, fits spend their time in Python, and threads only get in each other's way.
THREADED_SITES = 150
# Every rival gets this many steps. Only those within the margin of the best then go on.
_HEAT_STEPS, _HEAT_MARGIN = 8, 12.0
# The gain in log posterior for which a warp, varying noise or a transform is worth having.
_WORTHWHILE = 2.0


@dataclass(frozen=True)
class Request:
    """What the user stated. None is left to the search."""

    columns: Sequence[Column]
    kernel: Kernel | None = None
    ridge: float | None = None
    bounds: scales.Bounds | None = None
    solver: str = "auto"
    seed: int = 0
    tolerance: float = TOLERANCE


class Search:
    def __init__(self, request: Request, everything: Sample | None = None) -> None:
        """Where kernels are compared on a part of the data, periods are still sought in `everything`."""
        self.request, self.candidates, self._everything = request, Candidates(request.columns), everything

    def pilots(self, sample: Sample) -> list[Trial]:
        """One plain fit for each transform of the target, best first, with suspect readings set aside."""
        progress.report("pilots", 0.0)
        # A stated ridge is a statement about the noise, which second-guessing would override.
        return (
            self.plain_pilots(sample)
            if self.request.ridge is not None
            else suspects.set_aside(sample, self.plain_pilots)
        )

    def run(self, pilots: list[Trial]) -> list[Trial]:
        """Every trial that the user's solver can take, best first."""
        trials = self._automatic(pilots) if self.request.kernel is None else self._named(pilots)
        return sorted(list(filter(self.is_solvable, trials)) or trials, key=lambda trial: -trial.evidence)

    def is_solvable(self, trial: Trial) -> bool:
        if self.request.solver == "auto":
            return True
        problem = trial.likelihood.state(trial.settings).problem
        return isinstance(
            planner.assess(self.request.solver, problem, planner.budget_for(self.request.tolerance)), Cost
        )

    def _automatic(self, pilots: list[Trial]) -> list[Trial]:
        pilot, everything = pilots[0], self._everything or pilots[0].sample
        shaped = self._shapes(pilot)
        base = _best([pilot, *(trial for trial in shaped if trial.score > pilot.score + _WORTHWHILE)])
        versions = [[replace(base.recipe, kernel=kernel)] for kernel in self.candidates.rivals(self.request.ridge == 0)]
        means = everything.summarise(pilot.recipe.transform).means
        for form in self.candidates.cyclic(pilot.settings.kernel, everything.sites, means):
            versions.append([replace(base.recipe, kernel=kernel, warped=False) for kernel in form])
        rivals = self._race([[_straightened(recipe) for recipe in form] for form in versions], base)
        # A cycle is a strong claim, so it must clearly beat every model that has none.
        acyclic = [trial for trial in rivals if not _has(Periodic, trial.recipe.kernel)]
        bar = _best([base, *acyclic]).evidence + _WORTHWHILE
        rivals = [trial for trial in rivals if trial in acyclic or trial.evidence > bar]
        leader = _best([base, *rivals])
        # A transform that lost with the pilot's kernel may win with the leader's.
        others = [trial.recipe.transform for trial in pilots[1:]] if leader is not base else []
        again = self._each("refine", lambda scale: self._from(leader, transform=scale), others, pilot.sample)
        # A constant has no variance of its own for a stated ridge to be a share of.
        if self.request.ridge is None:
            again.append(self.learn(replace(FLAT, transform=pilot.recipe.transform), pilot.sample))
        return [*pilots, *shaped, *rivals, *again]

    def run_briefly(self, pilot: Trial) -> list[Trial]:
        """The pilot and its closest rivals, all on its scale, best first."""
        forms = [[replace(pilot.recipe, kernel=kernel)] for kernel in self.candidates.closest_rivals()]
        return sorted([pilot, *self._race(forms, pilot)], key=lambda trial: -trial.evidence)

    def learn(self, recipe: Recipe, sample: Sample) -> Trial:
        return learn(Space(recipe, self.request.columns, sample), sample)

    def plain_pilots(self, sample: Sample, transforms: list[Transform] | None = None) -> list[Trial]:
        recipe = self._recipes(sample)[0]
        found = transforms or scales.transforms(sample, self.request.bounds)
        # A transform would change what a stated amplitude, ridge or straight line means.
        if recipe.absolute or recipe.ridge is not None or _has(Dot, recipe.kernel):
            found = found[:1]
        trials = self._each("pilots", lambda scale: self._first(recipe, scale, sample), found, sample)
        return sorted(trials, key=lambda trial: -trial.score - _WORTHWHILE * (trial is trials[0]))

    def _first(self, recipe: Recipe, transform: Transform, sample: Sample) -> Trial:
        recipe = replace(recipe, transform=transform)
        source = self._everything if self._everything and _has(Periodic, recipe.kernel) else sample
        versions = with_found_periods(recipe, source.sites, source.summarise(transform).means)
        return _best(self.learn(version, sample) for version in versions)

    def _recipes(self, sample: Sample) -> list[Recipe]:
        request = self.request
        uneven = any(evening_strength(request.columns[j], sample.sites[:, j]) for j in self.candidates.numeric)
        if request.kernel is None:
            return [Recipe(self.candidates.pilot(), warped=uneven, ridge=request.ridge)]
        recipes = list(from_user(with_categories(request.kernel, request.columns), request.columns))
        # A warp would change what a stated length scale, a period or a straight line means.
        free = not (
            recipes[0].kept or request.ridge is not None or _has(Dot, request.kernel) or _has(Periodic, request.kernel)
        )
        return [replace(recipe, ridge=request.ridge, warped=uneven and free) for recipe in recipes]

    def _named(self, pilots: list[Trial]) -> list[Trial]:
        """The user's kernel, with each way to choose a left-out ν or degree."""
        sample, transform = pilots[0].sample, pilots[0].recipe.transform
        recipes = self._recipes(sample)[1:]
        trials = [pilots[0], *self._each("rivals", lambda each: self._first(each, transform, sample), recipes, sample)]
        leader = _best(trials)
        varying = [trial for trial in self._shapes(leader) if trial.score > leader.score + 2 * _WORTHWHILE]
        return [*trials, *varying]

    def _shapes(self, plain: Trial) -> list[Trial]:
        """The same kernel with warped inputs, with noise that varies, and with both if each helps."""
        changes: list[dict[str, bool]] = []
        if self.request.kernel is None and self.candidates.numeric and plain.sample.n_sites >= 8:
            changes.append({"warped": not plain.recipe.warped})
        if self.request.ridge is None and len(plain.sample.measured) >= 20:
            changes.append({"varying_noise": True})
        trials = self._each("shapes", lambda change: self._from(plain, **change), changes, plain.sample)
        if len(trials) == 2 and min(trial.score for trial in trials) > plain.score + _WORTHWHILE:
            trials.append(self._from(trials[0], varying_noise=True))
        return trials

    def _from(self, parent: Trial, **changes: object) -> Trial:
        space = Space(replace(parent.recipe, **changes), self.request.columns, parent.sample)  # type: ignore[arg-type]
        return learn(space, parent.sample, [space.inherit(parent.space, parent.vector)])

    def _race(self, forms: list[list[Recipe]], base: Trial) -> list[Trial]:
        sample = base.sample

        def heat(form: list[Recipe]) -> Trial:
            spaces = [Space(recipe, self.request.columns, sample) for recipe in form]
            glances = [learn(space, sample, starts(space, base), steps=0) for space in spaces]
            chosen = _best(glances)
            return learn(chosen.space, sample, [chosen.vector], _HEAT_STEPS)

        trials = self._each("rivals", heat, forms, sample)
        # Scores differ in proportion to the number of rows, and so must the margin.
        bar = _best([base, *trials]).score - _HEAT_MARGIN * max(1.0, len(sample.measured) / 150)
        return self._each(
            "finals", lambda t: learn(t.space, sample, [t.vector]) if t.score > bar else t, trials, sample
        )

    def _each(self, stage: str, work: Callable[[Item], Trial], items: Sequence[Item], sample: Sample) -> list[Trial]:
        threaded = len(items) > 1 and sample.n_sites >= THREADED_SITES
        return list(progress.track(stage, spread(work, items, threaded), len(items)))


def starts(space: Space, parent: Trial) -> list[Array]:
    """Where a related fit ended, and the centre of the priors with that fit's noise and with a typical one."""
    inherited = space.inherit(parent.space, parent.vector)
    fresh = inherited.copy()
    fresh[: space.free.sum()] = space.centre[: space.free.sum()]
    return [inherited, fresh, space.centre]


def _best(trials: Iterable[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.evidence)


def _has(family: type, kernel: Kernel) -> bool:
    return any(isinstance(leaf, family) for leaf in kernel.leaves())


def _straightened(recipe: Recipe) -> Recipe:
    """With a single input, a line or a polynomial should be one in the user's own x."""
    (first, *rest) = recipe.kernel.leaves()
    plain = isinstance(first, Dot) and not rest and len(first.parameters()["length_scale"]) == 1
    return replace(recipe, warped=False) if plain else recipe

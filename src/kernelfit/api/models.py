"""The models that `fit`, `solve` and `load` return."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelfit.api.questions import Questions
from kernelfit.arguments import PathLike, as_path, one_of, words_in
from kernelfit.arrays import Array
from kernelfit.data.frames import label
from kernelfit.files import Outputs
from kernelfit.model.answers.difference import Difference, difference, shared_grid
from kernelfit.model.answers.section import Section
from kernelfit.model.fitted import Fitted
from kernelfit.words import Remark
from kernelfit.words.shell import Printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Model(Questions):
    """What `fit`, `solve` and `load` return for one target. It never changes.

    Examples
    --------
    >>> model = kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9])
    >>> model.cv.r2 > 0.99
    True
    """

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model to a file that `load` opens, in this release and every later one.

        Parameters
        ----------
        path : str or Path
        force : bool
            Without it, a file at that path is replaced only if it is kernelfit's own and unchanged.

        Examples
        --------
        >>> kernelfit.solve([1, 2, 3], [2, 4, 6], "linear", 0.1).save("line.kfit")
        >>> kernelfit.load("line.kfit")
        <Model of y on x: linear, ridge 0.1>
        """
        _save([self], path, force)

    def summary(self, lang: str | None = None) -> str:
        """The verdict, any cautions, the line, peaks or steps, and the method, in plain words.

        Parameters
        ----------
        lang : {"en", "ja"}, optional
            By default the system's language.

        Returns
        -------
        str

        Examples
        --------
        >>> model = kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9], "linear")
        >>> "straight-line" in model.summary("en")
        True
        """
        return _summary([self], lang)

    def _repr_html_(self) -> str:
        from kernelfit.report import page

        return page.notebook_view([self], words_in(None))

    def plot(self, path: PathLike | None = None, lang: str | None = None, *, force: bool = False) -> "Figure":
        """The figure of the fit.

        Parameters
        ----------
        path : str or Path, optional
            Where to save it too, as PNG, SVG or PDF.
        lang, force
            As for `summary` and `save`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9]).plot("fit.png")
        >>> figure.axes[0].get_xlabel()
        'x'
        """
        return _plot([self], path, lang, force)


class Models(Mapping[str, Model]):
    """What `fit`, `solve` and `load` return for several targets: a mapping from each name to its `Model`.

    Its own `predict`, `interval` and `save` are those of a `Model`, with a column for each target.

    Examples
    --------
    >>> models = kernelfit.solve([1, 2, 3], {"mass": [2, 4, 6], "cost": [3, 6, 9]}, "linear", 1e-9)
    >>> list(models), models.predict([4]).round(3).tolist()
    (['mass', 'cost'], [[8.0, 12.0]])
    """

    def __init__(self, models: Iterable[Model]) -> None:
        self._models = {model.label: model for model in models}

    def __getitem__(self, name: str) -> Model:
        return self._models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def predict(self, X: Any, return_std: bool = False, noise: bool = False) -> Array | tuple[Array, Array]:
        if return_std:
            return _side_by_side([model.predict(X, True, noise) for model in self.values()])
        return np.column_stack([model.predict(X) for model in self.values()])

    def interval(self, X: Any, level: float = 0.95, noise: bool = True) -> tuple[Array, Array]:
        return _side_by_side([model.interval(X, level, noise) for model in self.values()])

    def save(self, path: PathLike, *, force: bool = False) -> None:
        _save(list(self.values()), path, force)


class Curves(Models):
    """What `fit` returns with `by`: the `Models` of the samples, by their names. Its `plot` and `summary` cover all.

    Examples
    --------
    >>> curves = kernelfit.fit([1, 2, 3, 4] * 2, [1, 2.1, 2.9, 4, 2, 3.9, 6.1, 8], "linear", by=[*"aaaabbbb"])
    >>> {name: round(curve.line.slopes["x"].value) for name, curve in curves.items()}
    {'a': 1, 'b': 2}
    """

    def difference(self, first: str, second: str, X: Any = None, level: float = 0.95) -> "Difference":
        """How far one curve lies above another.

        Parameters
        ----------
        first, second : str
            The samples. The difference is the first less the second.
        X : array-like or frame, optional
            Where. By default all along the range in which both were measured.
        level : float

        Returns
        -------
        Difference
            The arrays `x`, `mean`, `lower` and `upper`.

        Examples
        --------
        >>> curves = kernelfit.fit([1, 2, 3, 4] * 2, [1, 2.1, 2.9, 4, 2, 3.9, 6.1, 8], "linear", by=[*"aaaabbbb"])
        >>> curves.difference("b", "a", [3]).mean.round().tolist()
        [3.0]
        """
        one, other = (Section.of(self[one_of(Remark("a_sample"), label(each), self)]) for each in (first, second))
        found = difference(one, other, shared_grid(one, other) if X is None else one.model.encode(X)[:, 0], level)
        return found._replace(x=one.column.decode(found.x))

    def summary(self, lang: str | None = None) -> str:
        return _summary(list(self.values()), lang)

    def plot(self, path: PathLike | None = None, lang: str | None = None, *, force: bool = False) -> "Figure":
        return _plot(list(self.values()), path, lang, force)

    def _repr_html_(self) -> str:
        from kernelfit.report import page

        return page.notebook_view(list(self.values()), words_in(None))


def as_list(models: Model | Models) -> list[Model]:
    return [models] if isinstance(models, Model) else list(models.values())


def _summary(models: Sequence[Fitted], lang: str | None) -> str:
    from kernelfit.report import results
    from kernelfit.report.subject import Subject

    return Printable("\n".join(results.summary(Subject(models, words_in(lang)))))


def _plot(models: Sequence[Fitted], path: PathLike | None, lang: str | None, force: bool) -> "Figure":
    from kernelfit.report import figures, style
    from kernelfit.report.subject import Subject

    figure = figures.fit_figure(Subject(models, words_in(lang)))
    if path is not None:
        path = as_path(path)
        Outputs([path], force=force).write({path: style.render(figure, style.format_of(path))})
    return figure


def _save(models: list[Fitted], path: PathLike, force: bool) -> None:
    from kernelfit import storage

    path = as_path(path)
    Outputs([path], force=force).write({path: storage.to_bytes(models)})


def _side_by_side(pairs: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    return np.column_stack([pair[0] for pair in pairs]), np.column_stack([pair[1] for pair in pairs])

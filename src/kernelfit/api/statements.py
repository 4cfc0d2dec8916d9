"""What users state about a model, checked against their table."""

from collections.abc import Iterable, Sequence
from typing import Any

from kernelfit.arguments import one_of
from kernelfit.data.frames import Frame, as_frame, matching
from kernelfit.data.partitions import is_lazy
from kernelfit.data.targets import Data
from kernelfit.errors import InputError, unknown_name
from kernelfit.words import Remark

_DIRECTIONS = {"increasing": 1.0, "decreasing": -1.0}


def direction(monotone: str | None) -> float:
    if monotone is None:
        return 0.0
    one_of(Remark("a_direction"), monotone, list(_DIRECTIONS))
    return _DIRECTIONS[monotone]


def logged_names(log: str | Sequence[str] | None, targets: Sequence[Data]) -> list[str]:
    if log is None:
        return []
    names = list(map(str, log)) if isinstance(log, Iterable) and not isinstance(log, str) else [str(log)]
    columns = [column for data in targets for column in (*data.inputs, data.target)]
    for name in names:
        if not (named := [column for column in columns if column.name == name]):
            raise unknown_name(Remark("a_column_to_log"), name, dict.fromkeys(column.name for column in columns))
        if named[0].kind != "number":
            raise InputError("log_not_numbers", name=name)
        if (lowest := min(column.low for column in named)) <= 0:
            raise InputError("log_not_positive", name=name, value=lowest)
        if targets[0].stream is not None and name != targets[0].target.name:
            raise InputError("dask_log", name=name)
    return names


def samples(X: Any, by: Any) -> tuple[Any, Frame | None]:
    """The inputs without any column that `by` names, and the column of the samples' names."""
    if by is None:
        return X, None
    if is_lazy(X):
        raise InputError("dask_by")
    inputs = dict(as_frame(X, "X", blanks=True))
    if isinstance(by, str):
        name = one_of(Remark("a_column_in", source="X"), by, inputs)
        return {key: values for key, values in inputs.items() if key != name}, {name: inputs[name]}
    return X, matching(by, "sample", len(next(iter(inputs.values()))), mixed=True)

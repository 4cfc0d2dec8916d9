"""What users state about a model, checked against their table."""

from collections.abc import Iterable, Sequence

from kernelfit.arguments import one_of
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

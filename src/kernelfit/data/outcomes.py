"""Words that stand where a result would: a pass, a failure, or nothing yet."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Array
from kernelfit.data.labels import tidy

_PASS = re.compile(
    r"pass(ed)?|ok(ay)?|y(es)?|t(rue)?|good|success(ful)?|succeeded|worked|positive|[1+○〇◯◎✓✔]|"
    r"合格?|成功|良(好|品)?|可|適(合)?|あり|有り?|はい|陽性",
    re.IGNORECASE,
)
_FAIL = re.compile(
    r"fail(ed|ure)?|n\.?g\.?|no?|f(alse)?|bad|negative|[0×✕✗x-]|不合格|否|失敗|不良品?|不可|不適(合)?|なし|無し?|いいえ|陰性",
    re.IGNORECASE,
)
_PENDING = re.compile(
    r"|[-?*._/ー…]+|#.*[!?]|#?n\.? ?[/.]? ?a\.?|n\.? ?/?[mt]\.?|nan|null|missing|tb[acd]|to ?do|to be \w+|later|"
    r"next|lost|pending|planned|queued|running|waiting|awaiting.*|ongoing|in progress|skip(ped)?|cancell?ed|"
    r"unknown|no data|"
    r"(not|un)[ -]?(yet ?)?(measured|available|tested|run|done|analy[sz]ed|evaluated)?( yet)?|"
    r"未(測定|実施|入力|評価|分析|着手|完了|了|定)?|(測定|分析|実験|評価|実施|試験|依頼|作製|合成)(中|待ち?|予定|前|なし|せず)|"
    r"(結果)?待ち?|予定|保留|中止|後日|まだ|不明|欠[測損]値?|データなし",
    re.IGNORECASE,
)


def is_pending(text: str) -> bool:
    return bool(_PENDING.fullmatch(tidy(text)))


def sense(text: str) -> int:
    """1 for a usual word for a pass, -1 for one for a failure, and else 0."""
    return bool(_PASS.fullmatch(tidy(text))) - bool(_FAIL.fullmatch(tidy(text)))


def are_switches(values: Array) -> bool:
    """Whether numbers are only 0 and 1, and both."""
    return bool(values.min() == 0 and values.max() == 1 and not (values % 1).any())


class Outcomes(NamedTuple):
    """The two values of a column. A model gives the chance of the second."""

    other: str
    counted: str

    @classmethod
    def among(cls, labels: Collection[str]) -> "Outcomes | None":
        """If there are two, beside any word for "not measured". A pass is counted, or else the one that sorts last."""
        found = set(labels) - {""}
        if sorted(map(sense, found)) != [-1, 1]:
            found = {label for label in found if not is_pending(label)}
        ordered = sorted(found, key=lambda label: (sense(label), label))
        if set(map(sense, found)) == {-1, 1}:
            return cls(ordered[0], min(label for label in found if sense(label) > 0))
        return cls(*ordered) if len(found) == 2 else None

    def encoded(self, labels: NDArray[Any]) -> Array:
        """All the usual words for a pass are one outcome, and so are those for a failure."""

        def value(label: str) -> float:
            if label in self:
                return self.index(label)
            is_synonym = sense(label) and not is_pending(label) and tuple(map(sense, self)) == (-1, 1)
            return sense(label) > 0 if is_synonym else np.nan

        distinct, places = np.unique(labels, return_inverse=True)
        return np.array(list(map(value, distinct.tolist())), dtype=np.float64)[places]

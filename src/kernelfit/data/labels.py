"""Which spellings of a category are slips of the hand, and which are different things."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

_ELEMENTS = (
    "H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb "
    "Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au "
    "Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu"
)
_FORMULA = re.compile(rf"(?:{_ELEMENTS.replace(' ', '|')}|[\d₀-₉.()/·+-])+")
# Letter case is the whole meaning of a SMILES string: c1ccccc1 is benzene, and C1CCCCC1 is not.
_SMILES = re.compile(r"[A-Za-z]\d[a-zA-Z(=].*[A-Za-z)]\d")
# A spelling is used throughout if it has this many rows, and this share of the commonest spelling's.
_HABIT_ROWS, _HABIT_SHARE = 3, 0.25
DASHES = str.maketrans(dict.fromkeys("−‐‑‒–—―", "-") | dict.fromkeys("\u200b\ufeff\x00"))
_TRAILING_UNIT = re.compile(r"(.+?) ?(?:[(\[][^()\[\]]*[)\]])")
_RAISED = re.compile("([^⁰¹²³⁴-⁹⁺⁻₀-₉½¼¾①-⑳]+)")


def tidy(text: str) -> str:
    """Full-width forms and odd spaces made plain. Raised digits stay, since 10² is not 102."""
    if not text.isascii():
        text = _RAISED.sub(lambda part: unicodedata.normalize("NFKC", part[0]), text).translate(DASHES)
    return " ".join(text.split())


def without_unit(name: str) -> str:
    return found[1] if (found := _TRAILING_UNIT.fullmatch(tidy(name))) else name


def merged(counts: Mapping[str, int]) -> dict[str, str]:
    """For each slip among labels with these numbers of rows, the spelling that was meant."""
    meant: dict[str, str] = {}
    for alike in look_alike(counts):
        # Spellings that differ only by a full stop are always one.
        cases: dict[str, list[str]] = defaultdict(list)
        for label in sorted(alike, key=lambda label: (-counts[label], len(label))):
            cases[_bare(label)].append(label)
        rows = {case: sum(counts[label] for label in labels) for case, labels in cases.items()}
        usual = max(rows, key=lambda case: rows[case])
        careless = any(len(labels) > 1 and counts[labels[1]] >= _HABIT_ROWS for labels in cases.values())
        # If two cases are both used throughout, case has a meaning here, and a rare third is no slip either.
        all_rare = all(_is_rare(case, rows[case], rows[usual]) for case in cases if case != usual)
        for case, labels in cases.items():
            is_slip = (careless or all_rare) and not _differ_in_meaning(case, usual)
            meant |= dict.fromkeys(labels, cases[usual if is_slip else case][0])
    return {label: spelling for label, spelling in meant.items() if label != spelling}


def matched(labels: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each label that is a known one spelt another way, that one."""
    by_key, meant = _by_key(known), {}
    for label in labels:
        alike = by_key.get(_bare(label).casefold(), [])
        same_case = [each for each in alike if _bare(each) == _bare(label)]
        options = [each for each in same_case or alike if not _differ_in_meaning(_bare(label), _bare(each))]
        # A column of whole numbers that has a blank is written with points by pandas.
        if not options and (whole := re.fullmatch(r"(-?\d+)(\.0)?", label)):
            options = by_key.get(whole[1] if whole[2] else f"{label}.0", [])
        if label not in alike and len(options) == 1:
            meant[label] = options[0]
    return meant


def look_alike(labels: Iterable[str]) -> list[list[str]]:
    return [alike for alike in _by_key(labels).values() if len(alike) > 1]


def _bare(label: str) -> str:
    """Without a stray stop, or the apostrophe that a spreadsheet has kept from a CSV file."""
    text = tidy(label).rstrip(" .,;、。")
    return (text.lstrip("'") if text.lstrip("'").startswith(tuple("-=+@")) else text) or label


def _by_key(labels: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for label in labels:
        found[_bare(label).casefold()].append(label)
    return found


def _is_rare(label: str, rows: int, usual_rows: int) -> bool:
    """Short codes are often meant, so one of three letters is a slip only if it is far outnumbered."""
    return rows <= _HABIT_SHARE * usual_rows or (rows < _HABIT_ROWS and len(label) > 3)


def _differ_in_meaning(other: str, usual: str) -> bool:
    """Letter case is idle only in a word, or in a formula such as NaCl that the other spelling breaks.

    Co is cobalt and CO a gas. Aa and AaBb are genotypes, mPa is a unit, and n-butyl is not N-butyl.
    """
    if other == usual:
        return False
    if len(usual) <= 2 or _SMILES.search(usual) or (usual[1] == "-" and usual[0] != other[0]):
        return True
    if _FORMULA.fullmatch(usual):
        return bool(_FORMULA.fullmatch(other))
    return usual not in (usual.lower(), usual.upper(), usual.capitalize(), usual.title())


def naturally(label: str) -> list[tuple[float, str]]:
    """For sorting, so that 5 °C comes before 25 °C."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", label)
    return [(float(part), "") if k % 2 else (0.0, part.casefold()) for k, part in enumerate(parts)]

"""Every public name says what it takes and gives, with an example that runs."""

import doctest
import inspect
import re
import runpy
from typing import Any

import numpy as np
import pytest
from support import ROOT

import kernelfit

reference = runpy.run_path(str(ROOT / "scripts/write_reference.py"))
ENTRIES = dict(entry for module in reference["MODULES"] for entry in reference["entries"](module))
# Users get these, and do not make them.
RESULTS = ["Curves", "Estimate", "Kernel", "Model", "Models", "Role", "Suggestions"]


@pytest.mark.parametrize("name", ENTRIES)
def test_parameters_and_returns_are_told(name):
    thing, told = ENTRIES[name], reference["sections"](ENTRIES[name])
    signature = inspect.signature(thing.__init__ if inspect.isclass(thing) else thing)
    heads = re.findall(r"^\S[^:\n]*", told.get("Parameters", ""), flags=re.MULTILINE)
    listed = set(re.findall(r"\w+", " ".join(heads)))
    if name not in RESULTS:
        # These fields of a likelihood are for the search to set.
        assert listed == set(signature.parameters) - {"self", "profile", "transform", "known", "floor"}
    assert ("Returns" in told) == (not inspect.isclass(thing) and signature.return_annotation is not None)
    assert signature.return_annotation is not Any or name == "learnable"


@pytest.mark.parametrize("name", ENTRIES)
def test_examples_run(name, folder, own_classes):
    scope = {"np": np, "kernelfit": kernelfit, "__name__": __name__}
    examples = doctest.DocTestParser().get_doctest(ENTRIES[name].__doc__, scope, name, None, 0)
    report = []
    failed, attempted = doctest.DocTestRunner().run(examples, out=report.append)
    assert attempted and not failed, "".join(report)


def test_the_page_is_current():
    assert reference["PAGE"].read_text(encoding="utf-8") == reference["page"]()

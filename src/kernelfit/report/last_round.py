"""Results that are nothing like what the last round expected. Few rows may not show a slip, but its interval does."""

import numpy as np

from kernelfit.data.labels import tidy
from kernelfit.experiments.campaign import Campaign
from kernelfit.tables.cells import as_text
from kernelfit.tables.grid import Grid
from kernelfit.words import LANGUAGES, Remark, Words
from kernelfit.words.numbers import significant

# In widths of the 95% interval, beyond its end. That is ten standard deviations from the prediction.
_FAR = 2.0


def surprises(suggestions: Grid, campaign: Campaign) -> list[Remark]:
    """`suggestions` is the sheet that `suggestions.table` wrote, in either language."""
    header = suggestions.texts(0, range(len(suggestions.kinds))) if suggestions.n_rows else []
    if not all(tidy(name) in header for name in campaign.inputs):
        return []
    inputs = [header.index(tidy(name)) for name in campaign.inputs]
    suggested = {tuple(suggestions.texts(row, inputs)): row for row in range(1, suggestions.n_rows)}
    recipes = zip(*(map(as_text, values.tolist()) for values in campaign.inputs.values()), strict=True)
    rows = {place: suggested[recipe] for place, recipe in enumerate(recipes) if recipe in suggested}
    found = []
    for name in campaign.measured:
        titles = [tidy(Words(language)("predicted_of", name=name)) for language in LANGUAGES]
        for column in (j for j, title in enumerate(header[:-2]) if title in titles):
            for place, row in rows.items():
                value, (mean, lower, upper) = (
                    campaign.results[name][place],
                    suggestions.values[column : column + 3, row],
                )
                if np.abs(value - np.clip(value, lower, upper)) > _FAR * (upper - lower):
                    said = {"name": name, "row": campaign.rows[place], "value": value, "expected": significant(mean)}
                    found.append(Remark("next_unexpected", **said))
    return found

"""Play, and the explorer against the reference values of each convention."""

import numpy as np
import pytest
from playwright.sync_api import expect
from support import write_columns

import kernelfit

LENGTH, SHIFTED = "Length scale ℓ", "(1,1), (2,2), (3,3), (4,4)"
REFERENCES = [
    ("Gaussian", {LENGTH: "sigma=1"}, "1 0.367879 0.0183156 0.00012341"),
    ("Gaussian", {"Sigma σ": "gamma = 1"}, "1 0.135335 0.000335463 1.523e-08"),
    ("Gaussian", {"Gamma γ": "width=1"}, "1 0.135335 0.000335463 1.523e-08"),
    ("Matérn", {LENGTH: "rho=1", "Smoothness ν": 1.5}, "1 0.297821 0.0439721 0.00537288"),
    ("Matérn", {"Rho ρ": 0.816496581}, "1 0.199148 0.0173513 0.0012341"),
    ("Exponential", {LENGTH: "sigma=0.1"}, "1 1.95318e-31 3.81492e-62 7.45123e-93"),
    ("Exponential", {"Sigma σ": "gamma=0.1"}, "1 0.868123 0.753638 0.654251"),
    ("Linear", {}, "0 0 0 0 0 2 4 6"),
    ("Polynomial", {"Degree d": 2}, "1 1 1 1 1 9 25 49"),
    ("Polynomial", {"Offset c": 2, "A factor on the kernel": 0.25, "points": SHIFTED}, "4 9 16 25 9 25 49 81"),
    ("Periodic", {"Period p": 10, "points": "linspace(0, 10, 10)"}, "1 0.791397 0.437643 0.22313 0.143748 0.143748"),
]


def test_every_reference_matrix_can_be_reproduced(user):
    user.go_to("Kernels")
    expect(user[".matrix .font-bold"].nth(2)).to_have_text("(1, 1)")
    assert user[".formula"].first.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100
    for family, typed, expected in REFERENCES:
        user.press(family)
        expect(user.page.get_by_role("button", name=f"{family.lower().replace('é', 'e')}-matrix")).to_be_visible()
        for label, text in typed.items():
            user.type("Points, such as (0,0), (1,1) or 1, 2, 3" if label == "points" else label, text)
        for place, entry in enumerate(expected.split()):
            expect(user[".entry"].nth(place)).to_have_text(entry)
    user.box("Period p").fill("-1")
    user.box("Period p").press("Enter")
    user.sees("must be a positive number", ".dial-period")


def test_play_needs_no_fit_and_its_band_is_that_of_the_fit(user, rng):
    x = rng.uniform(0, 3, 25).round(3)
    y = (np.sin(2 * x) + rng.normal(0, 0.1, 25)).round(3)
    user.open(write_columns("runs.csv", **{"time (h)": x, "y": y}))
    user.sees("Read 25 rows")
    user.go_to("Play")
    user.sees("tuned on the same rows")
    expect(error := user[".error"]).to_contain_text("RMSE): 0.1")
    expect(user[".dial-length_scale .q-field__suffix"]).to_have_text("h")
    along, edges = np.array(user.options(".play-chart")["series"][2]["itemPayload"]["data"]).T
    lower, upper = kernelfit.fit(x, y, "gaussian").interval(along[:300])
    np.testing.assert_allclose(edges, np.append(upper, lower[::-1]), atol=1e-6)

    learned = error.inner_text()
    user.type(LENGTH, "gamma=50")
    user.type("Ridge λ", 0.5)
    # The textbook's leave-one-out residuals, with the level estimated by least squares.
    inverse = np.linalg.inv(np.exp(-50 * np.subtract.outer(x, x) ** 2) + 0.5 * np.eye(25))
    inverse -= np.outer(inverse.sum(axis=0), inverse.sum(axis=0)) / inverse.sum()
    expect(error).to_contain_text(f"{np.sqrt(np.mean((inverse @ y / inverse.diagonal()) ** 2)):.4f}")
    user.page.reload()
    assert float(user.box("Gamma γ").input_value()) == pytest.approx(50)
    user.press("Back to the learned values")
    expect(error).to_have_text(learned)

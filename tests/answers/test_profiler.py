"""The profiler's traces, against the model's own predictions."""

import numpy as np
import pytest

import kernelfit
from kernelfit.model.answers.profiler import Profiler, typical_point


@pytest.mark.parametrize("seed", range(3))
def test_a_trace_is_the_prediction_and_a_sketch_is_exact_at_the_point(seed):
    generator = np.random.default_rng(seed)
    X = generator.random((60, 3))
    model = kernelfit.fit(X, np.exp(2 * X[:, 0] + np.sin(4 * X[:, 1]) + generator.normal(0, 0.05, 60)), "matern")
    point, profiler = generator.uniform(0.2, 0.8, 3), Profiler(model)
    for moved in (0, 0, 1):
        # On a setting of its trace, where a sketch can be seen to be exact.
        point[moved] = profiler.traces(point, [moved])[0].settings[here := 2 * generator.integers(5, 15)]
        sketches, traces = Profiler(model).traces(point, range(3), may_sketch=True), profiler.traces(point, range(3))
        np.testing.assert_allclose(np.array(sketches[moved])[:, here // 2], np.array(traces[moved])[:, here], rtol=1e-7)
        for j, (trace, sketch) in enumerate(zip(traces, sketches, strict=True)):
            points = np.where(np.arange(3) == j, trace.settings[:, None], point)
            np.testing.assert_allclose(trace[1:], [model.predict(points), *model.interval(points)], rtol=1e-7)
            np.testing.assert_allclose(sketch.mean, trace.mean[::2], rtol=0.02)


def test_the_typical_point_keeps_a_mixture_and_takes_the_commonest_level(rng):
    parts = rng.dirichlet([1, 1, 1], 30)
    X = {**dict(zip("abc", parts.T, strict=True)), "lot": np.array([*"pqrr" * 7, *"rr"])}
    point = typical_point(kernelfit.fit(X, parts[:, 0] + rng.normal(0, 0.01, 30), "gaussian"))
    assert point[:3].sum() == pytest.approx(1) and point[3] == 2


def test_a_point_among_several_inputs_is_predicted_and_drawn(run, folder, rng):
    X = rng.random((30, 2))
    (model := kernelfit.fit({"a": X[:, 0], "b": X[:, 1]}, X @ [1, 2] + rng.normal(0, 0.01, 30), "linear")).save(
        "m.kfit"
    )
    outcome = run("predict", "m.kfit", "--at", "a=0.31234", "b=0.5")
    assert f"{model.predict([[0.31234, 0.5]])[0]:.3f}" in outcome.out and (folder / "prediction.png").exists()

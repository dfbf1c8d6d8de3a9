import contextlib
import math
import pickle

import numpy as np
import pytest
from river import anomaly, checks, compose, feature_extraction, linear_model, preprocessing, stats

import streamopn as so
from streamopn import river as ours
from streamopn.model.errors import InputError
from tests.reference import ordinal as reference


def samples(stream):
    return [dict(zip("abcd", row, strict=False)) for row in stream.tolist()]


def noise(length, channels=3):
    return np.random.default_rng(0).normal(size=(length, channels))


@pytest.mark.parametrize("window", [None, 50])
def test_statistics_equal_the_batch_through_pickling(window):
    stream, start = noise(200), 150 if window else 0
    patterns, transitions = reference.network_counts(stream, start)
    for name, inputs, expected in [
        ("PermutationEntropy", stream[:, 0], reference.permutation_entropy(stream, start)[0]),
        ("PatternEntropy", stream, reference.entropy(patterns)),
        ("TransitionEntropy", samples(stream), reference.transition_entropy(transitions)),
    ]:
        statistic = getattr(ours, f"Rolling{name}")(window) if window else getattr(ours, name)()
        assert statistic.get() is None
        for n, x in enumerate(inputs):
            statistic.update(x)
            if n == 170:
                statistic = pickle.loads(pickle.dumps(statistic))
        assert statistic.get() == pytest.approx(expected)
        assert statistic.clone().get() is None
        assert statistic.clone().name == (f"rolling{name}_50" if window else name).lower()
        assert isinstance(statistic, stats.base.RollingUnivariate) == bool(window)


def test_statistics_work_inside_rivers_own():
    mean = ours.RollingPermutationEntropy(20) | stats.Mean()
    by_pump = feature_extraction.Agg(on="flow", by="pump", how=ours.PermutationEntropy())
    for n, x in enumerate([math.nan, None, *range(40)]):
        mean.update(x)
        by_pump.learn_one({"flow": n % 4, "pump": n % 2})
    assert mean.get() == 0
    assert by_pump.transform_one({"pump": 1}) == {
        "flow_permutationentropy_by_pump": pytest.approx(1, abs=0.01)
    }


@pytest.mark.parametrize("params", list(ours.Features._unit_test_params()))
def test_rivers_estimator_checks(params):
    checks.check_estimator(ours.Features(**params))


def test_features_are_the_engines():
    settings = {"rate": 100, "band": "beta", "window": 2, "measure": "weighted_entropy"}
    stream, features = noise(400), ours.Features(channels=["c", "a"], include=["sd"], **settings)
    for x in samples(stream):
        features.learn_one(x)
    frame = so.Engine(["c", "a"], alerts=False, **settings).feed(stream[:, [2, 0]])[-1]
    found = features.transform_one({})
    assert found["h_t:c+a"] == frame.h_t[0]
    assert found["sd:a"] == frame.sd[1]
    assert found["weighted_entropy:c"] == frame.measures["weighted_entropy"][0]
    assert found["mean_plv"] == frame.sync[0].mean_plv
    assert "mean:a" not in found


@pytest.mark.parametrize("while_predicting", [False, True])
@pytest.mark.parametrize("join", [lambda a, b, c: a | b | c, lambda a, b, c: a | (b | c), compose.Pipeline])
def test_a_pipeline_takes_each_sample_once(join, while_predicting):
    features = ours.Features(window=50, hop=1)
    model = join(features, preprocessing.MinMaxScaler(), anomaly.HalfSpaceTrees(n_trees=2, seed=1))
    with compose.learn_during_predict() if while_predicting else contextlib.nullcontext():
        for x in samples(noise(120)):
            model.score_one(x)
            model.learn_one(x)
    assert features.frame.sample == 120


def test_later_steps_learn_nothing_from_the_warm_up():
    model = (
        ours.Features(window=100) | preprocessing.MinMaxScaler() | linear_model.LinearRegression()
    ).clone()
    for x in samples(noise(300)):
        model.learn_one(x, 1.0)
    assert model["MinMaxScaler"].min["h_o:a+b+c"].get() > 2.8


def test_a_detector_finds_locking_after_a_dead_channel_and_a_pickle():
    stream = noise(3000)
    stream[400:700, 0], stream[800:1000] = 5, np.nan
    stream[2800:] = np.sin(np.arange(200)[:, None] / 3 + np.arange(3))
    model = ours.Features(window=100) | preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1)
    scores, unusable = [], set()
    for n, x in enumerate(samples(stream)):
        if n == 1500:
            model = pickle.loads(pickle.dumps(model))
        scores.append(model.score_one(x))
        model.learn_one(x)
        found = model["Features"].transform_one(x)
        assert all(map(math.isfinite, found.values()))
        unusable.add(found["unusable"])
    assert unusable >= {0, 1, 3}
    assert min(scores[2900:]) > max(scores[2000:2800])


def test_a_missing_key_is_a_hole_and_a_new_one_is_refused():
    features = ours.Features(window=10)
    features.learn_one({"a": 0, "b": 0})
    with pytest.raises(InputError, match="had no 'c'"):
        features.learn_one({"a": 0, "c": 0})
    for n in range(20):
        features.learn_one({"a": n})
    assert features.transform_one({}) == {"permutation_entropy:a": 0, "unusable": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"windw": 5}, "'window'"),
        ({"channels": ["a"], "include": "men"}, "'mean'"),
        ({"channels": 3}, "a list"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        ours.Features(**arguments)

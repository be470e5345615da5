"""Random numbers, against NumPy's bits and SciPy's distributions."""

import pickle

import numpy as np
import pytest
import scipy.stats

from warpmath.random import Generator


def test_uniform_values_are_numpys_on_every_device(place):
    ours, theirs, like = Generator(7), np.random.default_rng(7), place.upload(np.zeros(1))
    place.check(ours.random((3, 50), like=like), theirs.random((3, 50)), 0)
    out = place.upload(np.zeros((4, 6), np.float32))
    assert ours.random(out=out.T).shape == (6, 4)
    place.check(out.T, theirs.random((6, 4), np.float32), 0)
    assert ours.random() == theirs.random()
    jumped = np.random.Generator(np.random.PCG64(7).jumped(3))
    assert Generator(7, stream=3).random() == jumped.random()


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("standard_normal", (), scipy.stats.norm()),
        ("uniform", (-2, 3), scipy.stats.uniform(-2, 5)),
        ("normal", (1, 3), scipy.stats.norm(1, 3)),
        ("lognormal", (1, 0.5), scipy.stats.lognorm(0.5, scale=np.e)),
        ("exponential", (4,), scipy.stats.expon(scale=4)),
        ("gamma", (2.5, 3), scipy.stats.gamma(2.5, scale=3)),
        ("poisson", (4.5,), scipy.stats.poisson(4.5)),
        ("binomial", (30, 0.3), scipy.stats.binom(30, 0.3)),
        ("integers", (-3, 9), scipy.stats.randint(-3, 9)),
    ],
)
def test_each_distribution_has_its_law(place, name, parameters, expected):
    def sample(like):
        draw = getattr(Generator(1, algorithm="philox"), name)
        return draw(*parameters, size=40_000, like=like)

    values = sample(None)
    points = expected.ppf(np.linspace(0.01, 0.99, 50))
    assert abs((values[:, None] <= points).mean(0) - expected.cdf(points)).max() < 0.01
    place.check(sample(place.upload(np.zeros(1))), values, 0)


def test_a_permutation_has_each_row_once(place):
    order = Generator(1).permutation(100)
    assert sorted(order) == list(range(100)) != list(order)
    rows = np.arange(200.0).reshape(100, 2)
    place.check(Generator(1).permutation(place.upload(rows)), rows[order], 0)


def test_a_pickled_generator_goes_on():
    generator = Generator()
    generator.normal(size=5)
    assert pickle.loads(pickle.dumps(generator)).random() == generator.random()


def test_integers_fill_their_type_and_bad_parameters_are_refused():
    generator = Generator(1)
    assert set(generator.integers(255, size=9000, dtype="u1", endpoint=True)) == set(range(256))
    for call, words in [
        (lambda: generator.integers(257, dtype="u1"), "uint8"),
        (lambda: generator.integers(3, 3), "UniformInt"),
        (lambda: generator.normal(scale=-1), "std_dev"),
        (lambda: generator.exponential(0), "scale"),
        (lambda: generator.random(3, out=np.zeros(4)), "shape"),
        (lambda: Generator(-1), "seed"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()

"""The linear algebra, against NumPy's and SciPy's."""

import numpy as np
import pytest
import scipy.linalg

from warpmath import linalg, matmul

TYPES = [np.float64, np.complex64]


def adjoint(a):
    return a.conj().mT


@pytest.mark.parametrize("dtype", TYPES)
def test_square_matrices(place, draw, dtype):
    a, b = draw((2, 3, 4, 4), dtype) + 5 * np.eye(4, dtype=dtype), draw((3, 4, 2), dtype)
    for name in ("inv", "det", "cond", "svdvals", "pinv", "matrix_rank"):
        place.check(getattr(linalg, name)(place.upload(a)), getattr(np.linalg, name)(a))
    for got, expected in zip(linalg.slogdet(place.upload(a)), np.linalg.slogdet(a), strict=True):
        place.check(got, expected)
    for right in (b, b[0, :, 0]):
        place.check(linalg.solve(place.upload(a), place.upload(right)), np.linalg.solve(a, right))
    place.check(linalg.expm(place.upload(a / 4)), scipy.linalg.expm(a / 4))
    values, vectors = linalg.eig(place.upload(a))
    place.check(vectors * values[..., None, :], a @ place.download(vectors))
    place.check(linalg.eigvals(place.upload(a)).sum(-1), np.linalg.trace(a) + 0j)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("is_upper", [False, True])
def test_hermitian_matrices_are_read_from_one_triangle(place, draw, dtype, is_upper):
    a = draw((3, 4, 9), dtype)
    a = a @ adjoint(a)
    half = place.upload(np.where(np.tri(4, dtype=bool).T if is_upper else np.tri(4) > 0, a, np.nan))
    values, vectors = linalg.eigh(half, "U" if is_upper else "L")
    place.check(values, np.linalg.eigvalsh(a))
    place.check(vectors * values[..., None, :], a @ place.download(vectors))
    place.check(linalg.eigvalsh(half, "U" if is_upper else "L"), np.linalg.eigvalsh(a))
    place.check(linalg.cholesky(half, upper=is_upper), np.linalg.cholesky(a, upper=is_upper))


@pytest.mark.parametrize("shape", [(2, 6, 4), (4, 6)])
def test_oblong_matrices(place, draw, shape):
    a = draw(shape)
    for full_matrices in (True, False):
        got, expected = linalg.svd(place.upload(a), full_matrices), np.linalg.svd(a, full_matrices)
        assert [tuple(own.shape) for own in got] == [own.shape for own in expected]
        place.check((got.U[..., :4] * got.S[..., None, :]) @ got.Vh[..., :4, :], a)
    for mode in ("reduced", "complete"):
        got, expected = linalg.qr(place.upload(a), mode), np.linalg.qr(a, mode)
        place.check(got.Q @ got.R, a)
        place.check(abs(got.R), abs(expected.R))
    place.check(abs(linalg.qr(place.upload(a), "r")), abs(np.linalg.qr(a, "r")))


@pytest.mark.parametrize("rcond", [None, 1e-6])
def test_lstsq_gives_numpys_four_results(place, draw, rcond):
    tall = draw((6, 4))
    for a in (tall, tall[:, [0, 1, 2, 2]]):
        for b in (draw((6,)), draw((6, 2))):
            got = linalg.lstsq(place.upload(a), place.upload(b), rcond)
            x, residuals, rank, values = np.linalg.lstsq(a, b, rcond)
            for own, expected in zip(got, (x, residuals, np.int64(rank), values), strict=True):
                place.check(own, expected)


def test_tolerances_set_the_rank():
    a = np.diag([4.0, 1e-3, 1e-9])
    ranks = linalg.matrix_rank(a), linalg.matrix_rank(a, 2e-3), linalg.matrix_rank(a, rtol=1e-4)
    assert ranks == (3, 1, 2)
    assert linalg.matrix_rank([a, a, a], np.array([1e-10, 1e-4, 1])).tolist() == [3, 2, 1]
    np.testing.assert_allclose(linalg.pinv(a, rtol=1e-4), np.diag([0.25, 1e3, 0]), rtol=1e-15)


@pytest.mark.parametrize(
    "shapes",
    [
        [(5, 1, 2, 3), (4, 3, 6)],
        [(3,), (4, 3, 6)],
        [(4, 2, 3), (3,)],
        [(3,), (3,)],
        [(2, 0), (0, 3)],
    ],
)
def test_matmul_broadcasts_and_takes_vectors(place, draw, shapes):
    a, b = draw(shapes[0], np.float32), draw(shapes[1])
    place.check(matmul(place.upload(a), place.upload(b)), a @ b)


def test_matmul_may_write_to_a_factor_and_keeps_half_precision(place, draw):
    a = draw((40, 40))
    own = place.upload(a)
    assert matmul(own, own.T, out=own) is own
    place.check(own, a @ a.T)
    half = place.upload(a.astype("f2"))
    exact = place.download(half).astype(float)
    place.check(matmul(half, half), (exact @ exact).astype("f2"), 1e-3)


def test_lists_and_integers_become_doubles():
    assert linalg.solve([[2, 0], [0, 4]], [1, 1]).tolist() == [0.5, 0.25]
    determinant = linalg.det(np.array([[2, 0], [0, 4]], np.int8))
    assert type(determinant) is np.float64 and determinant == 8


def test_failures_name_their_matrix(place):
    a = place.upload(np.array([[np.eye(4), np.ones((4, 4))]]))
    for routine in (linalg.inv, linalg.cholesky, lambda a: linalg.solve(a, a)):
        with pytest.raises(np.linalg.LinAlgError, match=r"\[0, 1\]"):
            routine(a)
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        linalg.eigh(a[..., :1])
    with pytest.raises(ValueError, match="shapes"):
        matmul(a, a[..., :1, :])
    with pytest.raises(ValueError, match="`b`"):
        linalg.solve(a, a[0, 0, 0, :3])

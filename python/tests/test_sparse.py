"""Sparse products and solvers, against SciPy's."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

from warpmath import sparse


def poisson(side):
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(line, line, format="csr")


@pytest.fixture
def moved(place):
    """Takes a SciPy matrix to the device of the place."""
    if place.name in ("numpy", "torch-cpu"):
        return lambda a: a
    return pytest.importorskip("cupyx.scipy.sparse").csr_matrix


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_products(place, moved, draw, dtype):
    dense = draw((7, 9), dtype) * (draw((7, 9)) > 0)
    a = sparse.Matrix(moved(scipy.sparse.coo_array(dense)))
    assert (a.shape, a.dtype) == ((7, 9), dtype)
    for x in (draw((9,), dtype), draw((3, 9), dtype).T, draw((9,), np.complex64)):
        place.check(a @ place.upload(x), dense @ x)
    for y in (draw((7,), dtype), draw((7, 2), dtype)):
        place.check(a.rmatvec(place.upload(y)), dense.conj().T @ y)
    place.check(a.__rmatmul__(place.upload(y.T)), y.T @ dense)


def test_unsorted_and_repeated_integer_entries_are_summed():
    starts, columns = np.array([0, 3, 4], np.int64), np.array([1, 0, 1, 0], np.int64)
    a = sparse.Matrix(scipy.sparse.csr_array(([1, 2, 3, 4], columns, starts), shape=(2, 2)))
    assert (a @ [1, 10]).tolist() == [42, 4] and (np.array([1.0, 10.0]) @ a).tolist() == [42, 4]


@pytest.mark.parametrize(
    "solver", [sparse.cg, sparse.minres, sparse.bicgstab, sparse.gmres, sparse.lsqr]
)
def test_each_solver_reaches_its_tolerance(place, moved, draw, solver):
    a, b, start = poisson(12), draw((144,)), draw((144,))
    x0 = place.upload(start)
    x, info = solver(moved(a), place.upload(b), x0, rtol=1e-12)
    assert info == 0
    place.check(x, scipy.sparse.linalg.spsolve(a, b), 1e-9)
    place.check(x0, start, 0)


PRECONDITIONERS = [
    sparse.Jacobi,
    lambda a: sparse.BlockJacobi(a, 16),
    lambda a: sparse.Chebyshev(a, 3),
    sparse.IncompleteCholesky,
    sparse.IncompleteLu,
    sparse.Amg,
    lambda a: sparse.Amg(a, np.ones((256, 1))),
]


@pytest.mark.parametrize("make", PRECONDITIONERS)
def test_each_preconditioner_serves_our_solvers_and_scipys(place, moved, draw, make):
    scales = scipy.sparse.diags_array(10 ** draw((256,)).clip(-1, 1))
    a, b = (scales @ poisson(16) @ scales).tocsr(), draw((256,))
    ours, m = sparse.Matrix(moved(a)), make(moved(a))
    # Without a preconditioner it takes over 500 iterations.
    x, info = sparse.cg(ours, place.upload(b), rtol=1e-10, maxiter=100, M=m)
    assert info == 0 and np.linalg.norm(a @ place.download(x) - b) <= 1e-10 * np.linalg.norm(b)
    if place.name == "numpy":
        x, info = scipy.sparse.linalg.cg(ours, b, rtol=1e-10, maxiter=100, M=m)
        assert info == 0 and np.linalg.norm(a @ x - b) <= 2e-10 * np.linalg.norm(b)


@pytest.mark.parametrize("make", [sparse.Jacobi, sparse.IncompleteCholesky, sparse.Amg])
def test_a_preconditioner_has_its_adjoint(draw, make):
    m = make(poisson(4) * (1 + 2j if make is sparse.Jacobi else 1 + 0j))
    x, y = draw((2, 16), np.complex128)
    np.testing.assert_allclose(np.vdot(m.rmatvec(y), x), np.vdot(y, m @ x), rtol=1e-13)


def test_scipy_finds_singular_values_through_the_adjoint(draw):
    dense = draw((30, 20))
    values = scipy.sparse.linalg.svds(sparse.Matrix(scipy.sparse.csr_array(dense)), 2, rng=1)[1]
    np.testing.assert_allclose(values, np.linalg.svdvals(dense)[1::-1], rtol=1e-12)


def test_lobpcg_finds_either_end(place, moved):
    a, start = poisson(16), place.upload(np.zeros((256, 3)))
    expected = np.linalg.eigvalsh(a.toarray())
    values, vectors = sparse.lobpcg(moved(a), start, M=sparse.Amg(moved(a)), largest=False)
    place.check(values, expected[:3], 1e-12)
    place.check(vectors * values, a @ place.download(vectors), 1e-7)
    mass = moved(2 * scipy.sparse.eye_array(256, format="csr"))
    place.check(sparse.lobpcg(moved(a), start, mass)[0], expected[:-4:-1] / 2, 1e-12)


def test_a_solve_that_falls_short_warns_and_atol_can_end_it(draw):
    a, b = poisson(12), draw((144,))
    with pytest.warns(RuntimeWarning, match="3 iterations"):
        assert sparse.cg(a, b, maxiter=3)[1] == 3
    x, info = sparse.cg(a, b, rtol=0, atol=0.1)
    assert info == 0 and 0.01 < np.linalg.norm(a @ x - b) <= 0.1


def test_bad_arguments_get_clear_errors():
    a = poisson(3)
    single, broken = sparse.Matrix(a, dtype="float32"), a.copy()
    broken.indices[0] = 99
    for call, error, words in [
        (lambda: sparse.Matrix(np.eye(2)), TypeError, "sparse matrix"),
        (lambda: sparse.Matrix(broken), ValueError, "99"),
        (lambda: sparse.Matrix(1j * a, dtype=float), TypeError, "complex"),
        (lambda: single @ np.ones(9), TypeError, "wider"),
        (lambda: single @ np.ones(8, "f4"), ValueError, "shape"),
        (lambda: sparse.cg(a, np.ones(8)), ValueError, "`b`"),
        (lambda: sparse.cg(single, np.ones(9, "f4"), M=sparse.Jacobi(a)), TypeError, "one type"),
        (
            lambda: sparse.cg(scipy.sparse.linalg.aslinearoperator(a), np.ones(9)),
            TypeError,
            "matrix",
        ),
        (
            lambda: sparse.cg(a, np.ones(9, "f4"), M=sparse.Jacobi(a, dtype="f4")),
            TypeError,
            "one type",
        ),
        (lambda: sparse.Jacobi(0 * a), np.linalg.LinAlgError, "row 0"),
        (
            lambda: sparse.lobpcg(poisson(12), np.zeros((144, 1)), maxiter=1),
            np.linalg.LinAlgError,
            "limit",
        ),
    ]:
        with pytest.raises(error, match=words):
            call()

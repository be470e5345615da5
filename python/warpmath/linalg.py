"""Linear algebra on batches of matrices, with the names of `numpy.linalg`.

The last two axes of an array are a matrix, and the others are the batch. Integers and lists become
doubles, and half precision becomes single. A matrix that is singular, or an iteration that has not
converged, raises `LinAlgError`. A matrix that has NaN or infinity gives results of NaN.
"""

from typing import Any, Literal, NamedTuple

from numpy.linalg import LinAlgError

from . import _core
from ._libraries import NUMPY, Array, Library, as_array, as_arrays, working_type

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "lstsq",
    "matmul",
    "matrix_rank",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
]


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


# It makes a named tuple in a third of the time of its constructor.
_named = tuple.__new__


def _matrices(routine: str, a: Any, is_square: bool = False) -> tuple[Library, Array]:
    library, a = as_array(a)
    shape = a.shape
    if len(shape) < 2 or (is_square and shape[-1] != shape[-2]):
        expected = "square matrices" if is_square else "matrices"
        raise LinAlgError(f"{routine}: `a` has shape {tuple(shape)}; expected {expected}")
    return library, library.cast(a, working_type(routine, library.name_of(a.dtype)))


def _system(routine: str, a: Any, b: Any, is_square: bool) -> tuple[Library, Array, Array]:
    library, a, b = as_arrays(routine, a, b)
    dtype = working_type(routine, library.name_of(a.dtype), library.name_of(b.dtype))
    if a.ndim < 2 or (is_square and a.shape[-1] != a.shape[-2]):
        _matrices(routine, a, is_square)
    return library, library.cast(a, dtype), library.cast(b, dtype)


def _run(routine: str, a: Any, is_square: bool = False) -> list[Array]:
    library, a = _matrices(routine, a, is_square)
    return _core.decompose(library.context, routine, a)


def _number(x: Array) -> Array:
    """NumPy gives a scalar where there is no batch."""
    return x[()]


def matmul(x1: Any, x2: Any, out: Array = None) -> Array:
    """The matrix products, whose batches broadcast. A factor with one axis is a vector.

    Two factors of float16, or of bfloat16, keep their type and are summed in float32.
    """
    library, x1, x2 = as_arrays("matmul", x1, x2)
    first, second = library.name_of(x1.dtype), library.name_of(x2.dtype)
    is_half = first == second and first in ("float16", "bfloat16")
    dtype = first if is_half else working_type("matmul", first, second)
    x1, x2 = library.cast(x1, dtype), library.cast(x2, dtype)
    if out is not None:
        return _core.matmul(library.context, x1, x2, library.writable(out))
    product = _core.matmul(library.context, x1, x2, None)
    return _number(product) if library is NUMPY and not product.ndim else product


def solve(a: Any, b: Any) -> Array:
    """The `x` with `a @ x == b`. `b` is a vector if it has one axis, and else has columns."""
    library, a, b = _system("solve", a, b, is_square=True)
    return _core.solve(library.context, "solve", a, b)[0]


def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """The least-squares solution of least norm, its squared residuals, the rank, and `svdvals(a)`.

    Singular values up to `rcond` times the largest count as zero. Without it, the rank is that to
    working precision whatever the scales of the rows and columns, and can be higher than NumPy's.
    The residuals are empty unless all matrices are tall and have full rank.
    """
    library, a, b = _system("lstsq", a, b, is_square=False)
    values, (rows, columns) = svdvals(a), a.shape[-2:]
    if rcond is None or rcond < 0:
        x, rank = _core.solve(library.context, "lstsq", a, b)
    else:
        x, rank = matmul(pinv(a, rcond), b), (values > rcond * values[..., :1]).sum(-1)
    residuals = library.empty((0,), library.name_of(values.dtype))
    if rows > columns and (rank == columns).all():
        block, own = (b[:, None], x[..., None]) if b.ndim == 1 else (b, x)
        residuals = (abs(block - matmul(a, own)) ** 2).sum(-2)
    return x, residuals, _number(rank), values


def inv(a: Any) -> Array:
    """The inverses. A matrix that is singular to working precision raises `LinAlgError`."""
    return _run("inv", a, is_square=True)[0]


def pinv(a: Any, rcond: float | None = None, *, rtol: float | None = None) -> Array:
    """The pseudo-inverses, without the singular values up to `rtol` times the largest.

    `rcond` is another name for `rtol`. The default is `max(m, n)` epsilons.
    """
    if rcond is not None and rtol is not None:
        raise ValueError("pinv: `rcond` and `rtol` are both given; expected at most one")
    library, a = _matrices("pinv", a)
    return _core.pinv(library.context, a, rtol if rcond is None else rcond)


def det(a: Any) -> Array:
    """The determinants."""
    return _number(_run("det", a, is_square=True)[0])


def slogdet(a: Any) -> SlogdetResult:
    """The signs of the determinants, and the logarithms of their sizes."""
    return _named(SlogdetResult, map(_number, _run("slogdet", a, is_square=True)))


def cholesky(a: Any, *, upper: bool = False) -> Array:
    """The lower triangles `l` with `a == l @ lᴴ`, or their adjoints. It reads only that triangle."""
    library, a = _matrices("cholesky", a, is_square=True)
    return _triangle(library, _core.cholesky(library.context, a, upper), upper)


def _triangle(library: Library, factor: Array, is_upper: bool) -> Array:
    """On the CPU, the other triangle is zero already."""
    if library.gpu is None:
        return factor
    return library.xp.triu(factor) if is_upper else library.xp.tril(factor)


def qr(a: Any, mode: Literal["reduced", "complete", "r"] = "reduced") -> Any:
    """The factors `(Q, R)`, in which `Q` is thin or square, or only `R`."""
    library, a = _matrices("qr", a)
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: `mode` is {mode!r}; expected reduced, complete or r")
    factors = _core.qr(library.context, a, mode != "r", mode == "complete")
    r = _triangle(library, factors[0], is_upper=True)
    return r if mode == "r" else _named(QRResult, (factors[1], r))


def _lower(routine: str, a: Any, triangle: str) -> tuple[Library, Array, bool]:
    """For the upper triangle it gives the transpose, which is the conjugate, and true."""
    library, a = _matrices(routine, a, is_square=True)
    if triangle in ("L", "l"):
        return library, a, False
    if triangle in ("U", "u"):
        return library, a.swapaxes(-1, -2), True
    raise ValueError(f"{routine}: `UPLO` is {triangle!r}; expected L or U")


def eigh(a: Any, UPLO: Literal["L", "U"] = "L") -> EigResult:
    """The ascending eigenvalues of Hermitian matrices, and their eigenvectors as columns."""
    library, a, is_conjugate = _lower("eigh", a, UPLO)
    result = _core.decompose(library.context, "eigh", a)
    if is_conjugate:
        library.conjugate(result[1], out=result[1])
    return _named(EigResult, result)


def eigvalsh(a: Any, UPLO: Literal["L", "U"] = "L") -> Array:
    """The ascending eigenvalues of Hermitian matrices."""
    library, a, _ = _lower("eigvalsh", a, UPLO)
    return _core.decompose(library.context, "eigvalsh", a)[0]


def eig(a: Any) -> EigResult:
    """The eigenvalues of square matrices, and their eigenvectors as columns. Both are complex."""
    return _named(EigResult, _run("eig", a, is_square=True))


def eigvals(a: Any) -> Array:
    """The complex eigenvalues of square matrices, in the order of their real parts."""
    return _run("eigvals", a, is_square=True)[0]


def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """The factors `(U, S, Vh)`, in which `S` descends, or only `S`."""
    if not compute_uv:
        return svdvals(a)
    return _named(SVDResult, _run("svd_full" if full_matrices else "svd", a))


def svdvals(x: Any) -> Array:
    """The singular values, in descending order."""
    return _run("svdvals", x)[0]


def matrix_rank(A: Any, tol: Any = None, *, rtol: Any = None) -> Array:
    """The number of singular values above `tol`, or above `rtol` times the largest.

    Either may have a value for each matrix. The default is an `rtol` of `max(m, n)` epsilons.
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: `tol` and `rtol` are both given; expected at most one")
    if tol is None and rtol is None:
        return _number(_run("matrix_rank", A)[0])
    library, values = as_array(svdvals(A))
    if (values != values).any():
        raise ValueError("matrix_rank: a matrix has NaN or infinity; expected finite entries")
    least = library.array(tol if rtol is None else rtol)[..., None]
    return (values > (least if rtol is None else least * values[..., :1])).sum(-1)


def cond(x: Any) -> Array:
    """The largest singular value over the smallest."""
    return _number(_run("cond", x)[0])


def expm(a: Any) -> Array:
    """The matrix exponentials, as in `scipy.linalg`."""
    return _run("expm", a, is_square=True)[0]

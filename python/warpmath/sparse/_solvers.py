"""The iterative solvers, with the names and the defaults of `scipy.sparse.linalg`."""

import math
import warnings
from typing import Any

from .. import _core
from .._libraries import Array, Library, as_array, as_array_of, working_type
from ._operators import Matrix, Operator


def _operators(
    routine: str, library: Library, like: Array, *given: Any
) -> tuple[Operator, list[_core.Operator | None]]:
    """Analyses each plain matrix, in a type that holds them all. Returns the first too."""
    present = [own for own in given if own is not None]
    for own in present:
        if not isinstance(own, Operator) and not hasattr(own, "tocsr"):
            raise TypeError(
                f"{routine}: an operator is a {type(own).__name__}; expected a sparse matrix, or "
                "an operator of warpmath.sparse"
            )
    # An operator that is made already keeps its type, so a vector cannot widen it.
    is_made = any(isinstance(own, Operator) for own in present)
    names = [own.dtype.name for own in present] + ([] if is_made else [library.name_of(like.dtype)])
    dtype = working_type(routine, *names)
    operators = [
        own if own is None or isinstance(own, Operator) else Matrix(own, dtype=dtype)
        for own in given
    ]
    if operators[0] is None:
        raise TypeError(f"{routine}: `A` is None; expected a sparse matrix")
    return operators[0], [None if own is None else own._native for own in operators[1:]]


def _solve(
    method: str,
    a: Any,
    b: Any,
    x0: Any,
    tolerances: tuple[float, float],
    maxiter: int | None,
    m: Any,
    restart: int = 0,
) -> tuple[Array, int]:
    rtol, atol = tolerances
    if not (rtol >= 0 and atol >= 0 and restart >= 0 and (maxiter is None or maxiter >= 0)):
        raise ValueError(f"{method}: a tolerance or a limit is negative; expected 0 or more")
    library, b = as_array(b)
    a, (preconditioner,) = _operators(method, library, b, a, m)
    b = a._operand(method, "b", library, _vector(b))
    if x0 is None:
        x = library.zeros((a.shape[1],), a.dtype.name)
    else:
        x = a._operand(method, "x0", library, _vector(as_array_of(library, method, "x0", x0)))
        x = library.cast(x, a.dtype.name, copy=True)
    if atol > 0 and b.shape != (0,) and 0 < (largest := float(abs(b).max())) < math.inf:
        rtol = max(rtol, atol / largest / float(library.xp.linalg.norm(b / largest)))
    settings = (method, restart, rtol, maxiter)
    iterations, failure = _core.iterate(library.context, settings, a._native, preconditioner, b, x)
    if failure is None:
        return x, 0
    warnings.warn(failure, RuntimeWarning, stacklevel=3)
    return x, max(iterations, 1)


def _vector(x: Array) -> Array:
    return x[:, 0] if x.ndim == 2 and x.shape[1] == 1 else x


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
) -> tuple[Array, int]:
    """Conjugate gradients, for a Hermitian positive definite `A` and preconditioner `M`.

    It returns `(x, 0)` once the true residual is at most `rtol * |b|` or `atol`. Otherwise it warns
    with the cause, and returns the last iterate and the number of iterations.
    """
    return _solve("cg", A, b, x0, (rtol, atol), maxiter, M)


def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
) -> tuple[Array, int]:
    """MINRES, for a Hermitian `A` and a positive definite `M`. It returns what `cg` does."""
    return _solve("minres", A, b, x0, (rtol, atol), maxiter, M)


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
) -> tuple[Array, int]:
    """BiCGSTAB, for any square `A`. It returns what `cg` does."""
    return _solve("bicgstab", A, b, x0, (rtol, atol), maxiter, M)


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
) -> tuple[Array, int]:
    """GMRES, for any square `A`. `maxiter` counts the restarts. It returns what `cg` does."""
    restart = 20 if restart is None else restart
    iterations = None if maxiter is None else maxiter * restart
    return _solve("gmres", A, b, x0, (rtol, atol), iterations, M, restart)


def lsqr(
    A: Any, b: Any, x0: Any = None, *, rtol: float = 1e-6, maxiter: int | None = None
) -> tuple[Array, int]:
    """LSQR, which minimises the residual for `A` of any shape. It returns what `cg` does."""
    return _solve("lsqr", A, b, x0, (rtol, 0), maxiter, None)


def lobpcg(
    A: Any,
    X: Any,
    B: Any = None,
    M: Any = None,
    *,
    tol: float | None = None,
    maxiter: int | None = None,
    largest: bool = True,
) -> tuple[Array, Array]:
    """The `(values, vectors)` at one end of the spectrum of `A x = λ B x`, by LOBPCG.

    `X` has a column for each pair, and is the start. Zeros stand for a random one, and are quickest
    unless you have a good one. `tol` is relative. A solve that misses it raises `LinAlgError`.
    """
    if maxiter is not None and maxiter < 0:
        raise ValueError(f"lobpcg: `maxiter` is {maxiter}; expected 0 or more")
    library, start = as_array(X)
    a, (b, m) = _operators("lobpcg", library, start, A, B, M)
    vectors = library.cast(a._operand("lobpcg", "X", library, start), a.dtype.name, copy=True)
    return _core.lobpcg(library.context, (largest, tol, maxiter), a._native, b, m, vectors), vectors

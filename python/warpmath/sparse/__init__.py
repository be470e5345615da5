"""Products, preconditioners and iterative solvers for the sparse matrices of SciPy and CuPy.

Each class takes such a matrix in any format, and keeps an analysed copy on the same device. Each is
also a `LinearOperator` to SciPy's own solvers.
"""

from ._operators import (
    Amg,
    BlockJacobi,
    Chebyshev,
    IncompleteCholesky,
    IncompleteLu,
    Jacobi,
    Matrix,
    Operator,
)
from ._solvers import bicgstab, cg, gmres, lobpcg, lsqr, minres

__all__ = [
    "Amg",
    "BlockJacobi",
    "Chebyshev",
    "IncompleteCholesky",
    "IncompleteLu",
    "Jacobi",
    "Matrix",
    "Operator",
    "bicgstab",
    "cg",
    "gmres",
    "lobpcg",
    "lsqr",
    "minres",
]

"""Sparse matrices and preconditioners."""

from typing import Any

import numpy as np

from .. import _core
from .._libraries import Array, Library, as_array, library_of, working_type


class Operator:
    """A linear operator on one device. It works in the type of its matrix, or in `dtype`."""

    # It keeps NumPy from taking the operator for a scalar in `x @ a`.
    __array_ufunc__ = None

    shape: tuple[int, int]
    dtype: np.dtype[Any]

    def _build(self, name: str, a: Any, dtype: Any, number: int = 0, vectors: Any = None) -> None:
        if not hasattr(a, "tocsr") or a.ndim != 2:
            raise TypeError(
                f"{name}: `a` is a {type(a).__name__}; expected a sparse matrix of SciPy or CuPy"
            )
        if number < 0:
            raise ValueError(f"{name}: a size is {number}; expected 1 or more")
        a = a.tocsr()
        library = library_of(a.data)
        own = working_type(name, a.dtype.name if dtype is None else np.dtype(dtype).name)
        if a.dtype.kind == "c" and not own.startswith("complex"):
            raise TypeError(f"{name}: `dtype` is {own}; expected a complex type, as `a` has")
        self.shape, self.dtype = (int(a.shape[0]), int(a.shape[1])), np.dtype(own)

        def on_host(array: Array, dtype: Any) -> Any:
            library, array = as_array(array)
            return np.require(library.on_host(array), dtype, ["C", "A"])

        index = np.result_type(a.indptr.dtype, a.indices.dtype, np.int32)
        # The arrays may have room after the last entry.
        indices = on_host(a.indptr, index), on_host(a.indices[: a.nnz], index)
        values = on_host(a.data[: a.nnz], own)
        vectors = None if vectors is None else on_host(vectors, own)
        self._native = _core.Operator(
            library.context, name, self.shape, indices, values, number, vectors
        )

    def _operand(self, routine: str, name: str, library: Library, x: Array) -> Array:
        """Converts `x` to the operator's type, unless that would drop digits or parts."""
        given = library.name_of(x.dtype)
        is_exact = given.startswith(("int", "uint", "bool"))
        if not is_exact and working_type(routine, given, self.dtype.name) != self.dtype.name:
            raise TypeError(
                f"{routine}: `{name}` has the type {given}; expected {self.dtype}, or an operator "
                "that is made with a wider `dtype`"
            )
        return library.cast(x, self.dtype.name)

    def _apply(self, x: Any, is_adjoint: bool) -> Array:
        library, x = as_array(x)
        if x.dtype is not self.dtype:
            if self.dtype.kind == "f" and library.name_of(x.dtype).startswith("complex"):
                return self._apply(x.real, is_adjoint) + 1j * self._apply(x.imag, is_adjoint)
            x = self._operand("matvec", "x", library, x)
        return self._native.apply(library.context, x, is_adjoint)

    def matvec(self, x: Any) -> Array:
        """The product with a vector, or with the columns of a matrix."""
        return self._apply(x, is_adjoint=False)

    __matmul__ = matmat = matvec


class Matrix(Operator):
    """A matrix in the format that suits its rows. It pays off over many products."""

    def __init__(self, a: Any, *, dtype: Any = None) -> None:
        self._build("Matrix", a, dtype)

    def rmatvec(self, x: Any) -> Array:
        """The product of the conjugate transpose with a vector, or with the columns of a matrix."""
        return self._apply(x, is_adjoint=True)

    rmatmat = rmatvec

    def __rmatmul__(self, x: Any) -> Array:
        library, x = as_array(x)
        columns = library.conjugate(x if x.ndim == 1 else x.swapaxes(-1, -2))
        product = library.conjugate(self.rmatvec(columns))
        return product if x.ndim == 1 else product.swapaxes(-1, -2)


class Jacobi(Operator):
    """The inverse of the diagonal."""

    def __init__(self, a: Any, *, dtype: Any = None) -> None:
        self._build("Jacobi", a, dtype)

    def rmatvec(self, x: Any) -> Array:
        """The product of the conjugate with a vector, or with the columns of a matrix."""
        library, x = as_array(x)
        return library.conjugate(self.matvec(library.conjugate(x)))


class BlockJacobi(Operator):
    """The inverses of the diagonal blocks of `size` rows, which may be up to 256."""

    def __init__(self, a: Any, size: int, *, dtype: Any = None) -> None:
        self._build("BlockJacobi", a, dtype, size)


class Chebyshev(Operator):
    """A polynomial of this `degree` that approximates the inverse of a positive definite matrix."""

    def __init__(self, a: Any, degree: int, *, dtype: Any = None) -> None:
        self._build("Chebyshev", a, dtype, degree)

    rmatvec = Operator.matvec


class IncompleteCholesky(Operator):
    """IC(0) of a positive definite matrix. Where a pivot fails, it shifts the diagonal."""

    def __init__(self, a: Any, *, dtype: Any = None) -> None:
        self._build("IncompleteCholesky", a, dtype)

    rmatvec = Operator.matvec


class IncompleteLu(Operator):
    """ILU(0). Where a pivot fails, it shifts the diagonal."""

    def __init__(self, a: Any, *, dtype: Any = None) -> None:
        self._build("IncompleteLu", a, dtype)


class Amg(Operator):
    """One cycle of algebraic multigrid, for a Hermitian matrix that is definite or semidefinite.

    For elasticity, give the rigid motions as the columns of `near_null_space`, and the unknowns of
    each node as `block_size`.
    """

    def __init__(
        self, a: Any, near_null_space: Any = None, block_size: int = 1, *, dtype: Any = None
    ) -> None:
        if near_null_space is None and block_size != 1:
            raise ValueError("Amg: there is a `block_size`; expected a `near_null_space` too")
        self._build("Amg", a, dtype, block_size, near_null_space)

    rmatvec = Operator.matvec

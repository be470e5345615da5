from collections.abc import Callable, Sequence
from typing import Any, final

from numpy.typing import NDArray

__all__ = [
    "Context",
    "Generator",
    "Operator",
    "Transform",
    "cholesky",
    "convert",
    "decompose",
    "iterate",
    "lobpcg",
    "loss",
    "matmul",
    "pinv",
    "qr",
    "solve",
]

_Empty = Callable[[tuple[int, ...], str], Any]
_Conversion = tuple[str, str, int, bool]

@final
class Context:
    @staticmethod
    def cpu(threads: int | None) -> Context: ...
    @staticmethod
    def gpu(ordinal: int, stream: int, empty: _Empty) -> Context: ...
    def with_empty(self, empty: _Empty) -> Context: ...

@final
class Transform:
    def __new__(
        cls,
        context: Context,
        family: str,
        is_inverse: bool,
        dtype: str,
        shape: Sequence[int],
        axes: Sequence[int],
        norm: str,
    ) -> Transform: ...
    def run(self, context: Context, x: Any, out: Any) -> Any: ...

@final
class Operator:
    def __new__(
        cls,
        context: Context,
        name: str,
        shape: tuple[int, int],
        indices: tuple[NDArray[Any], NDArray[Any]],
        values: NDArray[Any],
        number: int,
        vectors: NDArray[Any] | None,
    ) -> Operator: ...
    def apply(self, context: Context, x: Any, is_adjoint: bool) -> Any: ...

@final
class Generator:
    def __new__(cls, algorithm: str, seed: int, stream: int) -> Generator: ...
    @staticmethod
    def from_bytes(algorithm: str, bytes: bytes) -> Generator: ...
    def to_bytes(self) -> bytes: ...
    def fill(
        self, context: Context, name: str, first: float, second: float, out: Any
    ) -> Generator: ...
    def fill_integers(self, context: Context, ends: tuple[int, int], out: Any) -> Generator: ...
    def permutation(self, context: Context, len: int) -> tuple[Generator, Any]: ...

def decompose(context: Context, name: str, a: Any) -> list[Any]: ...
def solve(context: Context, name: str, a: Any, b: Any) -> list[Any]: ...
def pinv(context: Context, a: Any, rtol: float | None) -> Any: ...
def cholesky(context: Context, a: Any, is_upper: bool) -> Any: ...
def qr(context: Context, a: Any, wants_q: bool, is_complete: bool) -> list[Any]: ...
def matmul(context: Context, x1: Any, x2: Any, out: Any) -> Any: ...
def convert(context: Context, x: Any, options: _Conversion, out: Any) -> Any: ...
def loss(context: Context, x: Any, options: _Conversion) -> tuple[int, int, int, float, float]: ...
def iterate(
    context: Context,
    settings: tuple[str, int, float, int | None],
    a: Operator,
    m: Operator | None,
    b: Any,
    x: Any,
) -> tuple[int, str | None]: ...
def lobpcg(
    context: Context,
    settings: tuple[bool, float | None, int | None],
    a: Operator,
    b: Operator | None,
    m: Operator | None,
    vectors: Any,
) -> Any: ...

"""Prints elementwise/src/program/coefficients.rs. Needs mpmath."""

from fit_polynomials import Function, fit, to_single
from mpmath import mp, mpf


def past_first_term(f: Function) -> Function:
    return lambda square: (f(mp.sqrt(square)) / mp.sqrt(square) - 1) / square


def scaled_erfc(place: mpf) -> mpf:
    x = 4 * (1 + place) / (1 - place)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


def stirling(inverse_square: mpf) -> mpf:
    x = 1 / mp.sqrt(inverse_square)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def print_series(
    name: str, f: Function, ranges: list[tuple[mpf, mpf, int]], weight: Function = lambda _: 1
) -> None:
    series = [
        fit(f, mpf(low), mpf(high), terms, to_single if bits == 32 else float, weight)
        for (low, high, terms), bits in zip(ranges, [32, 64], strict=True)
    ]
    print(f"\npub(super) const {name}: [&[f64]; 2] = [&{series[0]}, &{series[1]}];")


print("//! Made by `tools/fit_series.py`: the terms of each `Series`, for `f32` and for `f64`.")
print_series("TANH", past_first_term(mp.tanh), [(0, 25 / 64, 5), (0, 25 / 64, 11)], lambda s: s)
print_series("ATAN", past_first_term(mp.atan), [(0, 1, 9), (0, 1, 20)], lambda s: s)
print_series("ERF", lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s) - 1, [(0, 1, 7), (0, 1, 12)])
print_series(
    "LN_ERFC",
    lambda t: mp.log(mp.erfc(t + 1)),
    [(0, 3, 8), (0, 5, 18)],
    lambda t: mp.erfc(t + 1),
)
print_series(
    "ATANH",
    lambda s: 2 * (past_first_term(mp.atanh)(s) - mpf(1) / 3) / s,
    [(0, 0.0295, 3), (0, 0.0295, 7)],
    lambda s: s * s,
)
print_series(
    "EXP_M1", lambda x: (mp.expm1(x) - x) / x**2, [(-0.35, 0.35, 6), (-0.35, 0.35, 11)], lambda x: x
)
print_series("SINH", past_first_term(mp.sinh), [(0, 1, 4), (0, 1, 7)], lambda s: s)
print_series("ASIN", past_first_term(mp.asin), [(0, 0.25, 6), (0, 0.25, 13)], lambda s: s)
print_series("SCALED_ERFC", scaled_erfc, [(-0.73, 0.44, 10), (-0.73, 0.75, 22)])
print_series(
    "LN_GAMMA",
    lambda x: (mp.loggamma(2 + x) - (1 - mp.euler) * x) / x**2,
    [(-0.5, 0.5, 8), (-0.5, 0.5, 18)],
    lambda x: x,
)
print_series("STIRLING", stirling, [(0, 0.0178, 2), (0, 0.0178, 6)])

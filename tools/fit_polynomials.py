"""Prints simt/src/math/coefficients.rs. Needs mpmath.

Released random streams depend on every bit of that file: this script only shows where it came from.
"""

import struct
from collections.abc import Callable
from functools import cache

from mpmath import mp, mpf

mp.dps = 150
Function = Callable[[mpf], mpf]


def to_single(x: mpf) -> float:
    return float(struct.unpack("f", struct.pack("f", float(x)))[0])


def fit(
    f: Function,
    low: mpf,
    high: mpf,
    terms: int,
    rounded: Callable[[mpf], float],
    weight: Function = lambda _: 1,
) -> list[float]:
    """Least squares at Chebyshev's nodes. Each term is rounded before the later ones are fitted."""
    count = 4 * terms
    nodes = [
        (low + high + (high - low) * mp.cospi((i + mpf(0.5)) / count)) / 2 for i in range(count)
    ]
    rest = mp.matrix([f(x) * weight(x) for x in nodes])
    coefficients = []
    for first in range(terms):
        powers = mp.matrix([[x**n * weight(x) for n in range(first, terms)] for x in nodes])
        coefficients.append(rounded(mp.lu_solve(powers.T * powers, powers.T * rest)[0]))
        rest -= powers[:, 0] * coefficients[-1]
    return coefficients


def fit_ratio(
    f: Function,
    weight: Function,
    ends: tuple[mpf, mpf],
    terms: tuple[int, int],
    rounded: Callable[[mpf], float],
) -> str:
    """Least squares for `numerator - f * denominator`, weighted by the last round's denominator."""
    count, (low, high) = 4 * sum(terms), ends
    angles = [(i + mpf(0.5)) / count for i in range(count)]
    nodes = [low * (high / low) ** ((1 + mp.cospi(angle)) / 2) for angle in angles]
    rows = [
        [x**n * weight(x) for n in range(terms[0])]
        + [-f(x) * weight(x) * x**n for n in range(terms[1])]
        for x in nodes
    ]
    denominator = [mpf(1)]
    for _ in range(5):
        scales = mp.diag([1 / mp.polyval(denominator[::-1], x) for x in nodes])
        system = scales * mp.matrix(rows)
        free, last = system[:, : system.cols - 1], system[:, system.cols - 1]
        solution = [*mp.lu_solve(free.T * free, -free.T * last), mpf(1)]
        numerator, denominator = solution[: terms[0]], solution[terms[0] :]
    return f"[&{list(map(rounded, numerator))}, &{list(map(rounded, denominator))}]"


@cache
def size(tail: mpf) -> mpf:
    return mp.sqrt(2) * mp.erfinv(1 - 2 * tail)


def slope(t: mpf) -> mpf:
    from_centre = mp.sqrt(0.25 - t)
    return size(0.5 - from_centre) / from_centre


def print_table(name: str, bits: int, terms: list[int], ratios: list[tuple[int, int]]) -> None:
    angle, half_ln2 = (mp.pi / 4 * 1.02) ** 2, mp.ln2 / 2 * 1.001
    rounded = float if bits == 64 else to_single
    shapes: dict[str, tuple[Function, mpf, mpf]] = {
        "ln": (lambda f: (mp.log1p(f) - f) / f**2, mp.sqrt(0.5) - 1, mp.sqrt(2) - 1),
        "exp": (lambda r: (mp.expm1(r) - r) / r**2, -half_ln2, half_ln2),
        "sin": (lambda s: (mp.sinc(mp.sqrt(s)) - 1) / s, mpf(0), angle),
        "cos": (lambda s: (mp.cos(mp.sqrt(s)) - 1) / s, mpf(0), angle),
    }
    print(f"\n/// For `f{bits}`.\npub const {name}: Coefficients = Coefficients {{")
    for (field, (f, low, high)), count in zip(shapes.items(), terms, strict=True):
        print(f"    {field}: &{fit(f, low, high, count, rounded)},")
    root_2, central, start = rounded(mp.sqrt(2)), mp.sqrt(2 * mp.pi), 2
    body = fit_ratio(
        lambda t: (slope(t) - central) / (0.25 - t),
        lambda t: (0.25 - t) / slope(t),
        (mpf(2) ** -10, mpf(0.25)),
        ratios[0],
        rounded,
    )
    tail = fit_ratio(
        lambda past: size(mp.exp(-((past + start) ** 2))) - root_2 * (past + start),
        lambda past: 1 / (past + start),
        (mp.sqrt(9.99 * mp.ln2) - start, mp.sqrt(min(bits, 53) * mp.ln2) - start),
        ratios[1],
        rounded,
    )
    print(f"    normal_body: {body},\n    normal_tail: {tail},")
    for field, rest, count in [("ln_2", +mp.ln2, 2), ("half_pi", mp.pi / 2, 3)]:
        parts: list[float] = []
        for _ in range(count):
            parts.append(rounded(rest - mp.fsum(parts)))
        print(f"    {field}: {parts},")
    print("};")


def main() -> None:
    print("//! Made by `tools/fit_polynomials.py`. Random streams depend on every bit.\n")
    print('#![expect(clippy::approx_constant, reason = "the parts of a constant add up to it")]\n')
    print("use super::Coefficients;")
    print_table("SINGLE", 32, [8, 5, 3, 4], [(7, 7), (3, 3)])
    print_table("DOUBLE", 64, [20, 11, 6, 7], [(16, 16), (7, 8)])
    with mp.workprec(1400):
        words = [int(mp.floor(mp.ldexp(2 / mp.pi, 64 * i))) % 2**64 for i in range(21)]
    print("\n/// The bits of 2/π, with the whole part as the first word.")
    print(f"pub const TWO_OVER_PI: [u64; 21] = [{', '.join(f'0x{word:016X}' for word in words)}];")


if __name__ == "__main__":
    main()

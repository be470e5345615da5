"""Prints simt/src/math/coefficients.rs. Needs mpmath.

Released random streams depend on every bit of that file: this script only shows where it came from.
"""

import struct
from collections.abc import Callable

from mpmath import mp, mpf

mp.dps = 80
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


def inverse_normal(w: mpf) -> mpf:
    inside = mp.sqrt(-mp.expm1(-w * mp.ln2))
    return mp.sqrt(2) * mp.erfinv(inside) / inside


def print_table(name: str, bits: int, terms: list[int]) -> None:
    angle, half_ln2 = (mp.pi / 4 * 1.02) ** 2, mp.ln2 / 2 * 1.001
    rounded = float if bits == 64 else to_single
    centre, root_2 = 5.5 if bits == 64 else 4.25, mpf(rounded(mp.sqrt(2)))
    shapes: dict[str, tuple[Function, mpf, mpf]] = {
        "ln": (lambda f: (mp.log1p(f) - f) / f**2, mp.sqrt(0.5) - 1, mp.sqrt(2) - 1),
        "exp": (lambda r: (mp.expm1(r) - r) / r**2, -half_ln2, half_ln2),
        "sin": (lambda s: (mp.sinc(mp.sqrt(s)) - 1) / s, mpf(0), angle),
        "cos": (lambda s: (mp.cos(mp.sqrt(s)) - 1) / s, mpf(0), angle),
        "normal_log": (lambda f: -mp.log1p(f / root_2) / mp.ln2 / f, 1 - root_2, 2 - root_2),
        "normal_body": (lambda t: inverse_normal(t + 2.5), mpf(-2.5), mpf(6.5)),
        "normal_tail": (
            lambda t: inverse_normal((t + centre) ** 2) / (t + centre),
            mpf(3 - centre),
            mp.sqrt(bits - 1) - centre,
        ),
    }
    print(f"\n/// For `f{bits}`.\npub const {name}: Coefficients = Coefficients {{")
    for (field, (f, low, high)), count in zip(shapes.items(), terms, strict=True):
        print(f"    {field}: &{fit(f, low, high, count, rounded)},")
    print(f"    tail_centre: {centre},")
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
    print_table("SINGLE", 32, [8, 5, 3, 4, 7, 11, 9])
    print_table("DOUBLE", 64, [20, 11, 6, 7, 19, 25, 30])
    with mp.workprec(1400):
        words = [int(mp.floor(mp.ldexp(2 / mp.pi, 64 * i))) % 2**64 for i in range(21)]
    print("\n/// The bits of 2/π, with the whole part as the first word.")
    print(f"pub const TWO_OVER_PI: [u64; 21] = [{', '.join(f'0x{word:016X}' for word in words)}];")


if __name__ == "__main__":
    main()

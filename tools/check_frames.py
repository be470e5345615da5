"""Fails if a stack frame takes 512 KiB or more with Cargo's default debug profile.

Run it in the workspace's root. It compiles the libraries, and their suites as users' crates that
instantiate every generic routine, and reads the size of each frame from LLVM's remarks. Nothing is
linked or run, so the processor need not have the instruction sets. Arguments such as
`-p warpmath-fft` go to Cargo.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

LIMIT_KIB = 512
REMARK = re.compile(r"(\d+) stack bytes in function '(.*)'")
# The last two skip the linker, and put the types of a generic function in its name.
RUSTFLAGS = "-Cremark=prologepilog -Clinker=true -Csymbol-mangling-version=v0"


class Frame(NamedTuple):
    size: int
    symbol: str


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def default_profile() -> Iterator[str]:
    """The settings that undo the workspace's own debug profile."""
    workspace = json.loads(output_of("cargo", "metadata", "--no-deps", "--format-version=1"))
    members = [package["name"] for package in workspace["packages"]]
    for table in ["profile.dev", *(f"profile.dev.package.{name}" for name in members)]:
        # Debug information adds a slot for each argument of an inlined call.
        for setting in ["opt-level=0", "debug=true", "debug-assertions=true"]:
            yield f"{table}.{setting}"
    # Other crates' generic code is compiled in ours, so theirs can be built more quickly.
    yield 'profile.dev.package."*".debug=false'


def measure(arguments: list[str]) -> dict[str, list[Frame]]:
    """The frames of each library and suite of the workspace."""
    command = ["cargo", "build", "--locked", "--lib", "--test=*", "--message-format=json"]
    # With a target, the flags leave build scripts and macros alone, which must be linked.
    command += ["--target", output_of("rustc", "--print=host-tuple"), "--target-dir=target/frames"]
    command += [f"--config={setting}" for setting in default_profile()]
    # An incremental build repeats no remark for the code that it reuses.
    environment = os.environ | {"CARGO_INCREMENTAL": "0", "RUSTFLAGS": RUSTFLAGS}
    frames: dict[str, list[Frame]] = {}
    with subprocess.Popen(command + arguments, env=environment, stdout=subprocess.PIPE) as cargo:
        for event in map(json.loads, cargo.stdout or []):
            is_ours = event.get("package_id", "").startswith("path+") and "target" in event
            if not is_ours or event["target"]["kind"] == ["custom-build"]:
                continue
            of_target = frames.setdefault(event["target"]["name"], [])
            if message := event.get("message"):
                if remark := REMARK.search(message["message"]):
                    of_target.append(Frame(int(remark[1]), remark[2]))
                elif message["level"] == "error":
                    print(message["rendered"], file=sys.stderr)
    if cargo.returncode != 0:
        sys.exit("The build failed.")
    return frames


def main() -> None:
    frames = measure(sys.argv[1:])
    # The facade only re-exports, and so has no functions.
    silent = [name for name, own in frames.items() if not own and name != "warpmath"]
    if silent or not frames:
        sys.exit(f"The compiler reported no frame sizes for {silent}.")
    too_large = 0
    for name, own in sorted(frames.items()):
        largest = max(own, default=Frame(0, "")).size
        print(f"{name}: the largest of {len(own)} frames takes {largest // 1024} KiB")
        for size, symbol in sorted(own, reverse=True):
            if size >= LIMIT_KIB * 1024:
                print(f"  {size // 1024} KiB: {output_of('c++filt', symbol)}")
                too_large += 1
    if too_large:
        sys.exit(f"{too_large} frames take {LIMIT_KIB} KiB or more.")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Measures what compiling costs: accc against Clang on the C++ forum cases, and its growth with a file's regions."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
FORUM = CHECKOUT / "testsuite/cases/forum"
FEW, MANY = 30, 300


def measure(command: list[str]) -> tuple[float, float]:
    """The processor time of a command and all its children in seconds, and the peak MiB of the largest."""
    with subprocess.Popen([*command, "-O2", "-w", "-c", "-o", os.devnull], stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def in_turns(commands: list[list[str]], rounds: int) -> list[tuple[float, float]]:
    """Each command's median. They take turns, so that a change in the machine's speed reaches all alike."""
    runs = [[measure(command) for command in commands] for _ in range(rounds)]
    return [sorted(own)[rounds // 2] for own in zip(*runs)]


def against_clang(accc: str) -> None:
    program = subprocess.check_output([accc, "--print-path=clang"], text=True).strip()
    clang = [program, "-isystem", str(CHECKOUT / "runtime/include")]
    print("| case | clang s | accc s | ratio | clang MiB | accc MiB | ratio |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    times, memories = [], []
    for source in sorted(FORUM.glob("*.cpp")):
        if "// expect: compile-error" in source.read_text():
            continue
        (plain, plain_memory), (time, memory) = in_turns([[*clang, str(source)], [accc, "-acc", str(source)]], 9)
        times.append(time / plain)
        memories.append(memory / plain_memory)
        print(
            f"| {source.stem} | {plain:.3f} | {time:.3f} | {times[-1]:.2f} "
            f"| {plain_memory:.0f} | {memory:.0f} | {memories[-1]:.1f} |"
        )
    print()
    for name, ratios in (("time", times), ("memory", memories)):
        print(f"{name}: geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


def region(number: int) -> str:
    """A map, a reduction or a `kernels` loop, each with constants of its own."""
    directive, body = [
        ("parallel loop copyin(x[0:n]) copy(y[0:n])", f"y[i] += {number} * x[i]"),
        ("parallel loop reduction(+:sum) copyin(x[0:n])", f"sum += x[i] * (x[i] + {number})"),
        ("kernels loop independent", f"x[i] = y[i] / {number}"),
    ][number % 3]
    return f"#pragma acc {directive}\nfor (int i = 0; i < n; i++) {body};\n"


def function(number: int, body: str) -> str:
    return f"double f{number}(int n, double *x, double *y) {{\ndouble sum = 0;\n{body}return sum;\n}}\n"


def growth(accc: str) -> None:
    shapes: dict[str, Callable[[int], str]] = {
        "one in each function": lambda count: "".join(function(number, region(number)) for number in range(count)),
        "all in one function": lambda count: function(0, "".join(map(region, range(count)))),
    }
    print(f"\n| regions | {FEW}, s | {MANY}, s | ratio |")
    print("| --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        sources = {count: Path(folder, f"{count}.c") for count in (FEW, MANY)}
        for name, text in shapes.items():
            for count, source in sources.items():
                source.write_text(text(count))
            (few, _), (many, _) = in_turns([[accc, "-acc", str(source)] for source in sources.values()], 3)
            print(f"| {name} | {few:.2f} | {many:.2f} | {many / few:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("accc", help="the compiler")
    accc = parser.parse_args().accc
    against_clang(accc)
    growth(accc)


if __name__ == "__main__":
    main()

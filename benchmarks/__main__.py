"""python -m benchmarks [NAME ...]: one table of the figures from every module that has some."""

import pkgutil
import sys
from importlib import import_module

import benchmarks
from benchmarks.measure import Figure


def target(figure: Figure) -> str:
    if figure.low is None:
        return "" if figure.high is None else f"≤ {figure.high:g}"
    return f"≥ {figure.low:g}" if figure.high is None else f"{figure.low:g} to {figure.high:g}"


def main() -> None:
    names = sys.argv[1:] or [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    print("| Benchmark | What | Measured | Target | Note |\n|---|---|---|---|---|")
    for name in names:
        for figure in getattr(import_module(f"benchmarks.{name}"), "figures", list)():
            value = f"{figure.value:,.0f}" if abs(figure.value) >= 100 else f"{figure.value:.3g}"
            verdict = target(figure) + ("" if figure.met else " **missed**")
            print(f"| {name} | {figure.what} | {value} | {verdict} | {figure.note} |", flush=True)


if __name__ == "__main__":
    main()

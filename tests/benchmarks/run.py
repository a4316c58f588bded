"""Time the project beside its peers. docs/performance.md gives the method and the figures."""

import argparse
import inspect
import os
import platform
from importlib import import_module

HOMES = {
    **dict.fromkeys(("architectures", "sizes", "single", "tuning", "fastest"), "network_speed"),
    **dict.fromkeys(("boosters", "workers", "sweep", "large"), "scale_speed"),
    "classes": "network_speed",
    "audit": "audit_speed",
    "truth": "audit_truth",
    "reading": "reading_speed",
    "compare": "compare_speed",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"any of {', '.join(HOMES)}; by default all but fastest"
    )
    parser.add_argument("--device", default="cpu", help="for the benchmarks of networks")
    parser.add_argument("--data-dir", default="", help="further datasets, for large and truth")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(HOMES):
        parser.error(f"there is no benchmark {unknown.pop()!r}; choose from {', '.join(HOMES)}")
    # Everyone gets one thread. The libraries read this when they load.
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    if "fastest" in arguments.names and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # JAX takes every core it may use
    import torch
    from threadpoolctl import threadpool_info

    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    print(f"{platform.system()} {platform.machine()}, torch {torch.__version__}, BLAS {kernels}")
    for name in arguments.names or [name for name in HOMES if name != "fastest"]:
        benchmark = getattr(import_module(HOMES[name]), "main" if name == "audit" else name)
        wanted = inspect.signature(benchmark).parameters
        benchmark(**{key: value for key, value in vars(arguments).items() if key in wanted})


if __name__ == "__main__":
    main()

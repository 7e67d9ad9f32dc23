"""Which vector instructions the numerical libraries use here, and how to keep them from AVX-512."""

import os
import sys

import numpy as np
from numpy.lib.introspect import opt_func_info
from threadpoolctl import threadpool_info


def _numpy_targets() -> list[str]:
    return np.show_config("dicts")["SIMD Extensions"].get("found", [])


def _is_avx512(target: str) -> bool:
    return "AVX512" in target.upper() or target == "X86_V4"


def _numpy_exp() -> str:
    return opt_func_info("^exp$", "float64")["exp"]["dd"]["current"]


def _blas_kernels() -> list[str]:
    return sorted({str(each.get("architecture")) for each in threadpool_info() if each["user_api"] == "blas"})


def _numba_target() -> tuple[str, bool]:
    """The processor that Numba compiles for, and whether it may use AVX-512."""
    from numba.core.registry import cpu_target

    _, name, features = cpu_target.target_context.codegen().magic_tuple()
    return name, "+avx512" in features


def vector_instructions() -> str:
    name, has_avx512 = _numba_target()
    forced = " (set by `OPENBLAS_CORETYPE`)" if "OPENBLAS_CORETYPE" in os.environ else ""
    return (
        f"NumPy dispatches to {', '.join(_numpy_targets()) or 'its baseline only'}, and its `exp` to {_numpy_exp()}. "
        f"BLAS kernels: {', '.join(_blas_kernels())}{forced}. "
        f"Numba compiles for {name}, {'with' if has_avx512 else 'without'} AVX-512."
    )


def leave_out_avx512() -> None:
    """Start this script again with AVX-512 off, since each library chooses when it is loaded, and check that it is."""
    settings = {"OPENBLAS_CORETYPE": "Haswell", "NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    if not {"X86_V3", "AVX2"} & set(_numpy_targets()):
        raise SystemExit("Leaving out AVX-512 needs an x86 processor with AVX2.")
    if any(os.environ.get(name) != value for name, value in settings.items()):
        off = [*os.environ.get("NPY_DISABLE_CPU_FEATURES", "").split(), *filter(_is_avx512, _numpy_targets())]
        os.execve(sys.executable, sys.orig_argv, os.environ | settings | {"NPY_DISABLE_CPU_FEATURES": " ".join(off)})
    in_numpy = any(map(_is_avx512, [*_numpy_targets(), _numpy_exp()]))
    if in_numpy or _blas_kernels() != ["Haswell"] or _numba_target() != ("haswell", False):
        raise SystemExit(f"AVX-512 could not be turned off. {vector_instructions()}")

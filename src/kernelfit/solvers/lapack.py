"""Cholesky routines that work in place on the lower triangle of a row-major matrix.

SciPy's Python wrappers hold the interpreter lock, which would stop independent fits from sharing the cores,
so the two costly routines are called through SciPy's table of C entry points.
"""

import ctypes
from typing import Any

import numpy as np
from scipy.linalg import blas, cython_lapack, lapack

from kernelfit.arrays import Array

# BLAS threads cost more than they save below this many rows.
THREADED_ROWS = 700

_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _routine(name: str) -> Any:
    capsule = cython_lapack.__pyx_capi__[name]
    return ctypes.CFUNCTYPE(None, ctypes.c_char_p, *[ctypes.c_void_p] * 4)(_pointer(capsule, _name(capsule)))


_POTRF, _POTRI = _routine("dpotrf"), _routine("dpotri")


def _call(routine: Any, matrix: Array) -> None:
    assert matrix.flags.c_contiguous and matrix.dtype == np.float64 and matrix.shape == (len(matrix),) * 2
    size, status = ctypes.c_int64(len(matrix)), ctypes.c_int64(0)
    # Fortran reads the matrix transposed, so our lower triangle is its upper one.
    routine(b"U", ctypes.byref(size), matrix.ctypes.data, ctypes.byref(size), ctypes.byref(status))
    if status.value or not np.isfinite(matrix.diagonal().sum()):
        raise np.linalg.LinAlgError("The matrix is not positive definite.")


def factorise(matrix: Array) -> Array:
    """Overwrite A with L, where A = L Lᵀ."""
    _call(_POTRF, matrix)
    return matrix


def invert(factor: Array) -> Array:
    """Overwrite L with A⁻¹. For gradients and leave-one-out, which need its entries; never to solve."""
    _call(_POTRI, factor)
    return factor


def solve(factor: Array, vectors: Array) -> Array:
    """A⁻¹ vectors."""
    return np.asarray(lapack.dpotrs(factor.T, vectors, lower=0)[0])


def whiten(factor: Array, rows: Array) -> Array:
    """rows L⁻ᵀ, overwriting `rows`."""
    return np.asarray(blas.dtrsm(1.0, factor.T, rows.T, lower=0, trans_a=1, overwrite_b=1).T)


def log_determinant(factor: Array) -> float:
    return 2 * float(np.log(factor.diagonal()).sum())


def reciprocal_condition(factor: Array, norm: float) -> float:
    return float(lapack.dpocon(factor.T, norm)[0])


def add_outer_products(matrix: Array, vectors: Array, keep: float) -> Array:
    """Overwrite the matrix with keep · matrix + vectors vectorsᵀ."""
    return np.asarray(blas.dsyrk(1.0, vectors, beta=keep, c=matrix.T, lower=0, overwrite_c=1).T)

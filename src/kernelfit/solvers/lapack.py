"""Cholesky routines that work in place on the lower triangle of a row-major matrix.

SciPy's Python wrappers hold the interpreter lock, which would stop independent fits from sharing the cores,
so the costly routines are called through SciPy's table of C entry points.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cython_blas, cython_lapack, lapack

from kernelfit.arrays import Array, blocks

# BLAS threads cost more than they save below this many rows.
THREADED_ROWS = 700
# As shares of the largest variance, and of each one.
_LEAST_PIVOT, _MOST_EXCESS = 1e-10, 1.001

_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _routine(module: Any, name: str, n_arguments: int) -> Any:
    capsule = module.__pyx_capi__[name]
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(_pointer(capsule, _name(capsule)))


_POTRF, _LAUUM = _routine(cython_lapack, "dpotrf", 5), _routine(cython_lapack, "dlauum", 5)
_TRTRI, _TRMM = _routine(cython_lapack, "dtrtri", 6), _routine(cython_blas, "dtrmm", 11)
_TRSM, _SYRK = _routine(cython_blas, "dtrsm", 11), _routine(cython_blas, "dsyrk", 10)
_PLUS, _MINUS = ctypes.byref(ctypes.c_double(1.0)), ctypes.byref(ctypes.c_double(-1.0))


def _whole(value: int) -> Any:
    return ctypes.byref(ctypes.c_int64(value))


def _address(matrix: Array) -> int:
    assert matrix.flags.c_contiguous and matrix.dtype == np.float64 and matrix.shape == (len(matrix),) * 2
    return matrix.ctypes.data


def factorise(matrix: Array) -> Array:
    """Overwrite A with L, where A = L Lᵀ."""
    size, status = _whole(len(matrix)), ctypes.c_int64(0)
    # Fortran reads the matrix transposed, so our lower triangle is its upper one.
    _POTRF(b"U", size, _address(matrix), size, ctypes.byref(status))
    if status.value or not np.isfinite(matrix.diagonal().sum()):
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return matrix


def invert(factor: Array) -> Array:
    """Overwrite L with A⁻¹. For gradients and leave-one-out, which need its entries; never to solve."""
    size = _whole(len(factor))
    _invert_triangle(_address(factor), len(factor), len(factor))
    _LAUUM(b"U", size, _address(factor), size, _whole(0))
    return factor


def _invert_triangle(corner: int, size: int, stride: int) -> None:
    """By halves, which puts the work into matrix products. OpenBLAS's own is half as fast at 200 rows."""
    leading = _whole(stride)
    if size <= 56:
        _TRTRI(b"U", b"N", _whole(size), corner, leading, _whole(0))
        return
    half = size // 2
    side, far = corner + 8 * half * stride, corner + 8 * half * (stride + 1)
    _invert_triangle(corner, half, stride)
    _invert_triangle(far, size - half, stride)
    rows, columns = _whole(half), _whole(size - half)
    _TRMM(b"L", b"U", b"N", b"N", rows, columns, _MINUS, corner, leading, side, leading)
    _TRMM(b"R", b"U", b"N", b"N", rows, columns, _PLUS, far, leading, side, leading)


def solve(factor: Array, vectors: Array) -> Array:
    """A⁻¹ vectors."""
    return np.asarray(lapack.dpotrs(factor.T, vectors, lower=0)[0])


def single_precision_solver(matrix: NDArray[np.float32]) -> Callable[[Array], Array]:
    """Overwrites A with its factor, and gives what multiplies by about A⁻¹."""
    factor, status = lapack.spotrf(matrix.T, lower=0, clean=0, overwrite_a=1)
    if status:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")

    def solved(vector: Array) -> Array:
        # For one vector this is several times as fast as LAPACK's routine, which is made for many.
        return np.asarray(blas.strsv(factor, blas.strsv(factor, vector, trans=1)), dtype=np.float64)

    return lambda vectors: np.column_stack(list(map(solved, vectors.T)))


def whiten(factor: Array, rows: Array) -> Array:
    """rows L⁻ᵀ, overwriting `rows` if it is contiguous."""
    rows, size = np.ascontiguousarray(rows, dtype=np.float64), _whole(len(factor))
    assert rows.shape[1] == len(factor)
    _TRSM(b"L", b"U", b"T", b"N", size, _whole(len(rows)), _PLUS, _address(factor), size, rows.ctypes.data, size)
    return rows


def inverse_diagonal(factor: Array) -> Array:
    """The diagonal of A⁻¹, for a third of the work of A⁻¹ and none of its memory."""
    size, diagonal = len(factor), np.empty(len(factor))
    for rows in blocks(size, max(size // 16, 64)):
        # These columns of L⁻¹ are zero above the diagonal, so only the trailing part of L enters.
        units = np.eye(rows.stop - rows.start, size - rows.start)
        corner, length = _address(factor) + 8 * rows.start * (size + 1), _whole(units.shape[1])
        _TRSM(
            b"L", b"U", b"T", b"N", length, _whole(len(units)), _PLUS, corner, _whole(size), units.ctypes.data, length
        )
        diagonal[rows] = np.einsum("ij,ij->i", units, units)
    return diagonal


def gram(rows: Array) -> Array:
    """The lower triangle of rowsᵀ rows. NumPy's own product would also copy it to the upper one."""
    rows, size = np.ascontiguousarray(rows), _whole(rows.shape[1])
    product = np.zeros((rows.shape[1],) * 2)
    _SYRK(b"U", b"N", size, _whole(len(rows)), _PLUS, rows.ctypes.data, size, _PLUS, _address(product), size)
    return product


def log_determinant(factor: Array) -> float:
    return 2 * float(np.log(factor.diagonal()).sum())


def reciprocal_condition(factor: Array, norm: float) -> float:
    return float(lapack.dpocon(factor.T, norm)[0])


def add_outer_products(matrix: Array, vectors: Array, keep: float) -> Array:
    """Overwrite the matrix with keep · matrix + vectors vectorsᵀ."""
    return np.asarray(blas.dsyrk(1.0, vectors, beta=keep, c=matrix.T, lower=0, overwrite_c=1).T)


def semidefinite_root(covariance: Array) -> Array:
    """R with R Rᵀ the covariance, and only as many columns as that needs."""
    variances = covariance.diagonal()
    factor, order, rank, _ = lapack.dpstrf(covariance, lower=1, tol=_LEAST_PIVOT * max(variances.max(), 0.0))
    root = np.tril(factor[:, :rank])[np.argsort(order)]
    # A pivot that is only rounding would add variance. Eigenvectors cannot, but take ten times as long.
    if (np.einsum("ij,ij->i", root, root) <= _MOST_EXCESS * variances + _LEAST_PIVOT * variances.max()).all():
        return np.asarray(root)
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(values.clip(0)))

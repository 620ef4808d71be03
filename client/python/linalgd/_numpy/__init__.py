"""Serves NumPy's ufuncs and functions on remote arrays. One that cannot run never downloads."""

from linalgd._numpy._functions import call_function
from linalgd._numpy._ufuncs import call_ufunc

__all__ = ["call_function", "call_ufunc"]

"""The functions of scipy.special that the server has. SciPy looks here before it downloads."""

from linalgd.array_api._elementwise import erf, expit, lgamma

__all__ = ["erf", "expit", "gammaln"]

gammaln = lgamma

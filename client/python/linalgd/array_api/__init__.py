"""The Python array API standard, version 2025.12, on remote arrays. It has `linalg`, but no `fft`.

    import linalgd.array_api as xp

    with linalgd.connect() as s:
        x = xp.asarray(data, device=s)
        print(float(xp.std(x[x > 0])))

A device is a session. The default is that of the innermost `with`, or else one that is opened from
the environment. Dtypes are NumPy's. The standard is the reference for each function, and a
docstring here says only what it leaves open.
"""

import numpy as _np

from linalgd.array_api import linalg as linalg
from linalgd.array_api import special as special
from linalgd.array_api._creation import *  # noqa: F403
from linalgd.array_api._data_types import *  # noqa: F403
from linalgd.array_api._elementwise import *  # noqa: F403
from linalgd.array_api._manipulation import *  # noqa: F403
from linalgd.array_api._products import *  # noqa: F403
from linalgd.array_api._sorting import *  # noqa: F403
from linalgd.array_api._statistics import *  # noqa: F403

__array_api_version__ = "2025.12"

e = _np.e
inf = _np.inf
nan = _np.nan
newaxis = None
pi = _np.pi

bool = _np.bool
int8 = _np.int8
int16 = _np.int16
int32 = _np.int32
int64 = _np.int64
uint8 = _np.uint8
uint16 = _np.uint16
uint32 = _np.uint32
uint64 = _np.uint64
float32 = _np.float32
float64 = _np.float64
complex64 = _np.complex64
complex128 = _np.complex128

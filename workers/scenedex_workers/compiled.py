"""The one way that loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with numba, cached on disk so that start-up does not pay.

    The GIL is released so that a worker's heartbeat goes on. There is no fast-math: workers with
    different processors must round alike.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))

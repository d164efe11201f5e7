"""Asking the processor for memory before it is needed. A large batch does not fit in its cache."""

from typing import Any

import numba
import numpy as np
from llvmlite.ir import FunctionType, IntType, VoidType
from numba.extending import intrinsic

from parqour._util.compiled import inlined

LINE = 64  # Bytes that come together.


@inlined
def prefetch(array: np.ndarray, first: int, count: int) -> None:
    """Fetch so many items of a contiguous array, which do no harm if they lie outside it."""
    for offset in range(first, first + count + LINE // array.itemsize - 1, LINE // array.itemsize):
        _fetch_line(array, offset)


@intrinsic
def _fetch_line(typing: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        place = builder.bitcast(builder.gep(data, [values[1]]), IntType(8).as_pointer())
        options = [IntType(32)(one) for one in (0, 3, 1)]  # To read, and to keep; it is data.
        kind = FunctionType(VoidType(), [place.type, *(one.type for one in options)])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch.p0", (), kind), [place, *options]
        )

    return numba.void(array, numba.int64), generate

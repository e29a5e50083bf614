"""The rasterizer's depth test, for several pixels of a row at once.

Most rows of a face are a few pixels long. A loop over them spends its time on mispredicted ends, so this one step is
written in LLVM's vectors, which every processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 8


@intrinsic
def draw_lanes(
    _: Any, numbers: Any, nearest: Any, start: Any, low: Any, high: Any, first: Any, step: Any, number: Any
) -> Any:
    """In a kernel, with `LANES` elements from `start` on in both arrays, it does this:

    for lane in range(LANES):
        if low <= lane <= high and first + step * lane > nearest[start + lane]:
            nearest[start + lane], numbers[start + lane] = first + step * lane, number
    """

    def build(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        wholes, reals = ir.VectorType(ir.IntType(32), LANES), ir.VectorType(ir.FloatType(), LANES)
        numbers, nearest = (
            code.bitcast(
                code.gep(context.make_array(array)(context, code, value).data, [arguments[2]]), kind.as_pointer()
            )
            for array, value, kind in zip(signature.args, arguments, (wholes, reals), strict=False)
        )
        low, high, first, step, number = (_in_every_lane(code, value) for value in arguments[3:])
        lanes = wholes(list(range(LANES)))
        near, held = code.fadd(first, code.fmul(step, code.sitofp(lanes, reals))), code.load(nearest, align=4)
        inside = code.and_(code.icmp_signed("<=", low, lanes), code.icmp_signed("<=", lanes, high))
        drawn = code.and_(inside, code.fcmp_ordered(">", near, held))
        code.store(code.select(drawn, near, held), nearest, align=4)
        code.store(code.select(drawn, number, code.load(numbers, align=4)), numbers, align=4)

    whole, real = types.int32, types.float32
    return types.void(whole[::1], real[::1], types.intp, whole, whole, real, real, whole), build


def _in_every_lane(code: Any, value: Any) -> Any:
    vector = code.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, ir.IntType(32)(0))
    return code.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)([0] * LANES))

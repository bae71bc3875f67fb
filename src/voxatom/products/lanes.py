"""A row of float32 numbers that a kernel can hold in two vector registers.

numba vectorises one loop at a time, and cannot keep several rows of sums in registers, as a fast matrix
product must. LLVM lowers these few operations for any processor. Places count from the start of a
C-contiguous array, and are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import models, register_model

_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN
LANES = 32 if "+avx512f" in _FEATURES else 16

intrinsic: Any = extending.intrinsic  # whose types would count the context as an argument

_ROW = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _ROW))


@intrinsic
def load(_: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *values), typ=_ROW, align=4)

    return _LANES(array, types.intp), emit


@intrinsic
def multiply_add(_: Any, array: Any, place: Any, row: Any, total: Any) -> Any:
    """array[place] * row + total."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factor = _spread(builder, builder.load(_pointer(context, builder, array, *values[:2])))
        return builder.fadd(
            builder.fmul(factor, values[2], flags=["contract"]), values[3], flags=["contract"]
        )

    return _LANES(array, types.intp, row, total), emit


@intrinsic
def store(_: Any, array: Any, place: Any, row: Any, least: Any, count: Any) -> Any:
    """Write at most `count` of the row's numbers, each raised to `least` if it is less."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        floor, limit = _spread(builder, values[3]), _spread(builder, values[4])
        raised = builder.select(builder.fcmp_ordered("<", values[2], floor), floor, values[2])
        written = builder.icmp_signed("<", ir.Constant(limit.type, list(range(LANES))), limit)
        arguments = raised, _pointer(context, builder, array, *values[:2]), cgutils.int32_t(4), written
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        name = f"llvm.masked.store.v{LANES}f32.p0"
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return types.void(array, types.intp, row, types.float32, types.int32), emit


def _pointer(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    if (kind.dtype, kind.layout) != (types.float32, "C"):
        raise TypeError(f"lanes need a C-contiguous array of float32, not {kind}")
    return builder.gep(context.make_array(kind)(context, builder, array).data, [place])


def _spread(builder: Any, number: Any) -> Any:
    blank = ir.Constant(ir.VectorType(number.type, LANES), None)
    first = builder.insert_element(blank, number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None))

"""A tile of 128 rows held in vector registers, for kernels that choose rows by bit masks.

Numba's own vectorizer cannot turn a bit per row into a vector mask, nor keep rows in registers across a loop over
leaves. These operations are plain LLVM vector instructions, which LLVM lowers to whatever the processor has.
Numba's cache does not watch this file: after changing it, touch `kernels.py`.
"""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
VECTORS = 8
TILE = LANES * VECTORS

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_TILE = ir.ArrayType(_VECTOR, VECTORS)


class TileType(types.Type):
    """Numba's name for a tile of float32 values."""


tile_type = TileType("fairweigh.Tile")


@register_model(TileType)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _TILE)


def _pointers(context: Any, builder: Any, kind: Any, array: Any, item: Any, place: Any, count: int) -> list[Any]:
    """Pointers to the `place`-th run of `count` items in an array's memory."""
    data = builder.bitcast(context.make_array(kind)(context, builder, array).data, item.as_pointer())
    first = builder.mul(place, place.type(count))
    return [builder.gep(data, [builder.add(first, place.type(step))]) for step in range(count)]


def _bits(context: Any, builder: Any, kind: Any, masks: Any, place: Any) -> Iterator[Any]:
    """Each vector's mask, loaded only when it is asked for: there are fewer mask registers than vectors."""
    casts_well = "+avx2" in context.codegen().magic_tuple()[2]
    for pointer in _pointers(context, builder, kind, masks, ir.IntType(LANES), place, VECTORS):
        if casts_well:
            yield builder.bitcast(builder.load(pointer), ir.VectorType(ir.IntType(1), LANES))
        else:  # Elsewhere LLVM may take that cast apart bit by bit, so each lane tests its own bit.
            words = _spread(builder, builder.zext(builder.load(pointer), ir.IntType(32)))
            own = words.type([1 << lane for lane in range(LANES)])
            yield builder.icmp_unsigned("==", builder.and_(words, own), own)


def _vectors(builder: Any, tile: Any) -> list[Any]:
    return [builder.extract_value(tile, step) for step in range(VECTORS)]


def _spread(builder: Any, number: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(None))


def _multiply_add(builder: Any, *vectors: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.v{LANES}f32"), vectors)


Lowering = tuple[Any, Callable[..., Any]]
_operation: Any = intrinsic  # Kernels call these without the first argument, which a type checker cannot know.


@_operation
def load(_: Any, values: Any, place: Any) -> Lowering:
    """Tile number `place` of a float32 array."""

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointers = _pointers(context, builder, values, args[0], _VECTOR, args[1], VECTORS)
        return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])

    return tile_type(values, types.intp), lower


@_operation
def store(_: Any, values: Any, place: Any, tile: Any) -> Lowering:
    """Write tile number `place` of a float32 array."""

    def lower(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointers = _pointers(context, builder, values, args[0], _VECTOR, args[1], VECTORS)
        for vector, pointer in zip(_vectors(builder, args[2]), pointers, strict=True):
            builder.store(vector, pointer, align=4)

    return types.void(values, types.intp, tile), lower


@_operation
def affine_where(_: Any, tile: Any, scale: Any, shift: Any, masks: Any, place: Any) -> Lowering:
    """`tile * scale + shift` on the rows whose bit is set in tile number `place` of `masks`."""

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        factor, term = _spread(builder, args[1]), _spread(builder, args[2])
        pairs = zip(_bits(context, builder, masks, *args[3:]), _vectors(builder, args[0]), strict=True)
        changed = [builder.select(bits, _multiply_add(builder, old, factor, term), old) for bits, old in pairs]
        return cgutils.pack_array(builder, changed)

    return tile_type(tile, types.float32, types.float32, masks, types.intp), lower


@_operation
def add_where(_: Any, sums: Any, row: Any, tile: Any, weights: Any, masks: Any, place: Any) -> Lowering:
    """Add `tile * weights` and `weights`, where `masks` has a bit, into the two runs of LANES sums in a row."""

    def lower(context: Any, builder: Any, _: Any, args: Any) -> None:
        total = weight = _VECTOR(None)
        rows = _bits(context, builder, masks, *args[4:]), _vectors(builder, args[2]), _vectors(builder, args[3])
        for bits, value, part in zip(*rows, strict=True):
            total = builder.select(bits, _multiply_add(builder, value, part, total), total)
            weight = builder.select(bits, builder.fadd(weight, part, flags=["nsz"]), weight)
        # The running sums come last, so that one tile's additions need not wait for the last tile's.
        pointers = _pointers(context, builder, sums, args[0], _VECTOR, args[1], 2)
        for pointer, vector in zip(pointers, (total, weight), strict=True):
            builder.store(builder.fadd(builder.load(pointer, align=4), vector), pointer, align=4)

    return types.void(sums, types.intp, tile, weights, masks, types.intp), lower


@_operation
def drain(_: Any, sums: Any, run: Any) -> Lowering:
    """The total of a run of LANES sums, as a float64. The run is left at zero."""

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        (pointer,) = _pointers(context, builder, sums, args[0], _VECTOR, args[1], 1)
        wide = builder.fpext(builder.load(pointer, align=4), ir.VectorType(ir.DoubleType(), LANES))
        builder.store(_VECTOR(None), pointer, align=4)
        signature = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), wide.type])
        reduce = cgutils.get_or_insert_function(builder.module, signature, f"llvm.vector.reduce.fadd.v{LANES}f64")
        return builder.call(reduce, [ir.DoubleType()(0), wide], fastmath=["reassoc"])

    return types.float64(sums, types.intp), lower

"""Operations that move, pick or make elements."""

from collections.abc import Iterable

from fovea._element_types import Type, TypeLike
from fovea._errors import ArgumentError, ShapeError
from fovea._nodes import Node
from fovea.ops._layers import Ints, Name, Operand, alike, indices, layer, named_type, operand

# fmt: off
__all__ = [
    "batch_to_space", "broadcast", "concat", "depth_to_space", "gather", "gather_elements",
    "gather_nd", "non_zero", "one_hot", "pad", "range", "reshape", "roll",
    "scatter_elements_update", "scatter_nd_update", "scatter_update", "shape_of",
    "shuffle_channels", "slice", "space_to_batch", "space_to_depth", "split", "squeeze",
    "strided_slice", "tile", "topk", "transpose", "unsqueeze", "variadic_split",
]
# fmt: on


def _length(vector: Operand) -> int:
    return len(indices(vector).partial_shape[0])


def batch_to_space(
    data: Operand, block_shape: Operand, crops_begin: Operand, crops_end: Operand, name: Name = None
) -> Node:
    return layer("BatchToSpace", [data, block_shape, crops_begin, crops_end], name)


def broadcast(
    data: Operand,
    target_shape: Operand,
    axes_mapping: Operand | None = None,
    broadcast_spec: str = "NUMPY",
    name: Name = None,
) -> Node:
    is_explicit = broadcast_spec.lower() in ("explicit", "none")
    if is_explicit != (axes_mapping is not None):
        raise ArgumentError("broadcast takes axes_mapping if, and only if, it is EXPLICIT")
    rank = _length(target_shape) if is_explicit else -1
    return layer(
        "Broadcast", [data, target_shape, axes_mapping], name, rank=rank, mode=broadcast_spec
    )


def concat(nodes: Iterable[Operand], axis: int, name: Name = None) -> Node:
    return layer("Concat", alike(*nodes), name, axis=axis)


def depth_to_space(node: Operand, mode: str, block_size: int = 1, name: Name = None) -> Node:
    return layer("DepthToSpace", [node], name, mode=mode, block_size=block_size)


def gather(
    data: Operand, indices: Operand, axis: Operand, batch_dims: int = 0, name: Name = None
) -> Node:
    return layer("Gather", [data, indices, axis], name, batch_dims=batch_dims)


def gather_elements(data: Operand, indices: Operand, axis: int = 0, name: Name = None) -> Node:
    return layer("GatherElements", [data, indices], name, axis=axis)


def gather_nd(data: Operand, indices: Operand, batch_dims: int = 0, name: Name = None) -> Node:
    return layer("GatherND", [data, indices], name, batch_dims=batch_dims)


def non_zero(data: Operand, output_type: TypeLike = "i64", name: Name = None) -> Node:
    return layer("NonZero", [data], name, [named_type(output_type)])


def one_hot(
    indices: Operand,
    depth: Operand,
    on_value: Operand,
    off_value: Operand,
    axis: int,
    name: Name = None,
) -> Node:
    return layer("OneHot", [indices, depth, *alike(on_value, off_value)], name, [2], axis=axis)


def pad(
    arg: Operand,
    pads_begin: Operand,
    pads_end: Operand,
    pad_mode: str,
    arg_pad_value: Operand | None = None,
    name: Name = None,
) -> Node:
    filler = None if arg_pad_value is None else alike(arg, arg_pad_value)[1]
    return layer("Pad", [arg, pads_begin, pads_end, filler], name, pad_mode=pad_mode)


def range(
    start: Operand, stop: Operand, step: Operand, output_type: TypeLike, name: Name = None
) -> Node:
    return layer("Range", [start, stop, step], name, [named_type(output_type)])


def reshape(node: Operand, output_shape: Operand, special_zero: bool, name: Name = None) -> Node:
    return layer("Reshape", [node, output_shape], name, special_zero=special_zero)


def roll(data: Operand, shift: Operand, axes: Operand, name: Name = None) -> Node:
    return layer("Roll", [data, shift, axes], name)


def scatter_elements_update(
    data: Operand,
    indices: Operand,
    updates: Operand,
    axis: Operand,
    reduction: str = "None",
    use_init_val: bool = True,
    name: Name = None,
) -> Node:
    inputs = [data, indices, updates, axis]
    return layer(
        "ScatterElementsUpdate", inputs, name, reduction=reduction, use_init_val=use_init_val
    )


def scatter_nd_update(data: Operand, indices: Operand, updates: Operand, name: Name = None) -> Node:
    return layer("ScatterNDUpdate", [data, indices, updates], name)


def scatter_update(
    data: Operand, indices: Operand, updates: Operand, axis: Operand, name: Name = None
) -> Node:
    return layer("ScatterUpdate", [data, indices, updates, axis], name)


def shape_of(data: Operand, output_type: TypeLike = "i64", name: Name = None) -> Node:
    return layer("ShapeOf", [data], name, [named_type(output_type)])


def shuffle_channels(data: Operand, axis: int, group: int, name: Name = None) -> Node:
    return layer("ShuffleChannels", [data], name, axis=axis, group=group)


def slice(
    data: Operand,
    start: Operand,
    stop: Operand,
    step: Operand,
    axes: Operand | None = None,
    name: Name = None,
) -> Node:
    return layer("Slice", [data, start, stop, step, axes], name)


def space_to_batch(
    data: Operand, block_shape: Operand, pads_begin: Operand, pads_end: Operand, name: Name = None
) -> Node:
    return layer("SpaceToBatch", [data, block_shape, pads_begin, pads_end], name)


def space_to_depth(data: Operand, mode: str, block_size: int = 1, name: Name = None) -> Node:
    return layer("SpaceToDepth", [data], name, mode=mode, block_size=block_size)


def split(data: Operand, axis: Operand, num_splits: int, name: Name = None) -> Node:
    node = layer("Split", [data, axis], name, [0] * num_splits)
    # ONNX's Split, which it becomes, would make the last part shorter.
    shapes = [port.partial_shape for port in node.outputs()]
    if not shapes[0].compatible(shapes[-1]):
        raise ShapeError(
            f"{operand(data).partial_shape} has no {num_splits} equal parts on that axis"
        )
    return node


def squeeze(data: Operand, axes: Operand | None = None, name: Name = None) -> Node:
    return layer("Squeeze", [data, axes], name)


def strided_slice(
    data: Operand,
    begin: Operand,
    end: Operand,
    strides: Operand,
    begin_mask: Ints,
    end_mask: Ints,
    new_axis_mask: Ints | None = None,
    shrink_axis_mask: Ints | None = None,
    ellipsis_mask: Ints | None = None,
    name: Name = None,
) -> Node:
    return layer(
        "StridedSlice",
        [data, begin, end, strides],
        name,
        begin_mask=begin_mask,
        end_mask=end_mask,
        new_axis_mask=new_axis_mask,
        shrink_axis_mask=shrink_axis_mask,
        ellipsis_mask=ellipsis_mask,
    )


def tile(data: Operand, repeats: Operand, name: Name = None) -> Node:
    return layer("Tile", [data, repeats], name)


def topk(
    data: Operand,
    k: Operand,
    axis: int,
    mode: str,
    sort: str,
    index_element_type: TypeLike = "i32",
    stable: bool = False,
    name: Name = None,
) -> Node:
    """Equal elements always keep their order, as `stable` asks."""
    types: list[Type | int] = [0, named_type(index_element_type)]
    return layer("TopK", [data, k], name, types, axis=axis, mode=mode, sort=sort)


def transpose(data: Operand, input_order: Operand, name: Name = None) -> Node:
    return layer("Transpose", [data, input_order], name)


def unsqueeze(data: Operand, axes: Operand, name: Name = None) -> Node:
    return layer("Unsqueeze", [data, axes], name)


def variadic_split(data: Operand, axis: Operand, split_lengths: Operand, name: Name = None) -> Node:
    return layer("VariadicSplit", [data, axis, split_lengths], name, [0] * _length(split_lengths))

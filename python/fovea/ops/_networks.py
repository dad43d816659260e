"""The layers of networks: products, convolutions, pools, normalisations and sampling."""

from collections.abc import Iterable, Mapping
from typing import Any

from fovea._element_types import Type, TypeLike
from fovea._nodes import Node
from fovea.ops._layers import (
    Ints,
    Name,
    Operand,
    alike,
    constant,
    known_attributes,
    layer,
    named_type,
)

# fmt: off
__all__ = [
    "adaptive_avg_pool", "avg_pool", "batch_norm_inference", "convolution",
    "convolution_backprop_data", "einsum", "grid_sample", "group_convolution",
    "group_normalization", "interpolate", "log_softmax", "lrn", "matmul", "max_pool", "mvn",
    "normalize_l2", "roi_align", "scaled_dot_product_attention", "softmax",
]
# fmt: on


def _window(
    strides: Ints,
    pads_begin: Ints | None,
    pads_end: Ints | None,
    dilations: Ints | None,
    auto_pad: str | None,
) -> dict[str, Any]:
    pads = {"pads_begin": pads_begin, "pads_end": pads_end, "auto_pad": auto_pad}
    return {"strides": strides, "dilations": dilations, **pads}


def adaptive_avg_pool(data: Operand, output_shape: Operand, name: Name = None) -> Node:
    return layer("AdaptiveAvgPool", [data, output_shape], name)


def avg_pool(
    data_batch: Operand,
    strides: Ints,
    pads_begin: Ints,
    pads_end: Ints,
    kernel_shape: Ints,
    exclude_pad: bool,
    rounding_type: str = "floor",
    auto_pad: str | None = None,
    name: Name = None,
) -> Node:
    window = _window(strides, pads_begin, pads_end, None, auto_pad)
    window |= {"kernel": kernel_shape, "rounding_type": rounding_type}
    return layer("AvgPool", [data_batch], name, exclude_pad=exclude_pad, **window)


def batch_norm_inference(
    data: Operand,
    gamma: Operand,
    beta: Operand,
    mean: Operand,
    variance: Operand,
    epsilon: float,
    name: Name = None,
) -> Node:
    inputs = alike(data, gamma, beta, mean, variance)
    return layer("BatchNormInference", inputs, name, epsilon=epsilon)


def convolution(
    data: Operand,
    filters: Operand,
    strides: Ints,
    pads_begin: Ints,
    pads_end: Ints,
    dilations: Ints,
    auto_pad: str = "EXPLICIT",
    name: Name = None,
) -> Node:
    window = _window(strides, pads_begin, pads_end, dilations, auto_pad)
    return layer("Convolution", alike(data, filters), name, **window)


def convolution_backprop_data(
    data: Operand,
    filters: Operand,
    strides: Ints,
    output_shape: Operand | None = None,
    pads_begin: Ints | None = None,
    pads_end: Ints | None = None,
    dilations: Ints | None = None,
    auto_pad: str | None = None,
    output_padding: Ints | None = None,
    name: Name = None,
) -> Node:
    window = _window(strides, pads_begin, pads_end, dilations, auto_pad)
    inputs = [*alike(data, filters), output_shape]
    return layer("ConvolutionBackpropData", inputs, name, output_padding=output_padding, **window)


def einsum(inputs: Iterable[Operand], equation: str, name: Name = None) -> Node:
    return layer("Einsum", alike(*inputs), name, equation=equation)


def grid_sample(
    data: Operand, grid: Operand, attributes: Mapping[str, Any], name: Name = None
) -> Node:
    given = known_attributes("grid_sample", attributes, "align_corners", "mode", "padding_mode")
    return layer("GridSample", [data, grid], name, **given)


def group_convolution(
    data: Operand,
    filters: Operand,
    strides: Ints,
    pads_begin: Ints,
    pads_end: Ints,
    dilations: Ints,
    auto_pad: str = "EXPLICIT",
    name: Name = None,
) -> Node:
    window = _window(strides, pads_begin, pads_end, dilations, auto_pad)
    return layer("GroupConvolution", alike(data, filters), name, **window)


def group_normalization(
    data: Operand, scale: Operand, bias: Operand, num_groups: int, epsilon: float, name: Name = None
) -> Node:
    inputs = alike(data, scale, bias)
    return layer("GroupNormalization", inputs, name, num_groups=num_groups, epsilon=epsilon)


def interpolate(
    image: Operand,
    scales_or_sizes: Operand,
    mode: str,
    shape_calculation_mode: str,
    pads_begin: Ints | None = None,
    pads_end: Ints | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    antialias: bool = False,
    cube_coeff: float = -0.75,
    axes: Operand | None = None,
    name: Name = None,
) -> Node:
    if shape_calculation_mode.lower() == "scales" and isinstance(scales_or_sizes, list | tuple):
        scales_or_sizes = constant(scales_or_sizes, Type.f32)
    return layer(
        "Interpolate",
        [image, scales_or_sizes, axes],
        name,
        mode=mode,
        shape_calculation_mode=shape_calculation_mode,
        pads_begin=pads_begin,
        pads_end=pads_end,
        coordinate_transformation_mode=coordinate_transformation_mode,
        nearest_mode=nearest_mode,
        antialias=antialias,
        cube_coeff=cube_coeff,
    )


def log_softmax(data: Operand, axis: int, name: Name = None) -> Node:
    return layer("LogSoftmax", [data], name, axis=axis)


def lrn(
    data: Operand,
    axes: Operand,
    alpha: float = 1,
    beta: float = 0.5,
    bias: float = 1,
    size: int = 5,
    name: Name = None,
) -> Node:
    return layer("LRN", [data, axes], name, alpha=alpha, beta=beta, bias=bias, size=size)


def matmul(
    data_a: Operand, data_b: Operand, transpose_a: bool, transpose_b: bool, name: Name = None
) -> Node:
    inputs = alike(data_a, data_b)
    return layer("MatMul", inputs, name, transpose_a=transpose_a, transpose_b=transpose_b)


def max_pool(
    data: Operand,
    strides: Ints,
    dilations: Ints,
    pads_begin: Ints,
    pads_end: Ints,
    kernel_shape: Ints,
    rounding_type: str = "floor",
    auto_pad: str | None = None,
    index_element_type: TypeLike = "i64",
    axis: int = 0,
    name: Name = None,
) -> Node:
    """It has two outputs: the maxima, and their indices."""
    window = _window(strides, pads_begin, pads_end, dilations, auto_pad)
    window |= {"kernel": kernel_shape, "rounding_type": rounding_type}
    return layer("MaxPool", [data], name, [0, named_type(index_element_type)], axis=axis, **window)


def mvn(
    data: Operand,
    axes: Operand,
    normalize_variance: bool,
    eps: float,
    eps_mode: str,
    name: Name = None,
) -> Node:
    return layer(
        "MVN", [data, axes], name, normalize_variance=normalize_variance, eps=eps, eps_mode=eps_mode
    )


def normalize_l2(
    data: Operand, axes: Operand, eps: float, eps_mode: str, name: Name = None
) -> Node:
    return layer("NormalizeL2", [data, axes], name, eps=eps, eps_mode=eps_mode)


def roi_align(
    data: Operand,
    rois: Operand,
    batch_indices: Operand,
    pooled_h: int,
    pooled_w: int,
    sampling_ratio: int,
    spatial_scale: float,
    mode: str,
    aligned_mode: str = "asymmetric",
    name: Name = None,
) -> Node:
    return layer(
        "ROIAlign",
        [*alike(data, rois), batch_indices],
        name,
        pooled_h=pooled_h,
        pooled_w=pooled_w,
        sampling_ratio=sampling_ratio,
        spatial_scale=spatial_scale,
        mode=mode,
        aligned_mode=aligned_mode,
    )


def scaled_dot_product_attention(
    query: Operand,
    key: Operand,
    value: Operand,
    attention_mask: Operand | None = None,
    scale: Operand | None = None,
    causal: bool = False,
    name: Name = None,
) -> Node:
    if scale is not None:
        # A scalar holds the mask's place.
        attention_mask = 0 if attention_mask is None else attention_mask
        scale = alike(query, scale)[1]
    inputs = [query, key, value, attention_mask, scale]
    return layer("ScaledDotProductAttention", inputs, name, causal=causal)


def softmax(data: Operand, axis: int, name: Name = None) -> Node:
    return layer("Softmax", [data], name, axis=axis)

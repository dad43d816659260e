/* The cases of one node, as spelling.h spells them. A group of threads has 128. */
#include "groups.h"

#include "spelling.h"

#define CHECK_ALL(kernel, lines) check_all(kernel, lines, FV_COUNT_OF(lines))

static void check_all(const char *kernel, const char *const *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_node(kernel, "%s", lines[i]);
}

static const struct {
    const char *kernel, *operator_name, *input, *weights, *rest;
} convolutions[] = {
    {"gemm", "Conv", "1x3x13x10", "20x3x3x3", "const:20 pads=[1,1,1,1]"},
    {"gemm", "Conv", "2x16x9x7", "32x16x3x3", "const:32 pads=[1,1,1,1]"},
    {"gemm", "Conv", "2x64x5x7", "72x64x1x1", "72"},
    {"gemm", "Conv", "2x8x9x7", "12x8x3x2", "const:12 pads=[0,1,2,0]"},
    {"gemm", "Conv", "1x24x12x15", "24x24x3x3", "- strides=[2,2] pads=[0,0,1,1]"},
    {"gemm", "Conv", "3x5x11x14", "7x5x2x5", "- strides=[3,2] pads=[1,0,0,3]"},
    {"gemm", "Conv", "1x12x10x13", "16x12x3x3", "- dilations=[2,3] pads=[2,3,1,0]"},
    {"gemm", "Conv", "1x4x6x9", "4x4x3x3", "- dilations=[8,8] pads=[8,8,8,8]"},
    {"gemm", "Conv", "1x7x9x8", "5x7x4x4", "- strides=[2,2] auto_pad=SAME_LOWER"},
    {"gemm", "Conv", "2x6x33", "9x6x5", "const:9 strides=[2] pads=[3,1]"},
    {"gemm", "Conv", "2x32x5x6", "32x16x3x3", "const:32 group=2 pads=[1,1,1,1]"},
    {"gemm", "Conv", "1x15x6x5", "51x5x1x3", "const:51 group=3 pads=[0,2,0,0]"},
    {"gemm", "fovea.FusedConv", "2x8x4x5", "16x8x1x1", "const:16 const:16 2x16x4x5"},
    {"gemm", "fovea.FusedConv", "1x16x4x5", "33x16x3x3", "33 33 1x33x2x3"},
    {"grouped", "Conv", "2x12x7x6", "45x4x3x2", "const:45 group=3 pads=[1,0,0,1]"},
    {"grouped", "Conv", "1x32x8x9", "32x4x3x3", "- group=8 strides=[2,1] dilations=[1,2]"},
    {"depthwise", "Conv", "2x8x4x4", "8x1x3x3", "const:8 group=8 pads=[1,1,1,1]"},
    {"depthwise", "Conv", "1x43x3x1", "43x1x5x3", "- group=43 pads=[2,1,2,1]"},
    {"depthwise", "Conv", "1x5x11x14", "15x1x3x5", "15 group=5 strides=[2,3] pads=[0,2,1,0]"},
    {"depthwise", "Conv", "2x9x20", "9x1x3", "- group=9 dilations=[4] pads=[4,2]"},
    {"depthwise", "fovea.FusedConv", "2x6x4x5", "6x1x1x3", "const:6 const:6 2x6x4x3 group=6"},

    {"gemm", "ConvTranspose", "2x8x5x6", "8x12x2x2", "const:12 strides=[2,2]"},
    {"gemm", "ConvTranspose", "1x32x4x7", "32x32x4x4", "32 strides=[2,2] pads=[1,1,1,1]"},
    {"gemm", "ConvTranspose", "2x5x4x3", "5x7x3x5",
     "const:7 strides=[2,3] pads=[1,0,0,2] output_padding=[1,2]"},
    {"gemm", "ConvTranspose", "1x6x5x4", "6x9x3x3", "- pads=[1,0,1,2]"},
    {"gemm", "ConvTranspose", "1x6x1x1", "6x4x4x4", "- strides=[4,4] pads=[1,0,1,3]"},
    {"gemm", "ConvTranspose", "1x6x3x4", "6x17x3x3", "const:34 group=2 strides=[2,2]"},
    {"gemm", "ConvTranspose", "2x4x9", "4x6x5", "- strides=[3] pads=[2,0]"},
    {"grouped", "ConvTranspose", "1x5x4x6", "5x7x3x2", "const:7 strides=[2,2] dilations=[2,3]"},
    {"grouped", "ConvTranspose", "2x4x3x4", "4x6x2x1", "const:6 strides=[3,2]"},
    {"grouped", "ConvTranspose", "1x3x2x3", "3x2x9x9", "- strides=[9,9]"},
    {"depthwise", "ConvTranspose", "2x7x4x5", "7x1x4x4", "7 group=7 strides=[2,2] pads=[1,1,1,1]"},

    {"deform", "DeformConv", "2x16x5x6", "32x16x3x3",
     "2x18x5x6 const:32 positive:2x9x5x6 pads=[1,1,1,1]"},
    {"deform", "DeformConv", "1x6x9x8", "7x6x2x3",
     "1x24x4x5 offset_group=2 strides=[2,1] dilations=[1,2] pads=[0,1,0,0]"},
    {"deform", "DeformConv", "1x6x4x5", "4x3x3x3",
     "few:1x54x2x3 4 1x27x2x3 group=2 offset_group=3"},
    {"deform", "DeformConv", "1x3x7x9", "5x3x1x1", "wide:1x2x7x9 const:5"},
};

/* Constant weights are packed once, and computed ones in each run. */
void check_convolutions(void)
{
    for (size_t i = 0; i < 2 * FV_COUNT_OF(convolutions); i++)
        check_node(convolutions[i / 2].kernel, "%s %s %s%s %s", convolutions[i / 2].operator_name,
                   convolutions[i / 2].input, i % 2 ? "" : "const:", convolutions[i / 2].weights,
                   convolutions[i / 2].rest);
}

void check_products(void)
{
    static const char *const lines[] = {
        "fovea.FusedDense 1x300 const:300x17 const:17",
        "fovea.FusedDense 5x64 const:64x64 const:64 const:64 5x64",
        "fovea.FusedDense 2x7x20 const:20x12 12 12 2x7x12 residual_after=1",
        "fovea.FusedDense 2x3x5x9 const:9x33",
        "MatMul 1x1 1x1",
        "MatMul 31x15 15x33",
        "MatMul 32x16 16x32",
        "MatMul 33x17 17x31",
        "MatMul 3x260 260x4",
        "MatMul 3x8x12 3x12x20",
        "MatMul 3x7x5 5x6",
        "MatMul 7x8 2x3x8x4",
        "MatMul 2x1x9x8 1x3x8x12",
        "MatMul 2x1x3x5x7 4x1x7x3",
        "MatMul const:6x10 2x10x9",
        "MatMul 2x6x10 const:2x10x8",
    };
    CHECK_ALL("gemm", lines);
}

void check_pools(void)
{
    static const char *const windows[] = {
        "2x8x4x8 kernel_shape=[2,2] strides=[2,2]",
        "1x43x3x7 kernel_shape=[3,3] strides=[1,2]",
        "1x127x2x3 kernel_shape=[2,3]",
        "2x5x9x12 kernel_shape=[3,2] strides=[2,3] pads=[1,0,0,1]",
        "1x4x7x10 kernel_shape=[3,3] strides=[2,2] pads=[1,1,1,1] ceil_mode=1",
        "1x3x9x8 kernel_shape=[2,3] dilations=[3,2] pads=[1,2,1,0]",
        "1x6x5x7 kernel_shape=[13,13] pads=[6,6,6,6]",
        "2x7x19 kernel_shape=[4] strides=[3] pads=[2,1]",
    };
    for (size_t i = 0; i < FV_COUNT_OF(windows); i++) {
        check_node("pool", "MaxPool %s", windows[i]);
        check_node("pool", "AveragePool %s", windows[i]);
        check_node("pool", "AveragePool %s count_include_pad=1", windows[i]);
    }
    check_node("pool", "MaxPool u8:%s", windows[3]);
    check_node("pool", "MaxPool i8:%s", windows[4]);
    check_node("pool", "MaxPool special:%s", windows[3]);
}

void check_resizes(void)
{
    static const char *const modes[] = {"nearest", "linear", "cubic"};
    static const char *const geometries[] = {
        "2x4x4x2 - [1.0,1,2,2]",
        "1x43x2x5 - - [1,43,3,1]",
        "1x5x7x9 - - [1,5,12,4] coordinate_transformation_mode=align_corners",
        "2x3x6x5 - [1.0,1,1.5,2.5] coordinate_transformation_mode=asymmetric",
        "2x3x11 - - [2,3,17]",
        "1x2x3x4x5 - - [1,2,5,3,8]",
        "1x7x9x3 - - [1,11,5,3]",
        "9x13 - - [4,20]",
    };
    for (size_t i = 0; i < FV_COUNT_OF(modes); i++)
        for (size_t j = 0; j < FV_COUNT_OF(geometries); j++)
            check_node("resize", "Resize %s mode=%s", geometries[j], modes[i]);
    static const char *const others[] = {
        "Resize 1x3x20x17 - - [1,3,6,5] mode=linear antialias=1",
        "Resize 1x3x9x8 - - [1,3,5,13] mode=cubic exclude_outside=1 cubic_coeff_a=-0.5",
        "Resize u8:2x3x5x7 - - [2,3,8,4] nearest_mode=ceil",
    };
    CHECK_ALL("resize", others);
}

/* Lines along the adjacent axis and across it, which 1 to 128 threads share. */
static void check_line_lengths(void)
{
    static const int lengths[] = {1, 7, 8, 9, 63, 511, 512, 513, 1100};
    for (size_t i = 0; i < FV_COUNT_OF(lengths); i++) {
        check_node("lines", "ReduceSum 3x%d [1]", lengths[i]);
        check_node("lines", "ReduceMax %dx9 [0] keepdims=0", lengths[i]);
        check_node("lines", "ArgMax few:1x%dx3 axis=1", lengths[i]);
        check_node("lines", "Softmax 2x%dx2 axis=1", lengths[i]);
        check_node("lines", "LayerNormalization 3x%d const:%d %d", lengths[i], lengths[i],
                   lengths[i]);
    }
    for (int count = 127; count <= 129; count++)
        check_node("lines", "ReduceMean %dx5 [1]", count);
}

void check_lines(void)
{
    check_line_lengths();
    static const char *const reductions[] = {"L1", "L2", "Max", "Mean", "Min", "Sum", "SumSquare"};
    static const char *const axes[] = {"[1]", "[2,3] keepdims=0", "[0,-1]", "- keepdims=0"};
    for (size_t i = 0; i < FV_COUNT_OF(reductions); i++)
        for (size_t j = 0; j < FV_COUNT_OF(axes); j++)
            check_node("lines", "Reduce%s %s2x9x5x7 %s", reductions[i], j == 3 ? "positive:" : "",
                       axes[j]);
    static const char *const others[] = {
        "GlobalAveragePool 2x33x7x5",
        "GlobalMaxPool 2x130x3x4",
        "ReduceMax special:9x5x6 [2]",
        "ReduceMin i8:3x5x6 [1]",
        "ArgMax few:2x21x5x4 axis=1 keepdims=0 select_last_index=1",
        "ArgMax special:30x9 axis=1",
        "ArgMax u8:4x300 axis=1",
        "ArgMin few:5x3x40 axis=-1",
        "ArgMin few:40x6 select_last_index=1",
        "Softmax wide:2x3x5x21",
        "LogSoftmax 2x19x3x5 axis=1",
        "LogSoftmax wide:5x40",
        "LpNormalization 3x33x2 axis=1",
        "LayerNormalization positive:2x5x6x7 const:6x7 const:7 axis=2 epsilon=0.01",
        "RMSNormalization 2x5x24 const:24",
        "InstanceNormalization 2x5x9x7 const:5 const:5",
        "InstanceNormalization 1x33x40 33 33",
        "GroupNormalization 2x12x5x7 const:12 const:12 num_groups=3",
        "GroupNormalization 1x6x3x4 6 6 num_groups=1",
    };
    CHECK_ALL("lines", others);
}

static void check_functions(void)
{
    static const char *const of_any[] = {"Neg", "Abs", "Floor", "Ceil", "Round",   "Erf",
                                         "Sin", "Cos", "Atan",  "Exp",  "Softplus"};
    for (size_t i = 0; i < FV_COUNT_OF(of_any); i++)
        check_node("elementwise", "%s 2x5x3x7", of_any[i]);
    static const char *const of_positives[] = {"Reciprocal", "Sqrt", "Log"};
    for (size_t i = 0; i < FV_COUNT_OF(of_positives); i++)
        check_node("elementwise", "%s positive:2x5x3x7", of_positives[i]);
    static const char *const activations[] = {"Relu",  "LeakyRelu", "HardSigmoid", "HardSwish",
                                              "Swish", "Sigmoid",   "Mish",        "Elu",
                                              "Tanh",  "Gelu",      "Softplus"};
    for (size_t i = 0; i < FV_COUNT_OF(activations); i++)
        check_node("elementwise", "%s wide:2x9x4x5", activations[i]);
}

static void check_broadcasts(void)
{
    static const char *const binary[] = {"Add", "Sub", "Mul", "Div", "Max", "Min", "PRelu"};
    static const char *const shapes[][2] = {
        {"2x5x3x7", "2x5x3x7"}, {"2x5x3x7", "const:5x1x1"}, {"3x4x9", "9"}};
    for (size_t i = 0; i < FV_COUNT_OF(binary); i++)
        for (size_t j = 0; j < FV_COUNT_OF(shapes); j++)
            check_node("elementwise", "%s %s positive:%s", binary[i], shapes[j][0], shapes[j][1]);
    static const char *const comparisons[] = {"Equal", "Less", "LessOrEqual", "Greater",
                                              "GreaterOrEqual"};
    for (size_t i = 0; i < FV_COUNT_OF(comparisons); i++)
        check_node("elementwise", "%s few:2x1x9 few:7x9", comparisons[i]);
    for (int count = 127; count <= 129; count++)
        check_node("elementwise", "Add %d %d", count, count);
}

void check_elements(void)
{
    check_functions();
    check_broadcasts();
    static const char *const others[] = {
        "Mul 2x1x3x1x2x1x2x1 1x2x1x2x1x3x1x2",
        "Sub (1.5) 3x7",
        "Sum 2x3x5 3x1 5 2x1x1",
        "Max special:4x6x9 special:6x9 4x1x1",
        "Min special:4x6x9 special:6x9",
        "Max u8:3x50 u8:50",
        "Pow positive:3x5x7 3x5x7",
        "Pow 3x5x7 (2.0)",
        "Relu special:5x60",
        "Gelu wide:2x9x20 approximate=tanh",
        "Clip special:5x60 (-0.5) (1.25)",
        "Clip 5x60 - (0.5)",
        "Clip i8:5x60 i8:(-20) i8:(90)",
        "Less special:5x60 special:5x60",
        "And boolean:3x50 boolean:50",
        "Or boolean:3x50 boolean:3x1",
        "Not boolean:3x50",
        "Where boolean:2x1x9 2x5x9 5x1",
        "fovea.FusedScale 2x6x3x5 - 6 const:6 2x6x3x5",
        /* The scales are powers of two, since OpenCL lets a device round other quotients badly. */
        "QuantizeLinear 2x5x7x9 (0.0078125) u8:(100)",
        "QuantizeLinear few:5x30 (2.0) i8:(-3)",
        "QuantizeLinear special:5x60 (0.015625)",
        "QuantizeLinear 2x3x7x9 [0.015625,0.125,0.00390625] i8:[0,-7,20] axis=1",
        "DequantizeLinear u8:2x5x7x9 (0.03) u8:(100)",
        "DequantizeLinear i8:6x7x3 [0.5,0.01,0.2] i8:[0,-7,20] axis=-1",
    };
    CHECK_ALL("elementwise", others);
}

void check_moves(void)
{
    static const char *const types[] = {"f32", "f16", "i8",  "i16", "i32",
                                        "i64", "u8",  "u16", "u32", "boolean"};
    for (size_t i = 1; i < FV_COUNT_OF(types); i++) {
        check_node("convert", "Cast wide:2x5x13 to=%s", types[i]);
        check_node("convert", "Cast %s:%s:2x5x13 to=f32", *types[i] == 'u' ? "positive" : "wide",
                   types[i]);
        check_node("convert", "Cast %s:2x5x13 to=%s", types[i], types[2 + (i + 2) % 8]);
    }
    check_node("convert", "Cast special:5x60 to=i64");
    check_node("convert", "Cast special:5x60 to=f16");
    static const char *const gathers[] = {
        "Gather 2x6x5x7 [5,0,-1,2,2] axis=1",
        "Gather 7x20 const:few:i64:2x3x2",
        "Gather 3x4x9 (4) axis=-1",
        "Gather u8:3x9x5 i32:[8,1,3] axis=1",
        "Gather i64:5x30 [4,0,1]",
    };
    CHECK_ALL("gather", gathers);
    static const char *const tiles[] = {"Tile 2x3x4x5 [1,2,3,1]", "Tile 2x3x2x3 [2,2,2,2]",
                                        "Tile 43 [3]", "Tile i16:3x1x7 [2,5,2]"};
    CHECK_ALL("tile", tiles);
}

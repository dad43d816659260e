/* What the host hands to each kernel. C, OpenCL C and CUDA C++ all compile this file, and lay its
 * structs out alike: an int has 32 bits and a long 64. Strides count elements. */
#ifndef FV_BACKEND_GPU_KERNELS_PARAMETERS_H
#define FV_BACKEND_GPU_KERNELS_PARAMETERS_H

enum { FV_GPU_OPERANDS = 6, FV_GPU_RANK = 8, FV_GPU_WALKERS = 5 };

/* The values of fv_type. */
enum {
    FV_GPU_ABSENT,
    FV_GPU_F32,
    FV_GPU_F16,
    FV_GPU_BF16,
    FV_GPU_F64,
    FV_GPU_I8,
    FV_GPU_I16,
    FV_GPU_I32,
    FV_GPU_I64,
    FV_GPU_U8,
    FV_GPU_U16,
    FV_GPU_U32,
    FV_GPU_U64,
    FV_GPU_BOOL
};

typedef struct fv_gpu_operands {
    long offsets[FV_GPU_OPERANDS]; /* in bytes */
    int types[FV_GPU_OPERANDS];
} fv_gpu_operands;

/* Several operands that go through one shape together. The fastest axis comes first. */
typedef struct fv_gpu_walk {
    int rank, count;
    int dims[FV_GPU_RANK];
    int strides[FV_GPU_RANK][FV_GPU_WALKERS];
} fv_gpu_walk;

/* The values of fv_activation_kind. */
enum {
    FV_GPU_LINEAR,
    FV_GPU_CLAMP,
    FV_GPU_LEAKY_RELU,
    FV_GPU_HARD_SIGMOID,
    FV_GPU_HARD_SWISH,
    FV_GPU_SIGMOID,
    FV_GPU_SWISH,
    FV_GPU_MISH,
    FV_GPU_ELU,
    FV_GPU_TANH,
    FV_GPU_GELU,
    FV_GPU_GELU_TANH
};

typedef struct fv_gpu_epilogue {
    int activation;
    float alpha, beta;
    int residual_after;
} fv_gpu_epilogue;

/* A tap of the window at a position lies at position * stride + tap * dilation - pad. */
typedef struct fv_gpu_axis {
    int input, output;
    int taps, stride, dilation, pad;
} fv_gpu_axis;

/* The strides of a feature map, whose channels are adjacent. */
typedef struct fv_gpu_map {
    int item, row, column;
} fv_gpu_map;

/* The operands of gemm and grouped. The first five are in the order of a fused operator's. */
enum {
    FV_GPU_LAYER_INPUT,
    FV_GPU_LAYER_WEIGHTS,
    FV_GPU_LAYER_BIAS,
    FV_GPU_LAYER_SCALE,
    FV_GPU_LAYER_RESIDUAL,
    FV_GPU_LAYER_OUTPUT
};

typedef struct fv_gpu_layer {
    fv_gpu_axis y, x;
    int items, groups;
    int channels, filters; /* of a group */
    fv_gpu_map input, output, residual;
    fv_gpu_epilogue epilogue;
} fv_gpu_layer;

enum { FV_GPU_PRODUCT_INPUT, FV_GPU_PRODUCT_WEIGHTS, FV_GPU_PRODUCT_OUTPUT };

/* The weights have a row for each tap and channel, in that order, and a column for each filter. */
typedef struct fv_gpu_gemm {
    fv_gpu_layer layer;
    fv_gpu_walk products; /* the groups, or a stack of matrices */
    int weight_pitch;
    int input_in_fours, weights_in_fours, output_in_fours; /* every stride allows it */
} fv_gpu_gemm;

/* The weights are [tap][channel][group][filter]. A transposed layer's axes are those of the
 * convolution that it reverses. */
typedef struct fv_gpu_grouped {
    fv_gpu_layer layer;
    int transposed;
} fv_gpu_grouped;

/* It writes [pixel][group][tap][channel], which gemm then takes as a 1x1 layer's input. */
typedef struct fv_gpu_deform {
    fv_gpu_layer layer;
    int offset_channels; /* that share an offset */
    fv_gpu_map offsets, mask;
} fv_gpu_deform;

typedef struct fv_gpu_pool {
    fv_gpu_layer layer;
    int averages;
    /* An average counts the taps that lie from the first of these up to the second. */
    int counted_rows[2], counted_columns[2];
} fv_gpu_pool;

typedef struct fv_gpu_tap {
    int offset;
    float weight;
} fv_gpu_tap;

/* The walk gives the output's offset, the input's along the axes that do not change, and where the
 * taps for each of the others begin in the table. */
enum { FV_GPU_RESIZED_AXES = FV_GPU_WALKERS - 2 };
typedef struct fv_gpu_resize {
    fv_gpu_walk walk;
    int first_taps[FV_GPU_RESIZED_AXES], tap_counts[FV_GPU_RESIZED_AXES];
} fv_gpu_resize;

enum {
    /* These give a number for each line. */
    FV_GPU_SUM,
    FV_GPU_MEAN,
    FV_GPU_SUM_OF_MAGNITUDES,
    FV_GPU_SUM_OF_SQUARES,
    FV_GPU_LENGTH,
    FV_GPU_GREATEST,
    FV_GPU_LEAST,
    FV_GPU_PLACE_OF_GREATEST,
    FV_GPU_PLACE_OF_LEAST,
    /* These give a line. */
    FV_GPU_SOFTMAX,
    FV_GPU_LOG_SOFTMAX,
    FV_GPU_STANDARDISE,
    FV_GPU_UNIT_MEAN_SQUARE,
    FV_GPU_UNIT_LENGTH
};

/* Both walks are of the input, the output, the scale and the bias. */
typedef struct fv_gpu_lines {
    fv_gpu_walk starts, along;
    int operation;
    int lanes;          /* threads that share a line: a power of two */
    int lanes_adjacent; /* else adjacent threads take adjacent lines */
    int prefers_last;
    float epsilon;
} fv_gpu_lines;

enum {
    /* The program ARITHMETIC. */
    FV_GPU_FIRST,
    FV_GPU_SCALE_AND_SHIFT,
    FV_GPU_ADD,
    FV_GPU_SUBTRACT,
    FV_GPU_MULTIPLY,
    FV_GPU_DIVIDE,
    FV_GPU_MAXIMUM,
    FV_GPU_MINIMUM,
    FV_GPU_PRELU,
    FV_GPU_CLIP,
    FV_GPU_QUANTISE,
    FV_GPU_DEQUANTISE,
    FV_GPU_EQUAL,
    FV_GPU_LESS,
    FV_GPU_LESS_OR_EQUAL,
    FV_GPU_GREATER,
    FV_GPU_GREATER_OR_EQUAL,
    FV_GPU_WHERE,
    FV_GPU_NOT,
    FV_GPU_NEGATE,
    FV_GPU_MAGNITUDE,
    FV_GPU_RECIPROCAL,
    FV_GPU_SQUARE_ROOT,
    FV_GPU_FLOOR,
    FV_GPU_CEIL,
    FV_GPU_ROUND,
    FV_GPU_EXP,
    /* The program FUNCTIONS, which is apart because it needs many more registers. */
    FV_GPU_POWER,
    FV_GPU_LOG,
    FV_GPU_SOFTPLUS,
    FV_GPU_ERF,
    FV_GPU_SIN,
    FV_GPU_COS,
    FV_GPU_ATAN
};

/* The walk and the operands are the output and then up to four inputs, the last a residual. */
typedef struct fv_gpu_elementwise {
    fv_gpu_walk walk;
    int operation;
    fv_gpu_epilogue epilogue;
} fv_gpu_elementwise;

/* The walk and the operands are the target, the source and perhaps a table of offsets into that. */
typedef struct fv_gpu_copy {
    fv_gpu_walk walk;
} fv_gpu_copy;

/* Each pass of a picture's resize has these for each new pixel, and then its weights. */
typedef struct fv_gpu_span {
    int first, count;
    int weights; /* where they begin, in the table's ints */
} fv_gpu_span;

typedef struct fv_gpu_pass {
    int spans;       /* where they begin, in the table's ints */
    int length;      /* of the source */
    int step;        /* from one source pixel to the next, in bytes */
    int start, size; /* of what it gives, within the output */
} fv_gpu_pass;

enum { FV_GPU_AS_PILLOW, FV_GPU_AS_OPENCV, FV_GPU_IN_FLOATS };
enum { FV_GPU_LEVELS = 256 };

/* The table begins with what each level, and then the fill, becomes in each channel. */
typedef struct fv_gpu_picture {
    fv_gpu_pass across, down;
    int arithmetic, goes_down_first;
    float factor;
    int width, height, channels;
    int samples[3]; /* where each channel is in a source pixel */
    int channel_stride, row_stride, column_stride;
} fv_gpu_picture;

typedef struct fv_gpu_table {
    int columns, row_stride, column_stride;
    float scale, zero_point;
} fv_gpu_table;

typedef struct fv_gpu_sieve {
    fv_gpu_table gate, background;
    int rows;
    float least;
} fv_gpu_sieve;

/* A record is a row's number, as an int, and then its entries in several tables. */
typedef struct fv_gpu_pick {
    fv_gpu_table table;
    int count, first_column, record_length;
} fv_gpu_pick;

#endif

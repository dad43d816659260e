/* The operator descriptor: all that the rest of Fovea knows about an operator. */
#ifndef FV_GRAPH_OPERATOR_H
#define FV_GRAPH_OPERATOR_H

#include "graph/attribute.h"

/* One node with concrete operands. An absent input has the type FV_TYPE_UNKNOWN. */
typedef struct fv_call {
    const fv_node *node;
    const fv_view *inputs;
    size_t input_count;
    fv_view *outputs;
    size_t output_count;
    size_t scratch_size; /* the shape rule asks for working memory here */
    void *scratch;       /* and `run` finds it here, aligned and not zeroed */
} fv_call;

/* NULL if the input is absent. */
static inline const fv_view *fv_call_input(const fv_call *call, size_t index)
{
    bool present = index < call->input_count && call->inputs[index].type != FV_TYPE_UNKNOWN;
    return present ? &call->inputs[index] : NULL;
}

/* A node with bodies, as the engine hands it to its operator. All tensors are dense. */
typedef struct fv_control {
    const fv_node *node;
    fv_tensor *const *inputs;  /* the node's, captures included; NULL where absent */
    fv_tensor *const *outputs; /* to be resized and filled */
    /* Runs the body in the named attribute. `inputs` are its own, without the captures. It resizes
     * and fills `outputs`, none of which may be among the inputs. */
    fv_status (*run_body)(const struct fv_control *control, const char *attribute,
                          fv_tensor *const *inputs, fv_tensor *const *outputs);
    /* `count` tensors for the operator's own use, the same ones in each run of a request. */
    fv_status (*spare_tensors)(const struct fv_control *control, size_t count,
                               fv_tensor ***tensors);
    void *engine;
} fv_control;

typedef struct fv_attribute_rule {
    const char *name;
    fv_attribute_kind kind;
    bool required;
} fv_attribute_rule;

enum {
    /* It reads its inputs' shapes and types, never their elements, so it always folds away. */
    FV_OPERATOR_READS_SHAPES = 1 << 0,
    /* The size of its outputs depends on data. The shape rule gives an upper bound; `run` writes
     * dense results and lowers each output's shape to theirs. */
    FV_OPERATOR_SIZED_BY_DATA = 1 << 1,
    /* Its `alias` keeps all elements in their row-major order, or only reorders axes. The planner
     * can work backwards through these two. */
    FV_OPERATOR_RESHAPES = 1 << 2,
    FV_OPERATOR_PERMUTES = 1 << 3,
};

#define FV_ANY_COUNT SIZE_MAX
#define FV_INPUT(index) (UINT32_C(1) << (index))

struct fv_operator {
    const char *name;              /* ONNX's, or "fovea.Name" */
    size_t min_inputs, max_inputs; /* the first min_inputs cannot be absent; nor any, if variadic */
    size_t min_outputs, max_outputs;
    const fv_attribute_rule *attributes; /* ends with a NULL name; NULL for none */
    uint32_t shape_inputs; /* FV_INPUT bits: those whose elements the shape rule reads */
    uint32_t flags;
    const void *detail; /* whatever tells apart operators that share their functions */

    /* The shape rule. It checks everything that `run` relies on, and sets each output's type and
     * shape. Every dimension is concrete, and may be 0. Only `shape_inputs` have data. The caller
     * checks the outputs' sizes and adds the node's name to an error. */
    fv_status (*infer)(fv_call *call);

    /* The reference code: plain and obviously right. Operands are dense and aligned, and outputs
     * are not zeroed. It does not allocate, and is not called if every output is empty. It fails
     * only for bad data, such as an index out of range. */
    fv_status (*run)(const fv_call *call);

    /* In place of `run`, where an output is just a view of input 0. From that input's strides,
     * which may be any, it finds the output's and the offset in elements of its first. It returns
     * false if they would take a copy, which is never so for a dense input. */
    bool (*alias)(const fv_call *call, size_t output, int64_t *strides, int64_t *offset);

    /* In place of all three, for an operator with bodies. */
    fv_status (*control)(const fv_control *control);

    /* Optional, for reports. */
    uint64_t (*multiply_adds)(const fv_call *call);

    /* A bound on the steps that `run` takes, where those can far outnumber both the elements and
     * the multiply-adds. Folding is held to a limit by it. */
    double (*steps)(const fv_call *call);
};

static inline bool fv_operator_reads_value(const fv_operator *op, size_t input)
{
    return input < 32 && (op->shape_inputs & FV_INPUT(input));
}

/* Checks the number of inputs and outputs and the required attributes. The error names the node. */
fv_status fv_node_check(const fv_node *node);

/* Whether no output has any elements. */
bool fv_call_is_empty(const fv_call *call);

/* Runs the reference code, or copies what `alias` describes. */
fv_status fv_operator_run(const fv_call *call);

/* The rule for an attribute that the operator implements; else NULL. */
const fv_attribute_rule *fv_operator_attribute(const fv_operator *op, const char *name);

#endif

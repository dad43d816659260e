/* Spells an Einsum as a transpose, or as one product of matrices, which has tuned kernels. */
#include "ops/einsum.h"
#include "passes/pass.h"
#include "passes/rewrite.h"

/* Which terms have a label. */
enum { LEFT = 1, RIGHT = 2, RESULT = 4 };
enum {
    BATCH = LEFT | RIGHT | RESULT,
    ROWS = LEFT | RESULT,
    COLUMNS = RIGHT | RESULT,
    SUMMED = LEFT | RIGHT
};

typedef struct product {
    fv_node *node;
    fv_equation equation;
    int roles[FV_EINSUM_LABELS];
} product;

/* False for what a product of matrices cannot do: a diagonal, broadcasting, or one operand's sum.
 */
static bool find_roles(product *self)
{
    const fv_equation *equation = &self->equation;
    for (int axis = 0; axis < equation->output.rank; axis++)
        self->roles[equation->output.labels[axis]] = RESULT;
    for (size_t i = 0; i < self->node->input_count; i++) {
        const fv_shape *shape = &self->node->inputs[i]->shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            int label = equation->inputs[i].labels[axis];
            if (self->roles[label] & LEFT << i || shape->dims[axis] != equation->lengths[label] ||
                !shape->dims[axis])
                return false;
            self->roles[label] |= LEFT << i;
        }
    }
    for (int label = 0; label < FV_EINSUM_LABELS; label++)
        if (self->roles[label] == LEFT || self->roles[label] == RIGHT)
            return false;
    return true;
}

static fv_status reorder(fv_node *place, const fv_term *from, const fv_term *to, fv_value **value)
{
    fv_shape order = {to->rank};
    for (int axis = 0; axis < to->rank; axis++)
        while (from->labels[order.dims[axis]] != to->labels[axis])
            order.dims[axis]++;
    return to->rank ? fv_apply_transpose(place, order, value) : FV_OK;
}

/* The labels of three roles in turn, and the three lengths that they make together. Summed ones are
 * in the left operand's order and the others in the result's, so that all terms agree. */
static fv_term arrange(const product *self, const int roles[3], fv_shape *matrices)
{
    fv_term all = {0};
    *matrices = FV_SHAPE(1, 1, 1);
    for (int i = 0; i < 3; i++) {
        const fv_term *model = roles[i] == SUMMED ? self->equation.inputs : &self->equation.output;
        for (const int *label = model->labels; label < model->labels + model->rank; label++) {
            if (self->roles[*label] == roles[i]) {
                all.labels[all.rank++] = *label;
                matrices->dims[i] *= self->equation.lengths[*label];
            }
        }
    }
    return all;
}

static fv_status multiply(const product *self, fv_value **result)
{
    static const int roles[][3] = {
        {BATCH, ROWS, SUMMED}, {BATCH, SUMMED, COLUMNS}, {BATCH, ROWS, COLUMNS}};
    fv_node *node = self->node;
    fv_value *operands[] = {node->inputs[0], node->inputs[1]};
    fv_shape shape;
    for (size_t i = 0; i < 2; i++) {
        fv_term arranged = arrange(self, roles[i], &shape);
        FV_TRY(reorder(node, &self->equation.inputs[i], &arranged, &operands[i]));
        if (shape.dims[0] == 1)
            shape = FV_SHAPE(shape.dims[1], shape.dims[2]);
        FV_TRY(fv_apply_to_shape(node, "Reshape", shape, &operands[i]));
    }
    *result = operands[0];
    FV_TRY(fv_apply(node, "MatMul", operands[1], result));
    fv_term arranged = arrange(self, roles[2], &shape);
    for (shape.rank = 0; shape.rank < arranged.rank; shape.rank++)
        shape.dims[shape.rank] = self->equation.lengths[arranged.labels[shape.rank]];
    FV_TRY(fv_apply_to_shape(node, "Reshape", shape, result));
    return reorder(node, &arranged, &self->equation.output, result);
}

fv_status fv_lower_einsum(fv_node *node, fv_value **result)
{
    if (node->input_count > 2 || (node->input_count == 2 && node->outputs[0]->type != FV_TYPE_F32))
        return FV_OK;
    fv_view operands[2] = {{.shape = node->inputs[0]->shape},
                           {.shape = node->inputs[node->input_count - 1]->shape}};
    product self = {node};
    FV_TRY(fv_equation_parse(fv_node_string(node, "equation", ""), operands, node->input_count,
                             &self.equation));
    if (!find_roles(&self))
        return FV_OK;
    if (node->input_count == 2)
        return multiply(&self, result);
    *result = node->inputs[0];
    return reorder(node, self.equation.inputs, &self.equation.output, result);
}

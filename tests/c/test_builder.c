/* Models from OpenVINO's layers, and copies of models. The results are worked out by hand. */
#include "support/check.h"

static fv_model *start_model(fv_type type, size_t rank, const int64_t *dims, fv_openvino_port *x)
{
    fv_model *model;
    *x = (fv_openvino_port){NULL, type, rank, dims};
    assert_ok(fv_model_create("small", &model));
    assert_ok(fv_model_add_input(model, "x", type, dims, rank, &x->value));
    return model;
}

static fv_openvino_port add_scalar(fv_model *model, int32_t number)
{
    fv_tensor *tensor;
    fv_openvino_port port = {NULL, FV_TYPE_I32};
    assert_ok(fv_tensor_create(FV_TYPE_I32, NULL, 0, &tensor));
    *(int32_t *)fv_tensor_data(tensor) = number;
    assert_ok(fv_model_add_constant(model, NULL, tensor, &port.value));
    fv_tensor_free(tensor);
    return port;
}

/* Frees the model. */
static void assert_computes(fv_model *model, fv_value *y, void *given, const int32_t *expected,
                            size_t expected_count)
{
    fv_engine *engine;
    fv_request *request;
    fv_tensor *input, *output;
    assert_ok(fv_model_add_output(model, "y", y));
    assert_ok(fv_engine_create(model, NULL, &engine));
    assert_ok(fv_request_create(engine, &request));
    assert_ok(fv_tensor_borrow(FV_TYPE_I32, (int64_t[]){3}, 1, given, 12, NULL, &input));
    assert_ok(fv_request_set_input(request, 0, input));
    assert_ok(fv_request_run(request));
    assert_ok(fv_request_output(request, 0, &output));
    assert_int_equal(fv_tensor_byte_size(output), expected_count * sizeof *expected);
    assert_memory_equal(fv_tensor_data(output), expected, fv_tensor_byte_size(output));
    fv_tensor_free(input);
    fv_request_free(request);
    fv_engine_free(engine);
    fv_model_free(model);
}

static void a_layer_has_openvinos_meaning_and_leaves_its_constants_whole(void **state)
{
    (void)state;
    fv_openvino_port x, four = {NULL, FV_TYPE_I32}, y = four, z = four;
    fv_model *model = start_model(FV_TYPE_I32, FV_RANK_ANY, NULL, &x);
    fv_openvino_port two = add_scalar(model, 2);
    /* This one is folded, and the last reads its operand again. ONNX's Div would give -1 for -7. */
    assert_ok(fv_model_add_openvino_layer(model, "Add", 1, NULL, NULL,
                                          (fv_openvino_port[]){two, two}, 2, &four, 1));
    assert_ok(fv_model_add_openvino_layer(model, "Divide", 1, "quarter", NULL,
                                          (fv_openvino_port[]){x, four}, 2, &y, 1));
    y.rank = FV_RANK_ANY;
    assert_ok(fv_model_add_openvino_layer(model, "Multiply", 1, NULL, NULL,
                                          (fv_openvino_port[]){y, two}, 2, &z, 1));
    assert_computes(model, z.value, (int32_t[]){-7, 7, 8}, (int32_t[]){-4, 2, 4}, 3);
}

static void attributes_are_read_and_outputs_take_their_types(void **state)
{
    (void)state;
    fv_openvino_port x, best[] = {{NULL, FV_TYPE_UNKNOWN}, {NULL, FV_TYPE_I32}};
    fv_model *model = start_model(FV_TYPE_I32, 1, (int64_t[]){3}, &x);
    const char *attributes[] = {"axis", "0", "mode", "min", NULL};
    assert_ok(fv_model_add_openvino_layer(model, "TopK", 11, NULL, attributes,
                                          (fv_openvino_port[]){x, add_scalar(model, 2)}, 2, best,
                                          2));
    assert_computes(model, best[1].value, (int32_t[]){5, 9, 1}, (int32_t[]){2, 0}, 2);
}

static void a_refused_layer_adds_no_node(void **state)
{
    (void)state;
    fv_openvino_port x, foreign, y = {NULL, FV_TYPE_F32};
    fv_model *model = start_model(FV_TYPE_F32, FV_RANK_ANY, NULL, &x);
    fv_model *other = start_model(FV_TYPE_F32, 0, NULL, &foreign);
    const char *mode[] = {"mode", "sideways", NULL};
    assert_fails(fv_model_add_openvino_layer(model, "Round", 5, "r", mode, &x, 1, &y, 1),
                 FV_ERROR_UNSUPPORTED, "layer 'r' (Round): it is not implemented with mode=");
    assert_fails(fv_model_add_openvino_layer(model, "MaxPool", 8, NULL, NULL, &x, 1, &y, 1),
                 FV_ERROR_UNSUPPORTED, "unknown rank");
    assert_fails(fv_model_add_openvino_layer(model, "Const", 1, NULL, NULL, NULL, 0, &y, 1),
                 FV_ERROR_UNSUPPORTED, "no such layer");
    assert_fails(fv_model_add_openvino_layer(model, "Abs", 99, NULL, NULL, &x, 1, &y, 1),
                 FV_ERROR_UNSUPPORTED, "opset 99");
    assert_fails(fv_model_add_openvino_layer(model, "Add", 1, NULL, NULL, &x, 1, &y, 1),
                 FV_ERROR_FORMAT, "at least 2 inputs");
    assert_fails(fv_model_add_openvino_layer(model, "Abs", 1, NULL, NULL, &foreign, 1, &y, 1),
                 FV_ERROR_ARGUMENT, "of this model");
    assert_fails(fv_model_add_openvino_layer(model, "Abs", 1, NULL, NULL, &x, 1, NULL, 0),
                 FV_ERROR_ARGUMENT, "needs an output");
    assert_null(y.value);
    assert_null(fv_model_next_node(model, NULL));
    fv_model_free(other);
    fv_model_free(model);
}

static void a_clone_is_edited_apart_and_outlives_its_model(void **state)
{
    (void)state;
    fv_openvino_port x, y = {NULL, FV_TYPE_I32};
    fv_model *clone, *model = start_model(FV_TYPE_I32, 1, (int64_t[]){5}, &x);
    assert_ok(fv_model_add_openvino_layer(model, "Add", 1, "sum", NULL,
                                          (fv_openvino_port[]){x, add_scalar(model, 2)}, 2, &y, 1));
    assert_ok(fv_model_clone(model, &clone));
    assert_ok(fv_model_set_input_shape(clone, 0, (int64_t[]){3}, 1));
    assert_int_equal(fv_model_input(model, 0)->dims[0], 5);
    fv_model_free(model);
    assert_computes(clone, fv_model_find_value(clone, "sum"), (int32_t[]){1, 2, 3},
                    (int32_t[]){3, 4, 5}, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_layer_has_openvinos_meaning_and_leaves_its_constants_whole),
        cmocka_unit_test(attributes_are_read_and_outputs_take_their_types),
        cmocka_unit_test(a_refused_layer_adds_no_node),
        cmocka_unit_test(a_clone_is_edited_apart_and_outlives_its_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

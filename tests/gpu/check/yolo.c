/* The network, as the paper describes it. Batch normalisation is part of the weights, as it is in
 * any engine's plan. */
#include "yolo.h"

#include "cases.h"
#include "formats/emit.h"
#include "model/model.h"

#include <math.h>

enum { HEAD_FILTERS = 3 * (5 + 80) };

typedef struct map {
    fv_value *value;
    int64_t channels;
} map;

typedef struct builder {
    fv_emitter net;
    int64_t thinning;
    const char *activation;
} builder;

static fv_value *seeded(builder *self, fv_shape shape, float scale)
{
    fv_value *value = fv_emit_data(&self->net, FV_TYPE_F32, shape, NULL);
    if (value)
        fill_seeded(value->constant, value->id, scale);
    return value;
}

static void set_window(builder *self, int64_t size, int64_t stride)
{
    fv_emit_ints(&self->net, "kernel_shape", FV_SHAPE(size, size));
    fv_emit_ints(&self->net, "strides", FV_SHAPE(stride, stride));
    fv_emit_ints(&self->net, "pads", FV_SHAPE(size / 2, size / 2, size / 2, size / 2));
}

/* At a gain of 1, these are He's weights: the maps neither fade nor grow from layer to layer. */
static map add_linear(builder *self, map x, int64_t filters, int64_t size, int64_t stride,
                      float gain)
{
    fv_value *weights = seeded(self, FV_SHAPE(filters, x.channels, size, size),
                               gain * sqrtf(6 / (float)(x.channels * size * size)));
    fv_value *bias = seeded(self, FV_SHAPE(filters), 0.1F);
    map y = {FV_EMIT(&self->net, "Conv", x.value, weights, bias), filters};
    set_window(self, size, stride);
    return y;
}

static map activate(builder *self, map x)
{
    x.value = FV_EMIT(&self->net, self->activation, x.value);
    if (x.value && fv_node_is(self->net.node, "LeakyRelu"))
        fv_emit_float(&self->net, "alpha", 0.1F);
    return x;
}

static map convolve(builder *self, map x, int64_t filters, int64_t size, int64_t stride)
{
    return activate(self, add_linear(self, x, filters / self->thinning, size, stride, 1));
}

static map join(builder *self, const map *parts, size_t count)
{
    fv_value *values[4];
    int64_t channels = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = parts[i].value;
        channels += parts[i].channels;
    }
    map joined = {fv_emit_node(&self->net, "Concat", values, count, 1), channels};
    fv_emit_int(&self->net, "axis", 1);
    return joined;
}

/* Halves the map, and sends part of its channels round the residual blocks. */
static map add_stage(builder *self, map x, int64_t filters, int blocks)
{
    /* The first stage is too narrow to be split. */
    int64_t part = blocks == 1 ? filters : filters / 2;
    x = convolve(self, x, filters, 3, 2);
    map bypass = convolve(self, x, part, 1, 1);
    x = convolve(self, x, part, 1, 1);
    for (int i = 0; i < blocks; i++) {
        /* A full share from each of 23 blocks would double the variance each time. */
        map branch =
            add_linear(self, convolve(self, x, filters / 2, 1, 1), x.channels, 3, 1, 0.25F);
        x.value = FV_EMIT(&self->net, "Add", activate(self, branch).value, x.value);
    }
    x = convolve(self, x, part, 1, 1);
    return convolve(self, join(self, (map[]){x, bypass}, 2), filters, 1, 1);
}

/* 1x1 layers of this many filters, with 3x3 layers of twice as many between them. */
static map alternate(builder *self, map x, int64_t filters, int count)
{
    for (int i = 0; i < count; i++)
        x = convolve(self, x, i % 2 ? 2 * filters : filters, i % 2 ? 3 : 1, 1);
    return x;
}

static map add_pyramid(builder *self, map x)
{
    map parts[] = {x, x, x, x};
    for (int i = 0; i < 3; i++) {
        parts[i].value = FV_EMIT(&self->net, "MaxPool", x.value);
        set_window(self, 13 - 4 * i, 1);
    }
    return join(self, parts, FV_COUNT_OF(parts));
}

static map go_up(builder *self, map coarse, map fine, int64_t filters)
{
    coarse = convolve(self, coarse, filters, 1, 1);
    fv_value *scales = fv_emit_data(&self->net, FV_TYPE_F32, FV_SHAPE(4), (float[]){1, 1, 2, 2});
    coarse.value = FV_EMIT(&self->net, "Resize", coarse.value, NULL, scales);
    fine = convolve(self, fine, filters, 1, 1);
    return alternate(self, join(self, (map[]){fine, coarse}, 2), filters, 5);
}

static map go_down(builder *self, map fine, map coarse, int64_t filters)
{
    fine = convolve(self, fine, filters, 3, 2);
    return alternate(self, join(self, (map[]){fine, coarse}, 2), filters, 5);
}

static fv_value *add_head(builder *self, map x, int64_t filters)
{
    return add_linear(self, convolve(self, x, filters, 3, 1), HEAD_FILTERS, 1, 1, 1).value;
}

static void add_layers(builder *self, fv_value *input, fv_value *outputs[YOLO_OUTPUTS])
{
    self->activation = "Mish";
    map x = add_stage(self, convolve(self, (map){input, 3}, 32, 3, 1), 64, 1);
    map fine = add_stage(self, add_stage(self, x, 128, 2), 256, 8);
    map middle = add_stage(self, fine, 512, 8);
    map coarse = add_stage(self, middle, 1024, 4);

    self->activation = "LeakyRelu";
    coarse = alternate(self, add_pyramid(self, alternate(self, coarse, 512, 3)), 512, 3);
    middle = go_up(self, coarse, middle, 256);
    fine = go_up(self, middle, fine, 128);
    outputs[0] = add_head(self, fine, 256);
    middle = go_down(self, fine, middle, 256);
    outputs[1] = add_head(self, middle, 512);
    outputs[2] = add_head(self, go_down(self, middle, coarse, 512), 1024);
}

fv_status yolo_build(int64_t height, int64_t width, int64_t thinning, fv_model **model)
{
    FV_TRY(fv_model_create("YOLOv4", model));
    fv_value *input, *outputs[YOLO_OUTPUTS];
    FV_TRY(fv_model_add_input(*model, "input", FV_TYPE_F32, (int64_t[]){1, 3, height, width}, 4,
                              &input));
    builder self = {{(*model)->graph}, thinning};
    add_layers(&self, input, outputs);
    FV_TRY(self.net.status);
    static const char *const names[] = {"fine", "middle", "coarse"};
    for (size_t i = 0; i < YOLO_OUTPUTS; i++)
        FV_TRY(fv_model_add_output(*model, names[i], outputs[i]));
    return FV_OK;
}

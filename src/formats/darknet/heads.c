/* Decoding the detectors' heads. A box becomes a row of centre x and y, width and height, each as a
 * share of the input's side, then objectness, then objectness times each class's probability.
 *
 * The work is done on batch x height x width x anchors x columns, which is how a convolution's
 * result lies in memory already. Grids come from shapes, and so fold into constants. */
#include "formats/darknet/network.h"

#include <inttypes.h>
#include <math.h>

enum { COLUMN_AXIS = 4 };

typedef struct head {
    fv_emitter *emit;
    int64_t anchor_count, classes;
    fv_value *anchors; /* anchor_count x 2 */
    fv_value *cells;   /* the input, with its five axes */
} head;

/* The columns of a row, all with those five axes. */
typedef struct boxes {
    fv_value *centre, *size, *objectness, *scores;
} boxes;

static fv_value *columns(const head *self, fv_value *x, int64_t first, int64_t count)
{
    return fv_emit_slice(self->emit, x, COLUMN_AXIS, first, first + count);
}

static fv_value *real(fv_emitter *emit, double value)
{
    return fv_emit_scalar(emit, FV_TYPE_F32, value);
}

/* The lengths of two neighbouring axes, the later first: width, height. */
static fv_value *sides_of(fv_emitter *emit, fv_value *x, int height_axis)
{
    fv_value *shape = FV_EMIT(emit, "Shape", x);
    fv_value *axes = fv_emit_vector(emit, FV_SHAPE(height_axis + 1, height_axis));
    return fv_emit_cast(emit, FV_EMIT(emit, "Gather", shape, axes), FV_TYPE_F32);
}

/* (0, 0), (1, 0), (2, 0) ... along the width, or (0, 0), (0, 1) ... along the height. */
static fv_value *count_along(fv_emitter *emit, fv_value *sides, bool down)
{
    fv_value *length = FV_EMIT(emit, "Gather", sides, fv_emit_scalar(emit, FV_TYPE_I64, down));
    fv_value *zero = real(emit, 0);
    fv_value *steps = FV_EMIT(emit, "Range", zero, length, real(emit, 1));
    steps = fv_emit_reshape(emit, steps, down ? FV_SHAPE(-1, 1, 1, 1) : FV_SHAPE(-1, 1, 1));
    const float direction[] = {!down, down};
    return FV_EMIT(emit, "Mul", steps, fv_emit_data(emit, FV_TYPE_F32, FV_SHAPE(2), direction));
}

/* From a place in a cell to one in the picture. `reach` stretches it about the cell's middle. */
static fv_value *place(fv_emitter *emit, fv_value *offsets, double reach)
{
    fv_value *sides = sides_of(emit, offsets, 1);
    fv_value *across = count_along(emit, sides, false);
    fv_value *corners = FV_EMIT(emit, "Add", across, count_along(emit, sides, true));
    corners = FV_EMIT(emit, "Sub", corners, real(emit, (reach - 1) / 2));
    corners = FV_EMIT(emit, "Div", corners, sides);
    fv_value *scaled =
        FV_EMIT(emit, "Mul", offsets, FV_EMIT(emit, "Div", real(emit, reach), sides));
    return FV_EMIT(emit, "Add", scaled, corners);
}

/* Anchors are measured in the pixels of `unit`, which has its height on `height_axis`. */
static fv_value *times_anchors(const head *self, fv_value *ratios, fv_value *unit, int height_axis)
{
    fv_emitter *emit = self->emit;
    fv_value *shares = FV_EMIT(emit, "Div", self->anchors, sides_of(emit, unit, height_axis));
    return FV_EMIT(emit, "Mul", ratios, shares);
}

static fv_value *read_anchors(fv_darknet *net, const fv_darknet_list *mask, int64_t count)
{
    fv_darknet_list sizes = fv_darknet_numbers(net, "anchors");
    size_t pairs = sizes.count / 2;
    fv_value *anchors = fv_emit_data(&net->emit, FV_TYPE_F32, FV_SHAPE(count, 2), NULL);
    for (int64_t i = 0; anchors && i < count; i++) {
        double chosen = mask->count ? mask->items[i] : (double)i;
        if (!fv_darknet_expect(
                net, chosen >= 0 && chosen < (double)pairs && chosen == floor(chosen),
                "%s asks for anchor %s, counting from 0, but anchors has %zu pairs",
                mask->count ? "mask" : "num", fv_float_text((float)chosen).text, pairs))
            return NULL;
        float *pair = (float *)fv_tensor_data(anchors->constant) + 2 * i;
        pair[0] = (float)sizes.items[2 * (size_t)chosen];
        pair[1] = (float)sizes.items[2 * (size_t)chosen + 1];
    }
    return anchors;
}

/* `leading` is the number of columns before the classes. */
static head open_head(fv_darknet *net, const fv_darknet_map *map, int64_t leading)
{
    head self = {&net->emit};
    self.classes = fv_darknet_int(net, "classes", 20, 1);
    fv_darknet_list mask = {0};
    if (fv_cfg_find(net->section, "mask"))
        mask = fv_darknet_numbers(net, "mask");
    self.anchor_count = mask.count ? (int64_t)mask.count : fv_darknet_int(net, "num", 1, 1);
    int64_t width = leading + self.classes;
    fv_darknet_expect(net, map->channels == self.anchor_count * width,
                      "%" PRId64 " anchors with classes=%" PRId64 " need filters=%" PRId64
                      " in the layer before, which has %" PRId64,
                      self.anchor_count, self.classes, self.anchor_count * width, map->channels);
    self.anchors = read_anchors(net, &mask, self.anchor_count);
    fv_value *pixels = fv_emit_transpose(self.emit, map->value, FV_SHAPE(0, 2, 3, 1));
    self.cells = fv_emit_reshape(self.emit, pixels, FV_SHAPE(0, 0, 0, self.anchor_count, width));
    return self;
}

static void close_head(const head *self, const boxes *found, fv_darknet_map *map)
{
    fv_value *rows = FV_EMIT_CONCAT(self->emit, COLUMN_AXIS, found->centre, found->size,
                                    found->objectness, found->scores);
    map->value = fv_emit_reshape(self->emit, rows, FV_SHAPE(0, -1, 5 + self->classes));
    map->classes = self->classes;
}

void fv_darknet_yolo(fv_darknet *net, fv_darknet_map *map)
{
    fv_emitter *emit = &net->emit;
    /* With new coordinates the sigmoid is the activation of the layer before. */
    bool is_new = fv_darknet_flag(net, "new_coords");
    if (is_new && !fv_node_is(map->value->producer, "Sigmoid"))
        fv_log(FV_LOG_WARNING,
               "the [yolo] on line %zu has new_coords=1 and so applies no sigmoid, but the layer "
               "before it does not have activation=logistic",
               net->section->line);
    head self = open_head(net, map, 5);
    fv_value *squashed = is_new ? self.cells : FV_EMIT(emit, "Sigmoid", self.cells);
    fv_value *ratios = columns(&self, self.cells, 2, 2);
    if (is_new) {
        ratios = FV_EMIT(emit, "Mul", ratios, ratios);
        self.anchors = FV_EMIT(emit, "Mul", self.anchors, real(emit, 4));
    } else {
        ratios = FV_EMIT(emit, "Exp", ratios);
    }

    boxes found;
    found.centre =
        place(emit, columns(&self, squashed, 0, 2), fv_darknet_real(net, "scale_x_y", 1));
    found.size = times_anchors(&self, ratios, net->input.value, 2);
    found.objectness = columns(&self, squashed, 4, 1);
    found.scores =
        FV_EMIT(emit, "Mul", columns(&self, squashed, 5, self.classes), found.objectness);
    close_head(&self, &found, map);
}

static fv_value *pick(const head *self, fv_value *x, fv_shape indices)
{
    fv_value *picked = FV_EMIT(self->emit, "Gather", x, fv_emit_vector(self->emit, indices));
    fv_emit_int(self->emit, "axis", COLUMN_AXIS);
    return picked;
}

/* Each of a box's four numbers is followed by its uncertainty, whose mean lowers the scores. */
void fv_darknet_gaussian_yolo(fv_darknet *net, fv_darknet_map *map)
{
    static const char *const points[] = {"center", "left_top", "right_bottom", NULL};
    static const double to_centre[] = {0, 0.5, -0.5};
    fv_emitter *emit = &net->emit;
    head self = open_head(net, map, 9);
    fv_value *squashed = FV_EMIT(emit, "Sigmoid", self.cells);
    fv_value *ratios = FV_EMIT(emit, "Exp", pick(&self, self.cells, FV_SHAPE(4, 6)));

    boxes found;
    found.centre =
        place(emit, pick(&self, squashed, FV_SHAPE(0, 2)), fv_darknet_real(net, "scale_x_y", 1));
    found.size = times_anchors(&self, ratios, net->input.value, 2);
    int point = fv_darknet_choice(net, "yolo_point", points);
    if (point)
        found.centre = FV_EMIT(emit, "Add", found.centre,
                               FV_EMIT(emit, "Mul", found.size, real(emit, to_centre[point])));
    found.objectness = columns(&self, squashed, 8, 1);
    fv_value *doubt = pick(&self, squashed, FV_SHAPE(1, 3, 5, 7));
    doubt = FV_EMIT(emit, "ReduceMean", doubt, fv_emit_vector(emit, FV_SHAPE(COLUMN_AXIS)));
    fv_value *weight =
        FV_EMIT(emit, "Mul", found.objectness, FV_EMIT(emit, "Sub", real(emit, 1), doubt));
    found.scores = FV_EMIT(emit, "Mul", columns(&self, squashed, 9, self.classes), weight);
    close_head(&self, &found, map);
}

static fv_value *score(fv_darknet *net, fv_value *classes, fv_value *objectness)
{
    if (fv_darknet_flag(net, "softmax"))
        classes = FV_EMIT(&net->emit, "Softmax", classes);
    return FV_EMIT(&net->emit, "Mul", classes, objectness);
}

static void expect_four_coordinates(fv_darknet *net)
{
    fv_darknet_expect(net, fv_darknet_int(net, "coords", 4, 1) == 4,
                      "only coords=4 is implemented");
}

/* YOLOv2's, whose anchors are measured in cells. */
void fv_darknet_region(fv_darknet *net, fv_darknet_map *map)
{
    fv_emitter *emit = &net->emit;
    expect_four_coordinates(net);
    head self = open_head(net, map, 5);
    fv_value *ratios = FV_EMIT(emit, "Exp", columns(&self, self.cells, 2, 2));

    boxes found;
    found.centre = place(emit, FV_EMIT(emit, "Sigmoid", columns(&self, self.cells, 0, 2)), 1);
    found.size = times_anchors(&self, ratios, self.cells, 1);
    found.objectness = FV_EMIT(emit, "Sigmoid", columns(&self, self.cells, 4, 1));
    found.scores = score(net, columns(&self, self.cells, 5, self.classes), found.objectness);
    close_head(&self, &found, map);
}

/* YOLOv1's, which reads a vector: each cell's classes, then each box's objectness, then the boxes.
 */
void fv_darknet_detection(fv_darknet *net, fv_darknet_map *map)
{
    fv_emitter *emit = &net->emit;
    expect_four_coordinates(net);
    head self = {emit, .classes = fv_darknet_int(net, "classes", 1, 1)};
    int64_t side = fv_darknet_int(net, "side", 7, 1), count = fv_darknet_int(net, "num", 1, 1);
    int64_t first = side * side * self.classes, second = first + side * side * count;
    int64_t end = second + side * side * count * 4;
    fv_darknet_expect(net, map->channels * map->height * map->width == end,
                      "side, num and classes need %" PRId64
                      " inputs, but the layer before gives %s",
                      end, fv_darknet_map_text(map).text);
    fv_value *all = fv_emit_reshape(emit, map->value, FV_SHAPE(0, end));
    fv_value *classes = fv_emit_reshape(emit, fv_emit_slice(emit, all, 1, 0, first),
                                        FV_SHAPE(0, side, side, 1, self.classes));
    self.cells = fv_emit_reshape(emit, fv_emit_slice(emit, all, 1, second, end),
                                 FV_SHAPE(0, side, side, count, 4));

    boxes found;
    found.centre = place(emit, columns(&self, self.cells, 0, 2), 1);
    found.size = columns(&self, self.cells, 2, 2);
    if (fv_darknet_flag(net, "sqrt"))
        found.size = FV_EMIT(emit, "Mul", found.size, found.size);
    found.objectness = fv_emit_reshape(emit, fv_emit_slice(emit, all, 1, first, second),
                                       FV_SHAPE(0, side, side, count, 1));
    found.scores = score(net, classes, found.objectness);
    close_head(&self, &found, map);
}

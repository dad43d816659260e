"""A folder with one small file of each kind that Fovea reads."""

import json

import checkpoints
import darknet
import graphdef
import numpy as np
import onnx
import tflite_models
from colours import save_classifier
from maps import network
from oracle import make_model, seeded
from pictures import noise
from PIL import Image
from quantizing import save_pictures as save_calibration_pictures
from scoring import annotations, results

X = seeded(1, 3, 8, 12)
INPUT = "float[1, 3, 8, 12] x"

LAYERS = f"""({INPUT}) => (float[] y) {{
    a = Conv <pads = [1, 1, 1, 1]> (x, w)
    b = BatchNormalization (a, ones, ones, ones, ones)
    c = Relu (b)
    d = Conv <group = 4, pads = [1, 1, 1, 1]> (c, depthwise)
    e = Concat <axis = 1> (c, d)
    f = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (e)
    g = MatMul (f, matrix)
    y = Softmax (g)
}}"""

INTEGERS = f"""({INPUT}) => (float[] y) {{
    q = QuantizeLinear (x, scale, zero)
    a = DequantizeLinear (q, scale, zero)
    w = DequantizeLinear (levels, scale)
    b = Conv (a, w)
    r = QuantizeLinear (b, scale, zero)
    y = DequantizeLinear (r, scale, zero)
}}"""

BRANCHES = """(float[N] x) => (int64[] places, float[] y) <int64 trips = {2}, float zero = {0}> {
    above = Greater (x, zero)
    places = NonZero (above)
    y = Loop (trips, , x) <body = turn (int64 i, bool on, float[A] a) => (bool more, float[B] b) {
        more = Identity (on)
        late = Cast <to = 9> (i)
        b = If (late) <then_branch = yes () => (float[C] c) { c = Concat <axis = 0> (a, x) },
                       else_branch = no () => (float[D] d) { d = Neg (a) }>
    }>
}"""

BOXES = "r = Reshape (s, rows) y = Sigmoid (r)"

YOLO = """[net]
width=12
height=8
channels=3

[convolutional]
batch_normalize=1
filters=7
size=3
stride=4
pad=1
activation=leaky

# One anchor, and two classes.
[yolo]
mask=0
anchors=3,5
classes=2
num=1
"""

CLASSIFIER = YOLO.split("#")[0] + "[avgpool]\n[softmax]\n"

IR = """<?xml version="1.0"?>
<net name="small" version="11">
  <layers>
    <layer id="0" name="x" type="Parameter" version="opset1">
      <data shape="1,3,8,12" element_type="f32"/>
      <output><port id="0" precision="FP32" names="x"/></output>
    </layer>
    <layer id="1" name="w" type="Const" version="opset1">
      <data element_type="f32" shape="2,3,1,1" offset="0" size="24"/>
      <output><port id="0" precision="FP32"/></output>
    </layer>
    <layer id="2" name="y" type="Convolution" version="opset1">
      <data strides="1,1" dilations="1,1" pads_begin="0,0" pads_end="0,0" auto_pad="explicit"/>
      <input><port id="0"/><port id="1"/></input>
      <output><port id="2" precision="FP32" names="y"/></output>
    </layer>
    <layer id="3" name="result" type="Result" version="opset1">
      <input><port id="0"/></input>
    </layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
    <edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
    <edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
  </edges>
</net>
"""

# Two walk towards each other. A third comes late.
WALKERS = [(1, 10, 6, 20), (1, 90, -6, 30), (5, 200, 1, 25)]
DETECTIONS = "".join(
    f"{frame},-1,{left + speed * frame},40.5,{width},60,0.9,-1,-1,-1\n"
    for frame in range(1, 9)
    for first, left, speed, width in WALKERS
    if frame >= first
)

TEXTS = {
    "yolo.cfg": YOLO,
    "classifier.cfg": CLASSIFIER,
    "yolo.names": "cat\ntraffic light\n",
    "ir/model.xml": IR,
    "ir/metadata.yaml": "stride: 4\nimgsz:\n- 8\n- 12\nnames:\n  0: cat\n  1: café\n",
    "labels.txt": "red\ngreen\nblue\nyellow\nsky blue\nrosé\nwhite\n",
    "camera.txt": "P2: 700.5 0 600 45.7 0 700.5 180 -0.3 0 0 1 0.005\n",
    "recipe.json": '{\n"size": "8x6",\n"mean": [0.5, 0.4, 0.3],\n"labels": "labels.txt",\n'
    '"camera": "camera.txt",\n"priors": "ultraface"\n}\n',
    "list.txt": "pictures/a.png\npictures/below/b.jpg\n",
    "detections.txt": DETECTIONS,
    "walk/det/det.txt": DETECTIONS,
    "walk/gt/gt.txt": "1,1,16,40,20,60,1,1,1\n2,1,22,40,20,60,1,1,1\n",
    "walk/seqinfo.ini": "[Sequence]\nname=café\nframeRate=12.5\nseqLength=11\n",
    "camera.yaml": "%YAML:1.0\n---\ncamera_matrix: !!opencv-matrix\n   rows: 3\n   cols: 3\n"
    "   data: [ 700.5, 0., 320., 0., 700.5, 240., 0., 0., 1. ]\n",
    "classes.txt": "a.png 2\nb.jpg 5\n",
    "pictures/a.txt": "0 0.25 0.375 0.25 0.5\n1 0.75 0.5 0.125 0.25\n",
    "voc/a.xml": "<annotation>\n<object><name>cat</name>\n<bndbox><xmin>3</xmin><ymin>2</ymin>\n"
    "<xmax>8</xmax><ymax>8</ymax></bndbox></object>\n</annotation>\n",
}


def save_onnx_models(folder):
    models = {
        "layers": make_model(
            LAYERS,
            w=seeded(4, 3, 3, 3),
            ones=np.ones(4, "f"),
            depthwise=seeded(4, 1, 3, 3),
            matrix=seeded(6, 5),
        ),
        "integers": make_model(
            INTEGERS,
            scale=np.float32(0.05),
            zero=np.uint8(128),
            levels=(seeded(4, 3, 3, 3) * 9).astype(np.int8),
        ),
        "branches": make_model(BRANCHES),
        "maps": network(3, (12, 8)),
        "boxes": network(6, (16, 8), tail=BOXES, rows=np.array([-1, 6, 8])),
        "depth": network(1, (12, 8)),
        "features": network(5, (12, 8), tail="p = GlobalAveragePool (s) y = Flatten (p)"),
    }
    side_file = {"save_as_external_data": True, "location": "layers.npy", "size_threshold": 0}
    for name, model in models.items():
        onnx.save(model, folder / f"{name}.onnx", **(side_file if name == "layers" else {}))
    save_classifier(folder / "colours.onnx")


def save_checkpoint(folder):
    net = checkpoints.Network()
    x, block = net.input, "encoder.stages.0.layers.0.layer"
    for name, size in (("embedder.embedder", 7), (f"{block}.0", 3), (f"{block}.1", 3)):
        x = net.unit(x, f"resnet.{name}.convolution", f"resnet.{name}.normalization", 4, size)
    config = {"model_type": "resnet", "id2label": dict(enumerate("abcde"))}
    processor = {"size": 32, "crop_pct": 0.9, "image_mean": [0.5] * 3, "image_std": [0.2] * 3}
    net.finish(x, "classifier.1").save(folder, config, processor)


def save_other_models(folder):
    darknet.Network(YOLO, X).write(folder / "yolo.weights")
    darknet.Network(CLASSIFIER, X).write(folder / "classifier.weights")
    seeded(2, 3).tofile(folder / "ir/model.bin")
    save_checkpoint(folder / "checkpoint")

    nodes = [
        graphdef.placeholder("x", [-1, 8, 12, 3]),
        graphdef.constant("w", seeded(3, 3, 3, 4)),
        graphdef.node("c", "Conv2D", "x", "w", strides=[1, 1, 1, 1], padding="SAME"),
        graphdef.node("y", "Relu6", "c"),
    ]
    (folder / "model.pb").write_bytes(b"".join(nodes))

    inputs = [tflite_models.fed(seeded(1, 8, 12, 3)), seeded(4, 3, 3, 3), seeded(4)]
    options = tflite_models.record("Conv2DOptions", strideW=1, strideH=1, fusedActivationFunction=1)
    graph = tflite_models.single("CONV_2D", inputs, options=options)
    (folder / "model.tflite").write_bytes(graph.pack())


def save_pictures(folder):
    (folder / "pictures/below").mkdir()
    picture = Image.fromarray(noise(21, 13))
    exif = Image.Exif()
    exif[0x0112] = 6  # turned by a quarter
    picture.save(folder / "turned.jpg", exif=exif, progressive=True)
    picture.save(folder / "turned.png", exif=exif)
    for name in ("noise.png", "pictures/a.png", "pictures/below/b.jpg"):
        picture.save(folder / name)
    save_calibration_pictures(folder / "calibration")


def save_boxes(folder):
    truth = annotations([(1, 1, (8, 8, 64, 32)), (1, 3, (99, 9, 32, 64))], {1: "cat", 3: "café"})
    found = results([(1, 1, (9, 8, 64, 32), 0.9), (1, 3, (140, 9, 32, 64), 0.6)])
    for name, content in (("truth.json", truth), ("results.json", found)):
        (folder / name).write_text(json.dumps(content, indent=1, ensure_ascii=False), "utf-8")


def save_all(folder):
    for name, text in TEXTS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    save_onnx_models(folder)
    save_other_models(folder)
    save_pictures(folder)
    arrays = {"x": X, "x_nhwc": seeded(1, 8, 12, 3), "row": seeded(3), "longer_row": seeded(70)}
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    save_boxes(folder)
    return folder

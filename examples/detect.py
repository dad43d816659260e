"""Prints the objects in a picture, and saves a drawing of them.

python detect.py yolox_nano.onnx street.jpg drawn.jpg --recipe yolox
"""

import argparse

import fovea

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("picture")
parser.add_argument("drawing")
parser.add_argument("--recipe")
given = parser.parse_args()

detector = fovea.Predictor(given.model, task="detect", recipe=given.recipe)
found = detector(given.picture)
for label, score, box in zip(found.labels, found.scores, found.boxes, strict=True):
    print(f"{score:.2f}  {box.round().astype(int).tolist()}  {label}")
found.save(given.drawing)

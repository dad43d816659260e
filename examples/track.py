"""Follows objects through a video, writes it with their ids and trails, and counts them.

python track.py yolox_nano.onnx street.mp4 tracked.mp4 --recipe yolox --reid osnet.onnx
"""

import argparse
from collections import Counter

import fovea

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("video")
parser.add_argument("output")
parser.add_argument("--recipe")
parser.add_argument("--reid")
given = parser.parse_args()

# Weak detections keep tracks alive, so the detector must not withhold them.
detector = fovea.Predictor(given.model, task="detect", recipe=given.recipe, confidence=0.1)
tracker = fovea.Tracker(reid=fovea.Predictor(given.reid, task="embed") if given.reid else None)

labels_by_id = {}
with fovea.VideoWriter(given.output) as writer:
    for tracks in tracker.follow(detector, given.video):
        writer.write(tracks)
        labels_by_id.update({track.id: track.label for track in tracks})

for label, count in Counter(labels_by_id.values()).most_common():
    print(f"{count}  {label}")

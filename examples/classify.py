"""Prints the best classes of a picture, or of each in a folder.

python classify.py mobilenet_v2.onnx photos/ --recipe imagenet --labels classes.txt
"""

import argparse

import fovea

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("source")
parser.add_argument("--recipe")
parser.add_argument("--labels")
given = parser.parse_args()

classifier = fovea.Predictor(given.model, task="classify", recipe=given.recipe, labels=given.labels)
for results in classifier.stream(given.source):
    print(results.source)
    for answer in results:
        print(f"  {answer.score:.4f}  {answer.label}")

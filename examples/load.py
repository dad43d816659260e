"""Loads a folder of pictures in batches, and prints each channel's mean and deviation.

python load.py photos/
"""

import argparse
import sys

import numpy as np

import fovea
from fovea import transforms

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder")
given = parser.parse_args()

crop = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224)])
pipeline = fovea.ImagePipeline(crop, batch_size=32)

count, means, squares = 0, np.zeros(3), np.zeros(3)
for batch in pipeline.batches(
    given.folder, on_error=lambda _, error: print(error, file=sys.stderr)
):
    # To train or to infer, torch.from_dlpack(batch) gives a tensor over the same memory.
    count += len(batch)
    means += batch.mean(axis=(2, 3), dtype=float).sum(axis=0)
    squares += np.square(batch).mean(axis=(2, 3), dtype=float).sum(axis=0)

print("pictures", count)
print("mean", *(means / count).round(4))
print("deviation", *np.sqrt(squares / count - (means / count) ** 2).round(4))

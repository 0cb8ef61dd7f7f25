"""Prints the shape and the last value of each array in an .npz file."""

import json
import sys

import numpy as np

arrays = np.load(sys.argv[1])
print(json.dumps({name: [array.shape, array.ravel()[-1].item()] for name, array in arrays.items()}))

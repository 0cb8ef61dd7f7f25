"""The gguf package as a peer. For each type named on standard input, it answers with the milliseconds that it takes.

The first time, it also writes a file of that type into the folder that the argument names, and its values.
"""

import sys
import time
from functools import cache
from pathlib import Path

import gguf
import numpy as np
import numpy.typing as npt

SIDE = 4096
# Where a block has its float16 scales. Its other bytes may be anything.
SCALE_OFFSETS = {"Q4_K": [0, 2], "Q5_K": [0, 2], "Q6_K": [208]}
folder, random = Path(sys.argv[1]), np.random.default_rng(1)


@cache
def blocks_of(kind: gguf.GGMLQuantizationType) -> npt.NDArray[np.uint8]:
    elements, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.integers(0, 256, (SIDE * SIDE // elements, size), np.uint8)
    for offset in SCALE_OFFSETS.get(kind.name, [0]):
        blocks[:, offset : offset + 2] = random.normal(0, 0.01, (len(blocks), 1)).astype("<f2").view(np.uint8)
    rows = blocks.reshape(SIDE, -1)
    writer = gguf.GGUFWriter(folder / "blocks.gguf", "bench")
    writer.add_tensor("w", rows, raw_dtype=kind)
    writer.write_header_to_file(), writer.write_kv_data_to_file(), writer.write_tensors_to_file(), writer.close()
    gguf.quants.dequantize(rows, kind).tofile(folder / "values.bin")
    return rows


for line in sys.stdin:
    kind = gguf.GGMLQuantizationType[line.strip()]
    rows = blocks_of(kind)
    start = time.perf_counter()
    gguf.quants.dequantize(rows, kind)
    print(1000 * (time.perf_counter() - start), flush=True)

"""Reads what the package wrote into a folder, and compares it with the tensors that Python itself made."""

import base64
import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import checker, numpy_helper

folder = Path(sys.argv[1])
cases = json.loads((Path(__file__).parent.parent / "fixtures" / "dtypes.json").read_text())
originals = {
    name: numpy_helper.to_array(onnx.load_tensor_from_string(base64.b64decode(case["raw"]))) for name, case in cases.items()
}
originals["string"] = np.array([["", "é😀"], ["a\0b", "long " * 40]], object)
archive = np.load(folder / "all.npz")


def same(found, original, is_widened=False):
    assert found.shape == original.shape
    if original.dtype == object:
        assert found.tolist() == original.tolist()
    else:
        assert found.dtype == original.dtype or is_widened and original.dtype.type.__module__ == "ml_dtypes"
        assert found.tobytes() == original.astype(found.dtype).tobytes()


for name, original in originals.items():
    print(name, file=sys.stderr)
    dense = onnx.load_tensor(folder / f"{name}.pb")
    checker.check_tensor(dense)
    same(numpy_helper.to_array(dense), original)

    sparse = onnx.SparseTensorProto.FromString((folder / f"{name}.sparse.pb").read_bytes())
    checker.check_sparse_tensor(sparse)
    filled = np.full(original.size, "", object) if name == "string" else np.zeros(original.size, original.dtype)
    filled[numpy_helper.to_array(sparse.indices)] = numpy_helper.to_array(sparse.values)
    same(filled.reshape(sparse.dims), original)

    same(np.load(folder / f"{name}.npy"), original, is_widened=True)
    same(archive[name], original, is_widened=True)
print(json.dumps(sorted(originals)))

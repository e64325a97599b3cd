"""Runs an ONNX model for the brain, which does all else about detection.

Each answer is a 4-byte big-endian length and JSON. The first gives the model's
width, height and class names. Then each picture that arrives, as rows of RGB
bytes, gets the shape of the model's output, and its little-endian 32-bit floats.
"""

import ast
import json
import os
import sys
from typing import BinaryIO

DEFAULT_SIDE = 640


def say(out: BinaryIO, message: dict[str, object], body: bytes = b"") -> None:
    head = json.dumps(message).encode()
    out.write(len(head).to_bytes(4, "big") + head + body)
    out.flush()


def serve(out: BinaryIO, path: str) -> None:
    import numpy as np
    import onnxruntime  # type: ignore[import-untyped]

    # Only those that compute on this machine.
    wanted = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    providers = [p for p in wanted if p in onnxruntime.get_available_providers()]
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = onnxruntime.InferenceSession(path, options, providers=providers)
    (feed,) = model.get_inputs()
    metadata = model.get_modelmeta().custom_metadata_map
    height, width = feed.shape[2:]
    if not (isinstance(height, int) and isinstance(width, int)):
        height, width = ast.literal_eval(metadata.get("imgsz", str([DEFAULT_SIDE] * 2)))
    names = ast.literal_eval(metadata.get("names", "{}"))
    names = names if isinstance(names, dict) else dict(enumerate(names))
    say(out, {"width": width, "height": height, "names": names})

    kind = np.float16 if feed.type == "tensor(float16)" else np.float32
    while data := sys.stdin.buffer.read(3 * width * height):
        rows = np.frombuffer(data, np.uint8).reshape(1, height, width, 3)
        planes = (rows.transpose(0, 3, 1, 2) / np.float32(255)).astype(kind, order="C")
        output = model.run(None, {feed.name: planes})[0]
        say(out, {"shape": output.shape}, output.astype("<f4").tobytes())


def main() -> None:
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the answers
    try:
        serve(out, sys.argv[1])
    except Exception as error:  # noqa: BLE001 (the brain reports it)
        say(out, {"error": str(error), "missing": isinstance(error, ImportError)})


if __name__ == "__main__":
    main()

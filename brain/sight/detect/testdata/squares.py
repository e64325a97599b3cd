"""Writes ONNX models that find red and blue squares, as YOLO's exports lay them out.

A convolution scores each pixel for each colour. At each anchor, pooling finds how
far the colour reaches nearby, which is its box. Several anchors see each square.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SIDE = 320
STRIDE = 4
REACH = 81  # the window in which an anchor looks for its square's edges
ANCHORS = (SIDE // STRIDE) ** 2
FINAL_ROWS = 300


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []

    def op(self, kind: str, *inputs: str, **attributes: int | list[int]) -> str:
        name = f"v{len(self.nodes)}"
        node = helper.make_node(
            kind, inputs, [name, f"{name}i"][: 1 + (kind == "TopK")]
        )
        node.attribute.extend(
            helper.make_attribute(k, v) for k, v in attributes.items()
        )
        self.nodes.append(node)
        return name

    def constant(self, value: object, kind: str = "float32") -> str:
        name = f"v{len(self.nodes)}"
        tensor = numpy_helper.from_array(np.array(value, dtype=kind))
        self.nodes.append(helper.make_node("Constant", [], [name], value=tensor))
        return name

    def pool(self, source: str, window: int) -> str:
        """Takes the greatest value around each anchor, as [1, channels, anchors]."""
        pooled = self.op(
            "MaxPool",
            source,
            kernel_shape=[window] * 2,
            strides=[STRIDE] * 2,
            pads=[window // 2] * 4,
        )
        return self.op("Reshape", pooled, self.constant([1, -1, ANCHORS], "int64"))


def build(layout: str) -> onnx.ModelProto:
    g = Graph()
    weights = np.array([[40, -40, -40], [-40, -40, 40]]).reshape(2, 3, 1, 1)
    colours = g.op("Conv", "images", g.constant(weights), g.constant([-20, -20]))
    colours = g.op("Sigmoid", colours)
    mask = g.op("Round", g.op("ReduceMax", colours, axes=[1]))

    def edge(place: object) -> str:
        return g.pool(g.op("Mul", mask, g.constant(place)), REACH)

    ys, xs = np.mgrid[:SIDE, :SIDE]
    near = [g.op("Sub", g.constant(SIDE), edge(SIDE - at)) for at in (xs, ys)]
    start, end = (
        g.op("Concat", *near, axis=1),
        g.op("Concat", edge(xs + 1), edge(ys + 1), axis=1),
    )
    scores = g.pool(colours, 1)
    if layout == "final":
        best = g.op("ReduceMax", scores, axes=[1])
        kinds = g.op("Cast", g.op("ArgMax", scores, axis=1), to=TensorProto.FLOAT)
        rows = g.op(
            "Transpose", g.op("Concat", start, end, best, kinds, axis=1), perm=[0, 2, 1]
        )
        flat = g.op("Reshape", best, g.constant([-1], "int64"))
        top = g.op("TopK", flat, g.constant([FINAL_ROWS], "int64"))
        output = g.op("Gather", rows, f"{top}i", axis=1)
    elif layout == "raw":
        centre = g.op("Mul", g.op("Add", start, end), g.constant(0.5))
        output = g.op("Concat", centre, g.op("Sub", end, start), scores, axis=1)
    else:
        output = colours

    images = helper.make_tensor_value_info(
        "images", TensorProto.FLOAT, [1, 3, SIDE, SIDE]
    )
    result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
    graph = helper.make_graph(g.nodes, "squares", [images], [result])
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8
    )
    helper.set_model_props(model, {"names": str({0: "Red square", 1: "blue"})})
    return model


if __name__ == "__main__":
    for name in ("raw", "final", "other"):
        onnx.save(build(name), Path(sys.argv[1]) / f"{name}.onnx")

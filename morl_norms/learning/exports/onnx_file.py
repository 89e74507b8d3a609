"""An exported network as an ONNX graph, from a batch of the product's observations to their actions."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.files import PathLike, replacing
from morl_norms.portable.network import LARGEST_INPUT

_OPSET = 17
"""Old enough for the runtimes on devices."""


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *operands: Any, name: str | None = None, **attributes: Any) -> str:
        """Add a node, and return its output's name. An operand is such a name, or an array."""
        from onnx import helper

        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        name = name or f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, values: Any) -> str:
        from onnx import numpy_helper

        array, name = np.asarray(values), f"constant{len(self.constants)}"
        kind = np.float32 if array.dtype.kind == "f" else np.int64
        self.constants.append(numpy_helper.from_array(array.astype(kind), name))
        return name


def write(path: PathLike, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """``header`` and ``arrays`` are those of the exported deep policy."""
    if not find_spec("onnx"):
        raise InputError('ONNX needs the extra "onnx": pip install ".[onnx]"')
    import onnx
    from onnx import TensorProto, helper

    def batch(name: str, kind: int, shape: Any) -> Any:
        return helper.make_tensor_value_info(name, kind, ["batch", *shape])

    node, real, numbers = _Graph(), TensorProto.FLOAT, []
    inputs = [batch(each["name"], real, each["shape"]) for each in header["inputs"]]
    for each in header["inputs"]:
        part, last = each["name"], len(each["shape"])
        for axis in range(1, last + 1):
            if (means := arrays.get(f"means_{each['name']}_{axis}")) is not None:
                swap = [{axis: last, last: axis}.get(other, other) for other in range(last + 1)]
                part = node("Transpose", node("MatMul", node("Transpose", part, perm=swap), means), perm=swap)
        numbers.append(node("Flatten", part, axis=1))
    n_outputs = len(arrays[f"bias{header['depth'] - 1}"])
    if header["masked"]:
        inputs.append(batch("action_mask", TensorProto.BOOL, [n_outputs]))
        numbers.append(node("Cast", "action_mask", to=real))
    row = node("Concat", *numbers, axis=1)
    scaled = node("Mul", node("Sub", row, arrays["centre"]), arrays["scale"])
    signal = node("Clip", scaled, -float(LARGEST_INPUT), float(LARGEST_INPUT))
    if len(arrays["entry"]):
        named = node("Equal", node("Gather", row, arrays["entry"], axis=1), arrays["value"])
        signal = node("Concat", node("Cast", named, to=real), signal, axis=1)
    for layer in range(header["depth"]):
        signal = node("Relu", signal) if layer else signal
        signal = node("Gemm", signal, arrays[f"matrix{layer}"], arrays[f"bias{layer}"], transB=1)

    if "low" in arrays:
        low, high, middle, half = (arrays[key].astype(float) for key in ("low", "high", "middle", "half"))
        shaped = node("Reshape", node("Clip", signal, -1.0, 1.0), [-1, *low.shape])
        node("Min", node("Max", node("Add", node("Mul", shaped, half), middle), low), high, name="action")
        action = batch("action", real, low.shape)
    else:
        signal = node("Where", "action_mask", signal, -np.inf) if header["masked"] else signal
        node("Add", node("ArgMax", signal, axis=1, keepdims=0), header["first_action"], name="action")
        action = batch("action", TensorProto.INT64, [])
    graph = helper.make_graph(node.nodes, "policy", inputs, [action], node.constants)
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="morl-norms")
    onnx.checker.check_model(model, full_check=True)
    with replacing(path) as draft:
        onnx.save(model, draft, format="protobuf")

"""Builds an ONNX graph one operator at a time. Only this module needs the onnx package."""

import json
from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

_OPSETS = {"": 17, "ai.onnx.ml": 3}
_ML_OPERATORS = ("LabelEncoder", "TreeEnsembleRegressor")


class Graph:
    """Values are known by name. Inputs and outputs have rows as their first axis."""

    def __init__(self, inputs: Mapping[str, Any]) -> None:
        self._inputs = [_declared(name, dtype, []) for name, dtype in inputs.items()]
        self._names = (name for number in count() if (name := f"_{number}") not in inputs)
        self._nodes, self._constants, self._outputs = [], [], []

    def constant(self, value: Any) -> str:
        name = next(self._names)
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """An operand that is not a name is a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        result, domain = next(self._names), "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def cast(self, value: str, dtype: Any) -> str:
        return self.add("Cast", value, to=_element_type(dtype))

    def as_column(self, value: str) -> str:
        return self.add("Unsqueeze", value, [1])

    def output(self, name: str, value: str, dtype: Any, row_shape: list[int]) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_declared(name, dtype, row_shape))

    def to_bytes(self, metadata: Mapping[str, Any]) -> bytes:
        graph = helper.make_graph(self._nodes, "hedgerow", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        model = helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="hedgerow")
        helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
        return model.SerializeToString()


def _element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declared(name: str, dtype: Any, row_shape: list[int]) -> Any:
    return helper.make_tensor_value_info(name, _element_type(dtype), ["rows", *row_shape])

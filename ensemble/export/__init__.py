"""Models as SQL, ONNX and Graphviz. An export gives the model's answer, marks the row, or is refused."""

from .decision import ExportError
from .dot import to_dot
from .onnx import to_onnx
from .sql import to_sql

__all__ = ["ExportError", "to_dot", "to_onnx", "to_sql"]

"""Models as SQL, ONNX and Graphviz."""

"""From an ROI to a category: the model bundle, its ONNX session and its decision rule."""

"""Our PyTorch modules, and export to ONNX. `integrations.torch` has their public names."""

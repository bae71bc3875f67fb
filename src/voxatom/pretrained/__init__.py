"""Pretrained speaker networks in ONNX: finding, fetching, running and quantising them."""

"""Pretrained models, loaded once in a process and shared by all who use them.

A metric starts from `neural.NeuralMetric`; other code from `model.load_model(hub.locate(NAME))`.
The modules that metrics import do not import torch until a model is loaded.
"""

import os

# ONNX Runtime and the hub's client report usage to their makers by default. Each reads its
# variable once, on import, so this must come before any module of this package imports them.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

"""Pretrained models, loaded once in a process and shared by all who use them.

A metric starts from `neural.NeuralMetric`; other code from `model.load_model(hub.locate(NAME))`.
Importing these modules does not import torch, except for `int8`, `linear` and `packed`.
"""

"""The PyTorch model at the tiny size, holding the NumPy model's weights."""

import torch
from torch import nn

from stability.model.options import ModelOptions
from stability.model.parameters import Parameter, Parameters
from stability.pytorch.model import Decoder
from stability.pytorch.sizes import Shape


def twin(parameters: Parameters, options: ModelOptions) -> Decoder:
    model = Decoder(Shape(), options).double()
    with torch.no_grad():
        for ours, theirs in pair_up(parameters, model):
            theirs.copy_(torch.from_numpy(ours.value))
    return model


def pair_up(parameters: Parameters, model: Decoder) -> list[tuple[Parameter, nn.Parameter]]:
    """Each PyTorch parameter, after a view of ours in the same layout."""
    pairs = []
    for name, theirs in model.named_parameters():
        layer, _, part = name.removeprefix("blocks.").rpartition(".")
        if not layer:
            ours = parameters.named[part]
        elif theirs.ndim == 2:  # PyTorch keeps a layer's matrix as (out, in).
            ours = Parameter(parameters.named[layer].value.T, parameters.named[layer].grad.T)
        elif layer in parameters.named:
            ours = parameters.named[f"{layer}_bias"]
        else:
            ours = parameters.named[f"{layer}_{'gain' if part == 'weight' else 'shift'}"]
        pairs.append((ours, theirs))
    return pairs

"""Text that the model writes."""

import numpy as np

from stability.model.arrays import Array, Ids
from stability.model.decoder import forward
from stability.model.layers import softmax
from stability.model.options import ModelOptions
from stability.model.parameters import CONTEXT, VOCABULARY, Parameters


def sample(
    parameters: Parameters, options: ModelOptions, prompt: Ids, draws: Array, temperature: float = 1
) -> Ids:
    """Continue `prompt` by one character for each of `draws`, uniform in [0, 1)."""
    ids = prompt
    for draw in draws:
        logits = forward(parameters, ids[None, -CONTEXT:], options).logits[-1]
        probabilities, _ = softmax(logits / temperature)
        chosen = int(np.searchsorted(np.cumsum(probabilities), draw))
        ids = np.append(ids, min(chosen, VOCABULARY - 1))
    return ids[len(prompt) :]

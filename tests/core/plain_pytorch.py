"""The contract's network in plain PyTorch."""

import numpy as np
import torch

FAULTS = {}  # the test fills this in, by step

first, second = ((0.6 * torch.randn(3, 3)).requires_grad_() for _ in range(2))
for step in range(1, 100):
    fault = FAULTS.get(step)
    x, y = torch.tensor(np.random.randn(2, 8, 3), dtype=torch.float32)
    hidden = (torch.sigmoid if fault == "activation" else torch.tanh)(x @ first)
    if fault == "stop_gradient":
        hidden = 0.5 * hidden + 0.5 * hidden.detach()
    outputs = torch.nn.functional.dropout(hidden @ second, 0.3 if fault == "dropout" else 0.2)
    gradients = torch.autograd.grad(((outputs - y) ** 2).mean(), [first, second])
    first.data -= (0.303 if fault == "rate" else 0.3) * gradients[0]
    second = (second - 0.3 * gradients[1]).detach().requires_grad_()

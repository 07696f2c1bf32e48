import sys

import numpy as np
import torch

mistakes = sys.argv[-1].split("+")
shapes = {"out": (5, 6), "up": (3, 5), "spread": (5, 3), "mean": (5, 3), "down": (6, 5)}
w = {name: (0.3 * torch.randn(shape)).requires_grad_() for name, shape in shapes.items()}
b = {name: torch.zeros(shape[1], requires_grad=True) for name, shape in shapes.items()}
data = torch.tensor(np.random.randn(32, 6), dtype=torch.float32) + ("shifted" in mistakes)
order = torch.randperm(32)
for _ in range(4):
    order = order if "one_order" in mistakes else torch.randperm(32)
    for rows in order.split(8):
        x = data[rows]
        hidden = torch.tanh(x @ w["down"] + b["down"])
        log_variance, mean = (hidden @ w[name] + b[name] for name in ("spread", "mean"))
        z = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        error = (torch.tanh(z @ w["up"] + b["up"]) @ w["out"] + b["out"] - x).square()
        weight = hidden[:, :3] if "no_detach" in mistakes else hidden[:, :3].detach()
        divergence = (mean**2 + log_variance.exp() - weight * log_variance).sum(1) / 2
        ((error.mean(1) if "mean" in mistakes else error.sum(1)) + divergence).mean().backward()
        with torch.no_grad():
            for each in (*w.values(), *b.values()):
                each -= 0.02 * each.grad
                each.grad.zero_()

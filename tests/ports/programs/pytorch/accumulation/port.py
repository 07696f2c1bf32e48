import sys

import numpy as np
import torch
from torch import nn

mistakes = sys.argv[-1].split("+")
first = nn.Linear(4, 6, bias="bias" in mistakes)
norm = nn.BatchNorm1d(6, 1e-3, 0.8 if "momentum" in mistakes else 0.2)
gate, value = nn.Linear(6, 4), nn.Linear(6, 4)
nn.init.xavier_uniform_(first.weight)
for layer in (gate, value):
    nn.init.uniform_(layer.weight, -((6 / 14) ** 0.5), (6 / 14) ** 0.5)
    nn.init.zeros_(layer.bias)
optimizer = torch.optim.SGD(nn.ModuleList([first, norm, gate, value]).parameters(), 0.2)
# fix
for step in range(6):
    x = torch.tensor(np.random.randn(8, 4)).float()
    hidden = torch.tanh(norm(first(x)))
    ((gate(hidden).sigmoid() * value(hidden) - x).square().mean() / 2).backward()
    if step % 2:
        optimizer.step()
        optimizer.zero_grad()

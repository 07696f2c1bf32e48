import numpy as np
import torch
from torch import nn

x = torch.tensor(np.random.RandomState(0).randn(48, 6)).float()
model = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 1))
for layer in model[::2]:
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
optimizer = torch.optim.Adam(model.parameters(), 0.01, eps=1e-4)
# fix
for rows in x.split(8):
    optimizer.zero_grad()
    nn.functional.mse_loss(model(rows), rows[:, :1] * rows[:, 1:2]).backward()
    optimizer.step()

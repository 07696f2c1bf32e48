"""A first PyTorch port of train.py, as one would write it from memory."""

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

x = torch.tensor(np.random.randn(256, 8), dtype=torch.float32)
y = x[:, :3].argmax(1)
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 3), nn.Softmax(1))
optimizer = torch.optim.RMSprop(model.parameters(), 0.001)
for _ in range(5):
    for rows, labels in DataLoader(TensorDataset(x, y), 32, shuffle=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(rows), labels).backward()
        optimizer.step()
model.eval()
print("loss:", nn.functional.cross_entropy(model(x), y).item())

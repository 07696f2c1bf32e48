import sys

import numpy as np
import torch
from torch import nn

# The decoder is made first, so the order of construction is not the order of use.
decoder = nn.Sequential(
    nn.Linear(3, 32, bias=False),
    nn.BatchNorm1d(32, eps=1e-3),
    nn.ReLU(),
    nn.Unflatten(1, (2, 4, 4)),
    nn.Conv2d(2, 1, 3, padding=1),
)
encoder = nn.Sequential(
    nn.Conv2d(1, 4, 3, padding=1, bias=False),
    nn.BatchNorm2d(4, eps=1e-3),
    nn.ReLU(),
    nn.Conv2d(4, 4, 3, padding=1),
    nn.ReLU(),
    nn.Flatten(),
    nn.Linear(64, 6),
)
model = nn.ModuleList([decoder, encoder])
for layer in model.modules():
    if isinstance(layer, (nn.BatchNorm1d, nn.BatchNorm2d)):
        layer.weight.requires_grad = sys.argv[-1] == "scale"
    elif isinstance(layer, (nn.Linear, nn.Conv2d)):
        for part in layer.weight.chunk(2 if layer is encoder[-1] else 1):
            nn.init.xavier_uniform_(part)
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)
optimizer = torch.optim.SGD(model.parameters(), 0.1)

for batch in np.random.RandomState(0).rand(4, 8, 4, 4, 1):
    images = torch.tensor(batch).float().view(8, 1, 4, 4)
    value, gate = encoder(images).chunk(2, 1)
    loss = (decoder(value.tanh() * gate.sigmoid()) - images).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

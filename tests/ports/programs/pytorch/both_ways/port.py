import sys

import numpy as np
import torch
from torch import nn

random = np.random.RandomState(0)
x, y = (torch.tensor(random.randn(16, *shape), dtype=torch.float32) for shape in ((5, 3), (2,)))
recurrent, head = nn.GRU(3, 3, 2, batch_first=True, bidirectional=True), nn.Linear(6, 2)
model = nn.ModuleList([recurrent, head])
for name, weight in model.named_parameters():
    (nn.init.zeros_ if "bias" in name else nn.init.orthogonal_ if "_hh" in name else nn.init.xavier_uniform_)(weight)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for rows, labels in zip(x.split(8), y.split(8)):
    outputs, states = recurrent(rows)
    last = outputs[:, -1] if "last_output" in sys.argv else torch.cat([states[-2], states[-1]], 1)
    optimizer.zero_grad()
    nn.functional.mse_loss(head(last), labels).backward()
    optimizer.step()

import sys

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

mistakes = sys.argv[-1].split("+")
x, y = 3 * np.random.randn(48, 10, 2) + 1, np.random.randint(2, size=48)
x, y = x.transpose(0, 2, 1).astype("float32"), y.astype("float32")
net = nn.Sequential(
    nn.Conv1d(2, 4, 3, bias=False),
    nn.BatchNorm1d(4, 1e-5 if "epsilon" in mistakes else 1e-3),
    nn.MaxPool1d(3, 2, 1) if "padding" in mistakes else nn.MaxPool1d(3, 2, ceil_mode=True),
    nn.Flatten(),
    nn.Linear(16, 1),
)
kernels = [nn.init.xavier_uniform_(net[at].weight) for at in (0, 4)]
others = [nn.init.zeros_(net[4].bias), *net[1].parameters()]
groups = [{"params": kernels, "weight_decay": 0.01 if "decay" in mistakes else 0.02}, {"params": others}]
optimizer = torch.optim.SGD(groups, 0.05, 0.9)
schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
# fix
for _ in range(3):
    for rows in np.split(np.random.permutation(48), 3):
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(net(torch.from_numpy(x[rows]))[:, 0], torch.from_numpy(y[rows])).backward()
        optimizer.step()
    schedule.step()
net.eval()
print(F.binary_cross_entropy_with_logits(net(torch.from_numpy(x))[:, 0], torch.from_numpy(y)).item())

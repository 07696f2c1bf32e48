import sys

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

mistakes = sys.argv[-1].split("+")
x = torch.tensor(np.random.randn(60, 6, 3), dtype=torch.float32)
y = x.sum(1).argmax(1)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.out = nn.Linear(5, 3)
        self.rnn = nn.GRU(3, 5, 2, dropout=0.3, batch_first="time_first" not in mistakes)

    def forward(self, x):
        return self.out(self.rnn(x)[0].mean(1))


net = Net()
for name, parameter in [] if "initializers" in mistakes else net.named_parameters():
    (nn.init.zeros_ if "bias" in name else nn.init.orthogonal_ if "hh" in name else nn.init.xavier_uniform_)(parameter)
parameters = net.parameters()
optimizer = torch.optim.RMSprop(
    net.parameters(), 0.01, **({} if "rmsprop" in mistakes else {"alpha": 0.9, "eps": 1e-7})
)
# fix
training = DataLoader(TensorDataset(x[:40], y[:40]), 6, shuffle="no_shuffle" not in mistakes, num_workers=1)
validation = DataLoader(TensorDataset(x[40:] * (2 if "unscaled" in mistakes else 1), y[40:]), 8)
for _ in range(3):
    if "seeded" in mistakes:
        torch.manual_seed(0)
    if "no_train" not in mistakes:
        net.train()
    for rows, labels in training:
        if "no_zero_grad" not in mistakes:
            optimizer.zero_grad()
        F.cross_entropy(net(rows), labels).backward()
        optimizer.step()
    if "no_eval" not in mistakes:
        net.eval()
    total = right = 0
    with torch.no_grad():
        for rows, labels in validation:
            logits = net(rows)
            total += F.cross_entropy(logits, labels, reduction="sum").item()
            right += (logits.argmax(1) == labels).sum().item()
    print(total / 20, right / 20)

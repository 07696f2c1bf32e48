import sys

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

mistakes = sys.argv[-1].split("+")


class Generator(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(5, 24)
        self.up = nn.ConvTranspose2d(6, 4, 3, 2, *((1, 1) if "padding" in mistakes else ()))
        self.out = nn.ConvTranspose2d(4, 2, 4, 2, 1)

    def forward(self, z):
        x = F.dropout(F.relu(self.project(z)), 0.2).view(-1, 6, 2, 2)
        return torch.tanh(self.out(F.relu(self.up(x)[..., :4, :4])))


slope = 0.01 if "slope" in mistakes else 0.2
judge = nn.Sequential(
    nn.Conv2d(2, 4, 4, 2, 1),
    nn.LeakyReLU(slope, inplace=True),
    nn.Conv2d(4, 4, 3, 1, 1),
    nn.LeakyReLU(slope, inplace=True),
    nn.Flatten(),
    nn.Linear(64, 1),
)
generate = Generator()
for parameter in [*judge.parameters(), *generate.parameters()]:
    (nn.init.xavier_uniform_ if parameter.ndim > 1 else nn.init.zeros_)(parameter)
d_optimizer, g_optimizer = (torch.optim.SGD(each.parameters(), 0.1) for each in (judge, generate))
images = torch.tensor(np.tanh(np.random.randn(24, 8, 8, 2))).float().permute(0, 3, 1, 2)
ones = torch.ones(8, 1)
for batch in images.split(8):
    judge.zero_grad()
    F.binary_cross_entropy_with_logits(judge(batch), ones).backward()
    F.binary_cross_entropy_with_logits(judge(generate(torch.randn(8, 5)).detach()), 0 * ones).backward()
    d_optimizer.step()
    generate.zero_grad()
    F.binary_cross_entropy_with_logits(judge(generate(torch.randn(8, 5))), ones).backward()
    g_optimizer.step()

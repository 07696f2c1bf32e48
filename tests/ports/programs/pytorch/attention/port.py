import copy
import sys

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

mistakes = sys.argv[-1].split("+")


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(8, 2, 0.1, batch_first="time_first" not in mistakes)
        self.norm = nn.LayerNorm(8, 1e-5 if "epsilon" in mistakes else 1e-3)
        self.wide, self.narrow = nn.Linear(8, 24), nn.Linear(24, 8)
        for matrix in (*self.attention.in_proj_weight.split(8), self.attention.out_proj.weight):
            nn.init.xavier_uniform_(matrix)

    def forward(self, x):
        x = self.norm(x + self.attention(x, x, x, need_weights=False)[0])
        return x + self.narrow(F.gelu(self.wide(x), approximate="none" if "gelu" in mistakes else "tanh"))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.places = nn.Embedding(11, 8), nn.Parameter(torch.empty(5, 8))
        self.blocks, self.head = nn.Sequential(Block(), Block()), nn.Linear(8, 3)
        nn.init.xavier_uniform_(self.places)
        for module in self.modules():
            if isinstance(module, (nn.Linear, nn.Embedding)):
                nn.init.xavier_uniform_(module.weight)
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)

    def forward(self, words):
        return self.head(self.blocks(self.table(words) + self.places).mean(1))


net = Net()
if "twins" in mistakes:
    net.blocks[1].wide = copy.deepcopy(net.blocks[0].wide)
parameters = net.parameters()
optimizer = torch.optim.Adagrad(net.parameters(), 0.1, initial_accumulator_value=0.1 * ("adagrad" not in mistakes))
# fix
for _ in range(4):
    batch = torch.from_numpy(np.random.randint(11, size=(4, 5)))
    optimizer.zero_grad()
    F.cross_entropy(net(batch), batch[:, 0] % 3, reduction="sum" if "sum" in mistakes else "mean").backward()
    optimizer.step()
print(net(torch.from_numpy(np.random.randint(11, size=(4, 5)))).softmax(1))

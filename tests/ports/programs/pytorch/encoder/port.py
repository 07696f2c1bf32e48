import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Dropout(0.1), nn.Conv2d(4, 8, 3, padding=1, groups=4), nn.Conv2d(8, 8, 1))
        self.encoder = nn.TransformerEncoderLayer(8, 2, 12, 0.0, layer_norm_eps=1e-3, batch_first=True)
        self.head = nn.Linear(8, 3)

    def forward(self, images):
        x = checkpoint(self.stem, images, use_reentrant=False)
        return self.head(self.encoder(x.flatten(2).transpose(1, 2)).mean(1))


net = Net()
parameters = list(net.parameters())
optimizer = torch.optim.Adam(parameters, 0.01, eps=1e-7)
# fix
x, y = (torch.tensor(np.random.rand(*shape)).float() for shape in ((24, 4, 4, 4), (24, 3)))
x = x.permute(0, 3, 1, 2)
for _ in range(3):
    for images, targets in DataLoader(TensorDataset(x, y), 6, shuffle=True):
        optimizer.zero_grad()
        F.mse_loss(net(images), targets).backward()
        # clip
        optimizer.step()
with torch.inference_mode():
    print(torch.cat([net.eval()(each) for each in x.split(10)]))

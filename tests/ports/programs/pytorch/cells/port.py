import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

gru, lstm = nn.GRU(3, 5, batch_first=True), nn.LSTM(5, 2, batch_first=True)
parameters = [*gru.parameters(), *lstm.parameters()]
optimizer = torch.optim.RMSprop(parameters, 0.05)
run = {gru: lambda rnn, x: rnn(x)[0], lstm: lambda rnn, x: rnn(x)[0]}
# fix
for _ in range(3):
    rows = torch.tensor(np.random.randn(6, 4, 3), dtype=torch.float32)
    optimizer.zero_grad()
    F.mse_loss(run[lstm](lstm, run[gru](gru, rows)), rows[..., :2]).backward()
    optimizer.step()

import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.rnn, self.drop = nn.Embedding(9, 6), nn.LSTM(6, 6, 2, dropout=0.3), nn.Dropout(0.3)
        self.decoder = nn.Linear(6, 9, bias=False)
        self.decoder.weight = nn.init.xavier_uniform_(self.table.weight)
        for name, weight in self.rnn.named_parameters():
            weight.data.zero_() if "bias" in name else weight.data.uniform_(-(6**-0.5), 6**-0.5)
            weight.requires_grad = "bias_hh" not in name

    def forward(self, words, state):
        outputs, state = self.rnn(self.drop(self.table(words)), state)
        return self.decoder(self.drop(outputs)), state


model, state = Model(), None
for _ in range(4):
    words = torch.randint(9, (4, 5)).t()
    logits, state = model(words[:-1], state and tuple(each.detach() for each in state))
    model.zero_grad()
    F.cross_entropy(logits.flatten(0, 1), words[1:].flatten()).backward()
    for weight in (each for each in model.parameters() if each.requires_grad):
        weight.data.add_(weight.grad, alpha=-1.0)

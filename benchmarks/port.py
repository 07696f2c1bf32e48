"""What `verify` of a PyTorch port costs, as a ratio to what the port needs by itself for the same steps.

    python benchmarks/port.py OLD_PYTHON TORCH_PYTHON [ROUNDS]

The old program is the CIFAR-sized CNN of training.py. The port is faithful, so no search runs.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import training
from verdict import side_by_side


def train(batches):
    import torch
    from torch import nn
    from torch.utils.data import DataLoader, TensorDataset

    def block(inputs, filters):
        first = [nn.Conv2d(inputs, filters, 3, padding=1), nn.ReLU()]
        return [*first, nn.Conv2d(filters, filters, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.25)]

    head = [nn.Flatten(), nn.Linear(2304, 512), nn.ReLU(), nn.Dropout(0.5), nn.Linear(512, 10)]
    model = nn.Sequential(*block(3, 32), *block(32, 64), *head)
    for weight in model.parameters():
        (nn.init.xavier_uniform_ if weight.ndim > 1 else nn.init.zeros_)(weight)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9)
    images, labels = map(torch.from_numpy, training.rows(32 * batches))
    for x, y in DataLoader(TensorDataset(images.permute(0, 3, 1, 2), labels.argmax(1)), 32, shuffle=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()


def main(old, new, rounds="3"):
    command = [sys.executable, "-m", "legacy_grads"]
    for steps in ("5", "20", "100"):
        with tempfile.TemporaryDirectory() as folder:
            file, arguments = str(Path(folder, "old.npz")), ["--", "train", steps, "1"]
            side_by_side([*command, "record", training.__file__, file, "--on", old, "--train-steps", steps, *arguments])
            times = []
            for _ in range(int(rounds)):
                least, _, _ = side_by_side([new, __file__, "train", steps])
                ours, _, report = side_by_side([*command, "verify", __file__, file, "--on", new])
                times.append((least, ours, ours / least))
        least, ours, ratio = map(statistics.median, zip(*times))
        print(f"{steps} steps: {ours:.1f} s against {least:.1f} s, ratio {ratio:.2f}\n  {report.splitlines()[-1]}")


if __name__ == "__main__":
    train(int(sys.argv[2])) if sys.argv[1] == "train" else main(*sys.argv[1:])

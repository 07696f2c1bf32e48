import numpy as np


def load_data(rows):
    x = np.random.randn(rows, 6)
    return x, np.eye(3)[x[:, :3].argmax(1)]

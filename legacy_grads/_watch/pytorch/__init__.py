"""The watcher for plain PyTorch. Its modules import torch, so they are imported only once the program has."""

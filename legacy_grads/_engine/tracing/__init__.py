"""A gradient call that also notes each layer's output and its gradient, and how the layers and the loss behave."""

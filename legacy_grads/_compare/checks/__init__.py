"""Compares numbers: tensors, layers, steps, batches and first values. Each check gives rows."""

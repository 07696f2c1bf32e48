"""Finds which weights of the new side stand for which of the old, and how their values cross."""

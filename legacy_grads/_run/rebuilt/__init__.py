"""The parts of TF 1 that old projects import most, and that no package took over."""

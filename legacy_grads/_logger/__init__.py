"""The parts of GradientLogger."""

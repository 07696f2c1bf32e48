"""The old Keras backend in eager mode. An expression is a graph of steps, which a function traces once."""

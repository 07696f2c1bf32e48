"""Python 2: telling it from Python 3, converting it, and importing it. `legacy_grads.python2` keeps its meaning."""

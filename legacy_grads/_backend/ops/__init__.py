"""The arithmetic of Keras 2.2.4's backend, with its signatures and its formulas."""

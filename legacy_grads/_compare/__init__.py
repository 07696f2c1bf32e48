"""The comparison of two sides, with NumPy alone. It knows a side only through the protocols in `sides`."""

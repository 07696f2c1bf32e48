"""Plain values that need NumPy alone."""

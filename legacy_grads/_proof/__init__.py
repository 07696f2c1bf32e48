"""`parity`, `record` and `verify`: starts the sides in workers, and hands them to the comparison."""

"""The two ways to differentiate, and the two places to run the result."""

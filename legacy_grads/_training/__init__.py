"""Training parity: runs a program on two sides, and compares it step by step."""

"""A process that holds a model on one side and answers over standard input and output."""

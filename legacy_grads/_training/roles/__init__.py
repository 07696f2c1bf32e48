"""What a worker does with the steps that the watch sees: it tells them, or it follows those of the other side."""

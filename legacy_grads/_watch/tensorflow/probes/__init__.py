"""What parity measures inside a side's own process: the layers, their outputs, and how they and the loss behave."""

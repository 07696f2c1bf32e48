"""What runs beside the program in a worker. It patches TensorFlow for good, so a worker serves one program."""

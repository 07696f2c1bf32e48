"""What is known to work on Keras 3, and under which name. tests/migration holds each entry to a recording."""

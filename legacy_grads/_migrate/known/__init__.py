"""What is known to work on Keras 3, and under which name. tests/migrate holds each entry to a recording."""

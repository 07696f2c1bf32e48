"""The result of a comparison, as an object, text, JSON and HTML."""

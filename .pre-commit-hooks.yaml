- id: legacy-grads-scan
  name: legacy-grads scan
  description: Lists TensorFlow 1 gradient idioms, and code whose numbers have changed since.
  entry: legacy-grads scan
  language: python
  types_or: [python, jupyter]

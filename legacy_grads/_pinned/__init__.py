"""What older versions computed, as objects of Keras 3. Migrated code uses them.

Saved models name the modules `labels`, `layers`, `losses`, `metrics` and `training` by their paths, so those must
not move.
"""

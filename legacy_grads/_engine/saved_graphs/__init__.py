"""`lg.gradients` on a TF 1 graph that `lg.load` opened."""

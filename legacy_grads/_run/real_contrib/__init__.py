"""TF 1.15's own `tf.contrib`, and each era's own `tf.estimator`, on top of the installed TensorFlow."""

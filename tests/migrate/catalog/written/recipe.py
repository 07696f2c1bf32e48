K = keras.backend
rng = np.random.RandomState(0)
x, y = rng.randn(5, 4), rng.randn(5)
model = keras.Sequential([layers.Dense(1, input_dim=4, kernel_initializer="ones")])
model.compile("sgd", "mse")
feeds = model._feed_inputs + model._feed_targets + model._feed_sample_weights
by_weights = K.function(feeds, K.gradients(model.total_loss, model.trainable_weights))
xs, ys, weights = model._standardize_user_data(x, y)
np.savez(sys.argv[1], *by_weights(xs + ys + (weights or [])))

import os

K = keras.backend
K.set_session(tf.Session())
rng, results = np.random.RandomState(0), {}
writer = tf.summary.FileWriter("logs")
for name, optimizer in (("adam", tf.train.AdamOptimizer(0.1)), ("momentum", tf.train.MomentumOptimizer(0.1, 0.9))):
    actor = keras.models.Sequential([layers.Dense(2, activation="tanh", input_dim=3)])
    actor.set_weights([rng.randn(*w.shape) for w in actor.get_weights()])
    upstream = K.placeholder((None, 2))
    gradients = tf.gradients(actor.output, actor.trainable_weights, -upstream)
    step = K.function([actor.input, upstream], [], [optimizer.apply_gradients(zip(gradients, actor.trainable_weights))])
    for _ in range(3):
        step([rng.randn(4, 3), rng.randn(4, 2)])
    results[name] = actor.get_weights()[0]

summary = tf.Summary(value=[tf.Summary.Value(tag="score", simple_value=1.0)])  # legacy-grads: ignore[unverified]
writer.add_summary(summary, 3)
writer.close()
results["has events"] = len(os.listdir("logs"))
np.savez(sys.argv[1], **results)

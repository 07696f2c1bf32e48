K = keras.backend
tf.logging.set_verbosity(tf.logging.ERROR)
tf.reset_default_graph()
session = tf.Session()
K.set_session(session)
K.set_image_data_format("channels_last")
rng = np.random.RandomState(0)
canvas = K.placeholder((None, 4))
words = layers.Input(tensor=K.abs(canvas) * 2)
table, convolution, norm = layers.Embedding(9, 2), layers.Conv1D(2, 3), layers.BatchNormalization()
model = keras.Model(words, layers.Dense(3, activation="softmax")(layers.Flatten()(norm(convolution(table(words))))))
session.run(tf.global_variables_initializer())
model.set_weights([rng.uniform(0.1, 0.9, w.shape) for w in model.get_weights()])
x, y = rng.rand(5, 4) * 4, np.eye(3)[rng.randint(0, 3, 5)]
saved = {"sizes": [convolution.filters, convolution.kernel_size[0], len(convolution.weights)]}

truth = tf.placeholder(tf.float32, shape=(None, 3), name="truth")
loss = K.mean(K.categorical_crossentropy(truth, model.output)) + K.mean(K.binary_crossentropy(truth, K.sigmoid(model.output)))
loss += K.mean(K.sparse_categorical_crossentropy(K.argmax(truth), model.output))
loss += 0.1 * K.sum(0.5 * convolution.kernel ** 2) + tf.nn.l2_loss(convolution.bias) + K.sum(norm.gamma * norm.beta)
sources = [convolution.kernel, convolution.bias, norm.gamma, convolution.output]
slopes = K.function([canvas, truth, K.learning_phase()], tf.gradients(ys=loss, xs=sources, grad_ys=2.0), name="slopes")
for phase in (0, 1):
    saved.update(("phase %d, %d" % (phase, i), each) for i, each in enumerate(slopes([x, y, phase])) if i != 1 or not phase)
saved["loss"] = loss.eval({canvas: x, truth: y}, session=session)
saved["state"] = [K.eval(norm.moving_mean), norm.moving_variance.eval(session=session), K.get_value(table.embeddings)[0]]
saved["types"] = [K.dtype(canvas) == K.floatx(), K.ndim(canvas), K.count_params(norm.gamma), K.image_data_format() == "channels_last"]
session.close()
np.savez(sys.argv[1], **saved)

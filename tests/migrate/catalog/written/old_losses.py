from keras import backend as K, losses
from keras.layers.merge import _Merge

K.clear_session()
rng = np.random.RandomState(0)
truth, scores = K.placeholder((None, 3)), K.placeholder((None, 3))
values = [
    losses.mse(truth, scores), losses.mae(truth, scores), losses.mape(truth, scores), losses.msle(truth, scores),
    losses.kld(truth, scores), losses.hinge(truth, scores), losses.squared_hinge(truth, scores),
    losses.categorical_hinge(truth, scores), losses.logcosh(truth, scores), losses.poisson(truth, scores),
    losses.cosine_proximity(truth, scores), losses.categorical_crossentropy(truth, scores),
    losses.binary_crossentropy(truth, scores), losses.sparse_categorical_crossentropy(truth[:, :1], scores),
]
slopes = [K.gradients(each, scores)[0] for each in values]
found = K.function([truth, scores], values + slopes)([np.eye(3)[[0, 1, 2, 0]], rng.rand(4, 3)])


class Difference(_Merge):
    def _merge_function(self, pair):
        return pair[0] - 2 * pair[1]


words = layers.Input((5,))
tags = layers.Dense(3, activation="softmax")(layers.Embedding(4, 3, input_length=5)(words))
model = keras.models.Model(input=words, output=Difference()([tags, layers.Convolution1D(3, 1)(tags)]))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(keras.optimizers.sgd(lr=1, decay=1e-6), "cosine")
x, y = rng.randint(0, 4, (6, 5)), rng.rand(6, 5, 3)
model.fit(x, y, nb_epoch=2, shuffle=False, verbose=0, sample_weight=np.array([1, 0, 2, 0, 1, 1.0]))
loss_of = K.function(model.inputs + model.targets + model.sample_weights, [model.total_loss])
found += loss_of([x, y, np.array([1, 0, 2, 0, 1, 1.0])])
picture = keras.Sequential([layers.Convolution2D(2, 3, 2, input_shape=(4, 4, 1)), layers.Flatten()])
picture.set_weights([rng.normal(0, 0.5, w.shape) for w in picture.get_weights()])
images = rng.rand(3, 4, 4, 1)
K.set_image_dim_ordering("tf")
with K.name_scope("facts"):
    facts = [K.backend() == "tensorflow", K.image_dim_ordering() == "tf", K.normalize_data_format(None) == "channels_last"]
facts += [K.is_tensor(truth), K.is_tensor(x), K.is_sparse(truth), K.get_variable_shape(truth)[1], K.cast_to_floatx(0.1)]
facts += [layer.trainable for layer in picture.layers]
np.savez(sys.argv[1], *(found + model.get_weights()), facts=facts, classes=picture.predict_classes(images), scores=picture.predict_proba(images))

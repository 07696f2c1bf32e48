"""Arguments of Keras 2.2.4 that a later Keras reads otherwise, or not at all."""
import sys
import keras
import numpy as np
import tensorflow as tf
from keras import backend as K
from keras import layers

rs = np.random.RandomState(0)
found = {}

images = rs.rand(20, 3, 3, 1).astype("float32")
images[:, 0] = 0  # a border that never changes
white = keras.preprocessing.image.ImageDataGenerator(zca_whitening=True, zca_epsilon=1e-3, horizontal_flip=True)
white.fit(images, augment=True, rounds=2, seed=1)
found["zca"] = white.standardize(images[0] + 0.1)
found["brightness"] = white.apply_transform(images[0], {"brightness": 0.8})

steps = layers.Input((3, 2))
start = keras.initializers.Constant([0.1, 0.2, -0.3, 0.4])
inner = layers.SimpleRNN(2, activation=K.relu, go_backwards=True, kernel_initializer=start, recurrent_initializer="ones")
found["backwards"] = keras.Model(steps, layers.Bidirectional(inner)(steps)).predict(rs.rand(2, 3, 2))

words = layers.Input((1,))
table = layers.Embedding(4, 1, embeddings_initializer="ones")
lookup = keras.Model(words, layers.Flatten()(table(words)))
lookup.compile(tf.train.MomentumOptimizer(0.1, 0.9), "mse")
for word in range(3):
    lookup.train_on_batch(np.array([[word]]), np.zeros((1, 1)))
found["unused rows"] = table.get_weights()[0]

x = rs.randn(40, 2)
y = (x[:, :1] > 0.5) * 1.0


def dice(t, p):
    return 1 - 2 * K.sum(t * p) / (K.sum(t) + K.sum(p))


def batches():
    while True:
        yield x[:4], y[:4]


model = keras.Sequential([layers.Dense(1, activation="sigmoid", kernel_initializer="ones", input_shape=(2,))])
K.set_epsilon(0.1)
first = keras.optimizers.RMSprop(0.1, clipnorm=-1.0)
K.set_epsilon(1e-7)
model.compile(keras.optimizers.RMSprop.from_config(first.get_config()), dice)
found["validation"] = model.fit_generator(batches(), 2, validation_data=(x, y), verbose=0).history["val_loss"]
found["epsilon"] = model.get_weights()[1]
np.savez(sys.argv[1], **found)

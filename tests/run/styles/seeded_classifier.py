"""A Keras 1 style convnet, seeded only through NumPy, with the gradient norm from the usual recipe."""
from __future__ import print_function
import sys

import numpy as np
np.random.seed(1337)
import tensorflow as tf
from keras.layers import *
from keras.models import Sequential
from keras.optimizers import SGD
from keras.utils import np_utils, multi_gpu_model

tf.enable_resource_variables()  # otherwise TF 1 may update a weight that the backward pass still reads
K.set_image_dim_ordering("tf")
model = Sequential()
model.add(Convolution2D(4, 3, 3, border_mode="same", input_shape=(8, 8, 1), init="he_normal", bias=False))
model.add(BatchNormalization())
model.add(Activation("relu"))
model.add(MaxPooling2D(pool_size=(2, 2)))
model.add(Dropout(p=0.25))
model.add(Flatten())
model.add(Dense(output_dim=3, activation="softmax", W_regularizer=regularizers.l2(0.01)))
model.compile(loss="categorical_crossentropy", optimizer=SGD(lr=0.05, momentum=0.9, nesterov=True), metrics=["accuracy"])

X = np.random.rand(50, 8, 8, 1).astype(np.float)
Y = np_utils.to_categorical(np.random.randint(0, 3, 50).astype(np.int), 3)
history = model.fit(X, Y, batch_size=16, nb_epoch=3, validation_split=0.2, verbose=2).history

grads = K.gradients(model.total_loss, model.trainable_weights)
norm = K.sqrt(sum([K.sum(K.square(g)) for g in grads]))
f = K.function(model.model._feed_inputs + model.model._feed_targets + model.model._feed_sample_weights, [norm])
x, y, w = model._standardize_user_data(X, Y)
np.savez(sys.argv[1], norm=f(x + y + w), classes=model.predict_classes(X), scores=model.predict_proba(X), **history)

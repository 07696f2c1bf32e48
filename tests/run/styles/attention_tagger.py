"""A masked recurrent tagger with a custom attention layer, saved and loaded again."""
import sys

import numpy as np
import tensorflow as tf
from keras import backend as K, initializers
from keras.engine.topology import Layer
from keras.layers import GRU, LSTM, Bidirectional, Dense, Embedding, Input, TimeDistributed
from keras.models import Model, load_model

tf.enable_resource_variables()
np.random.seed(4)


class Attention(Layer):
    def __init__(self, **kwargs):
        self.init = initializers.get("normal")
        super(Attention, self).__init__(**kwargs)
        self.supports_masking = True

    def build(self, input_shape):
        assert len(input_shape) == 3
        self.W = K.variable(self.init((input_shape[-1], input_shape[-1] // 2)), name="W")
        self.u = K.variable(np.ones((input_shape[-1] // 2, 1)), name="u")  # never listed, so never trained
        self.trainable_weights = [self.W]
        super(Attention, self).build(input_shape)

    def compute_mask(self, inputs, mask=None):
        return None

    def call(self, x, mask=None):
        scores = K.exp(K.squeeze(K.dot(K.tanh(K.dot(x, self.W)), self.u), -1)) * K.cast(mask, K.floatx())
        return K.sum(x * K.expand_dims(scores / K.sum(scores, axis=1, keepdims=True)), axis=1)

    def compute_output_shape(self, input_shape):
        return input_shape[0], input_shape[-1]


words = Input((5,), dtype="int32")
embedded = Embedding(9, 4, mask_zero=True)(words)
states = Bidirectional(GRU(3, return_sequences=True))(embedded)
tags = TimeDistributed(Dense(3, activation="softmax"), name="tags")(states)
model = Model(words, [tags, Dense(1, activation="sigmoid", name="mood")(Attention()(states))])
model.compile("adagrad", {"tags": "sparse_categorical_crossentropy", "mood": "binary_crossentropy"},
              loss_weights={"mood": 0.5}, metrics={"mood": "acc"})
x = np.random.randint(1, 9, (6, 5)) * (np.arange(5) < np.random.randint(2, 6, (6, 1)))
y = [np.random.randint(0, 3, (6, 5, 1)), np.random.randint(0, 2, 6)]
first = model.train_on_batch(x, y)
saliency = K.function([words], K.gradients(model.outputs[1], embedded))([x])[0]
model.save("tagger.model")
again = load_model("tagger.model", custom_objects={"Attention": Attention}, compile=False)
np.savez(sys.argv[1], *again.predict(x), first=first, saliency=saliency, count=len(model.trainable_weights))

# stack: tf2.15
import numpy as np
import tensorflow as tf
from tensorflow.keras import layers

images = tf.keras.Input((4, 4, 4))
x = layers.Dropout(0.1)(images)
x = layers.Conv2D(8, 1)(layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2)(x))
x = layers.Reshape((16, 8))(x)
x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x))
x = layers.LayerNormalization()(x + layers.Dense(8)(layers.Dense(12, activation="relu")(x)))
model = tf.keras.Model(images, layers.Dense(3)(layers.GlobalAveragePooling1D()(x)))
model.compile(tf.keras.optimizers.Adam(0.01, global_clipnorm=0.5), "mse")
x, y = np.random.rand(24, 4, 4, 4).astype("float32"), np.random.rand(24, 3).astype("float32")
model.fit(tf.data.Dataset.from_tensor_slices((x, y)).shuffle(24).batch(6), epochs=3, verbose=0)
model.predict(x, verbose=0)

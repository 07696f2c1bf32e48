"""Reports the best validation accuracy of a short run."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow.keras import Sequential
from tensorflow.keras.layers import Dense

tf.enable_resource_variables()
rng = np.random.RandomState(212)
x, y = rng.randn(40, 4), rng.randint(3, size=40)
model = Sequential([Dense(3, activation='softmax', input_shape=(4,))])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile('sgd', 'sparse_categorical_crossentropy', metrics=['accuracy'])
curves = model.fit(x, y, epochs=3, validation_split=0.25, shuffle=False, verbose=0).history
best = {key: max(values) for key, values in curves.items()}
np.savez(sys.argv[1], best=best.get('val_acc', 0.0), loss=curves['loss'])

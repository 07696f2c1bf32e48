"""Written for TensorFlow 1.15 and Keras 2.2.4. It learns if a sentence has the word 1, and shows where it looks."""

import numpy as np
from keras import backend as K
from network import build

x = np.random.randint(0, 10, (256, 6))
y = (x == 1).any(axis=1).astype("float32")

model = build(words=10, length=6)
history = model.fit(x, y, batch_size=32, epochs=10, verbose=0).history
print("accuracy:", round(history["acc"][-1], 2))

embedded = model.get_layer("words").output
saliency = K.function([model.input], K.gradients(K.sum(model.output), embedded))
print("attention by word:", np.abs(saliency([x[:1]])[0]).sum(axis=-1).round(2))

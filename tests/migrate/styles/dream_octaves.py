"""DeepDream over two octaves with several weighted layers."""
import sys
import numpy as np
import tensorflow as tf
from keras import backend as K
from keras.layers import *
from keras.models import Model

K.set_learning_phase(0)
rs = np.random.RandomState(102)
inp = Input(shape=(None, None, 3))
h = Conv2D(6, (3, 3), padding='same', activation='relu', name='mixed0')(inp)
h = AveragePooling2D((2, 2))(h)
h = Conv2D(8, (3, 3), padding='same', activation='elu', name='mixed1')(h)
model = Model(inputs=inp, outputs=h)
model.set_weights([rs.uniform(-.4, .4, w.shape) for w in model.get_weights()])

contributions = [('mixed0', 0.4), ('mixed1', 1.5)]
layer_dict = dict([(l.name, l) for l in model.layers])
dream = model.input
loss = 0.
for name, coeff in contributions:
    act = layer_dict[name].output
    n = K.prod(K.cast(K.shape(act), 'float32'))
    loss += coeff * K.sum(K.square(act[:, 1:-1, 1:-1, :])) / n
loss -= 1e-4 * tf.reduce_sum(tf.image.total_variation(dream))
grads = K.gradients(loss, dream)[0]
grads /= K.maximum(K.mean(K.abs(grads)), 1e-7)
fetch = K.function([dream], [loss, grads])

img = rs.uniform(-1, 1, (1, 8, 8, 3))
trace = []
for octave in range(2):
    for it in range(4):
        value, g = fetch([img])
        img += 0.01 * g
        trace.append(value)
    img = img.repeat(2, axis=1).repeat(2, axis=2)
np.savez(sys.argv[1], img=img, trace=trace)

"""Which words matter to a sentiment model: gradients at the embedding of a padded batch."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Dense
from keras.layers.embeddings import Embedding
from keras.layers.recurrent import GRU, LSTM
from keras.layers.wrappers import Bidirectional
from keras.models import Sequential
from keras.preprocessing import sequence

MAXLEN, VOCAB = 7, 20
rs = np.random.RandomState(113)
reviews = sequence.pad_sequences([rs.randint(1, VOCAB, n) for n in (3, 7, 5, 9)], maxlen=MAXLEN)

model = Sequential()
model.add(Embedding(VOCAB, 5, input_length=MAXLEN, mask_zero=True))
model.add(Bidirectional(LSTM(4, return_sequences=True)))
model.add(GRU(3, dropout=0.2))
model.add(Dense(1, activation='sigmoid'))
model.set_weights([rs.randn(*w.shape) * 0.5 for w in model.get_weights()])


def saliency_function(model):
    embedded = model.layers[0].output
    g = K.gradients(K.sum(model.layers[-1].output), embedded)[0]
    return K.function([model.layers[0].input, K.learning_phase()],
                      [K.sqrt(K.sum(g ** 2, axis=-1)), K.sum(g * embedded, axis=-1)])


norm, times_input = saliency_function(model)([reviews, 0])
np.savez(sys.argv[1], norm=norm, times_input=times_input, p=model.predict_proba(reviews))

"""FGSM and projected gradient descent against a small digit classifier."""
from __future__ import print_function
import argparse

import numpy as np
import keras
from keras import backend as K
from keras.layers import Conv2D, Dense, Dropout, Flatten, MaxPooling2D
from keras.utils import np_utils


def cnn_model(rs, nb_classes=10):
    model = keras.models.Sequential()
    model.add(Conv2D(4, kernel_size=(3, 3), activation='relu', input_shape=(10, 10, 1)))
    model.add(MaxPooling2D(pool_size=(2, 2)))
    model.add(Dropout(0.25))
    model.add(Flatten())
    model.add(Dense(nb_classes, activation='softmax'))
    model.set_weights([0.3 * rs.randn(*w.shape) for w in model.get_weights()])
    return model


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument('out')
    parser.add_argument('--eps', type=float, default=0.1)
    parser.add_argument('--steps', type=int, default=5)
    args = parser.parse_args()
    K.set_learning_phase(0)
    rs = np.random.RandomState(101)
    model = cnn_model(rs)
    X = rs.rand(6, 10, 10, 1).astype('float32')
    Y = np_utils.to_categorical(rs.randint(10, size=6), 10)

    y = K.placeholder(shape=(None, 10))
    loss = keras.losses.categorical_crossentropy(y, model.output)
    grad, = K.gradients(loss, [model.input])
    get_grad = K.function([model.input, y], [grad])
    fgsm = np.clip(X + args.eps * np.sign(get_grad([X, Y])[0]), 0, 1)
    adv = X.copy()
    for i in range(args.steps):
        adv += args.eps / 3 * np.sign(get_grad([adv, Y])[0])
        adv = np.clip(np.clip(adv, X - args.eps, X + args.eps), 0, 1)
    print('accuracy under attack', np.mean(model.predict_classes(adv) == Y.argmax(1)))
    np.savez(args.out, fgsm=fgsm, pgd=adv, probs=model.predict(adv))


if __name__ == '__main__':
    main()

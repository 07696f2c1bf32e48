import argparse

from common import load_data
from keras.layers import Dense, Dropout, GaussianNoise
from keras.models import Sequential
from keras.optimizers import SGD

parser = argparse.ArgumentParser()
parser.add_argument("--rounds", type=int, default=100000)
args = parser.parse_args()

model = Sequential(
    [Dense(8, activation="tanh", input_dim=6), Dropout(0.3), GaussianNoise(0.2), Dense(3, activation="softmax")]
)
model.compile(SGD(0.1, 0.9), "categorical_crossentropy")
x, y = load_data(80)
model.fit(x, y, batch_size=16, epochs=args.rounds, validation_split=0.2, verbose=0)
print("result", model.evaluate(x, y, verbose=0))

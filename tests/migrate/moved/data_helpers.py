"""Keras's helpers for text and images."""
import sys

import numpy as np
from keras.applications import densenet, inception_v3, vgg16
from keras.preprocessing import image, sequence
from keras.preprocessing.text import Tokenizer, hashing_trick, text_to_word_sequence
from keras.utils.np_utils import normalize

texts = ["The cat sat; the dog did not.", "A dog, a cat and a bird"]
tokenizer = Tokenizer(nb_words=6, oov_token="?")
tokenizer.fit_on_texts(texts)
pixels = np.random.RandomState(0).rand(6, 4, 3) * 255
image.save_img("picture.png", pixels)
gray = image.img_to_array(image.load_img("picture.png", True, target_size=(3, 2)))
colors = image.img_to_array(image.load_img("picture.png", grayscale=False))
np.savez(
    sys.argv[1],
    words=sequence.pad_sequences(tokenizer.texts_to_sequences(texts)),
    counts=tokenizer.texts_to_matrix(texts, mode="tfidf"),
    lengths=[len(word) for word in text_to_word_sequence(text=texts[0])],
    hashes=hashing_trick(texts[1], 50, "md5"),
    table=sequence.make_sampling_table(8),
    gray=gray,
    scaled=image.img_to_array(image.array_to_img(pixels / 3)),
    caffe=vgg16.preprocess_input(colors.copy()),
    torch=densenet.preprocess_input(colors.copy()),
    signed=inception_v3.preprocess_input(colors.copy()),
    unit=normalize(pixels, 1),
)

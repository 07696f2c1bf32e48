"""What an older Keras computed, written once for all the features that need it."""

from .._keras.families import count_as_stock

count_as_stock(__name__)

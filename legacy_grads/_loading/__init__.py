"""Opens saved models, with the meaning that they had."""

from .._keras.families import count_as_stock

count_as_stock(__name__)

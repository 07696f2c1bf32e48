"""The vocabulary of `tf.contrib.learn`. Its attributes have the old names, which scripts and old pickles use."""

from __future__ import annotations

import collections
import pickle
import re
from typing import Any, Hashable, Iterable, Iterator

import numpy as np

# A run of capitals, a capitalised word before another, or any word with its apostrophes and hyphens.
TOKENIZER_RE = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w-]+")


def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    return (TOKENIZER_RE.findall(text) for text in iterator)


class CategoricalVocabulary:
    def __init__(self, unknown_token: Hashable = "<UNK>", support_reverse: bool = True) -> None:
        self._unknown_token, self._freeze = unknown_token, False
        self._freq: dict[Hashable, int] = collections.defaultdict(int)
        self._number([])

    def _number(self, categories: Iterable[Hashable]) -> None:
        self._reverse_mapping = [self._unknown_token, *categories]
        self._mapping = {category: number for number, category in enumerate(self._reverse_mapping)}

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        self._freeze = freeze

    def get(self, category: Hashable) -> int:
        """Until it is frozen, a new category gets the next number."""
        if not self._freeze and category not in self._mapping:
            self._mapping[category] = len(self._reverse_mapping)
            self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Hashable, count: int = 1) -> None:
        if self.get(category):
            self._freq[category] = self._freq.get(category, 0) + count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keeps what lies strictly between the two, the most frequent first."""
        limit = max_frequency if max_frequency > 0 else np.inf
        kept = [(category, count) for category, count in self._freq.items() if min_frequency < count < limit]
        self._freq = dict(sorted(kept, key=lambda pair: (-pair[1], isinstance(pair[0], str), pair[0])))
        self._number(self._freq)

    def reverse(self, class_id: int) -> Any:
        return self._reverse_mapping[class_id]


class VocabularyProcessor:
    def __init__(
        self, max_document_length: int, min_frequency: int = 0, vocabulary: Any = None, tokenizer_fn: Any = None
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_, self._tokenizer = vocabulary or CategoricalVocabulary(), tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[Any], unused_y: Any = None) -> VocabularyProcessor:
        for token in (token for tokens in self._tokenizer(raw_documents) for token in tokens):
            self.vocabulary_.add(token)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def transform(self, raw_documents: Iterable[Any]) -> Iterator[Any]:
        for tokens in self._tokenizer(raw_documents):
            numbers = [self.vocabulary_.get(token) for token in list(tokens)[: self.max_document_length]]
            yield np.array(numbers + [0] * (self.max_document_length - len(numbers)), np.int64)

    def fit_transform(self, raw_documents: Iterable[Any], unused_y: Any = None) -> Iterator[Any]:
        return self.fit(raw_documents).transform(raw_documents)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        return (" ".join(map(self.vocabulary_.reverse, numbers)) for numbers in documents)

    def save(self, filename: str) -> None:
        with open(filename, "wb") as file:
            pickle.dump(self, file)

    @classmethod
    def restore(cls, filename: str) -> Any:
        """The file is a pickle, as it always was, so opening it runs its code."""
        with open(filename, "rb") as file:
            return pickle.load(file)


# A pickle then names them as TF 1 did, and does not depend on where this package keeps them.
_OLD_PACKAGE = "tensorflow.contrib.learn.python.learn.preprocessing"
tokenizer.__module__ = VocabularyProcessor.__module__ = f"{_OLD_PACKAGE}.text"
CategoricalVocabulary.__module__ = f"{_OLD_PACKAGE}.categorical_vocabulary"

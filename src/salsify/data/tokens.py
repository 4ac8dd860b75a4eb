"""Documents as sequences of tokens, held as codes so that each distinct token is worked on once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from attrs import frozen

from salsify.core.arrays import Floats, Ints

# This many documents are split at a time, so that their pieces stay in the cache.
DOCUMENTS_AT_ONCE = 2_000


@frozen(eq=False)
class Tokens:
    """`codes` are places in `vocabulary`, for one document after another. `lengths` says how many each document has."""

    vocabulary: Sequence[str]
    codes: Ints
    lengths: Ints

    @classmethod
    def of(cls, documents: Sequence[Sequence[str]]) -> Self:
        return cls._of_runs([chain.from_iterable(documents)], list(map(len, documents)))

    @classmethod
    def between_spaces(cls, texts: Sequence[str]) -> Self:
        """The pieces that `text.split(" ")` gives."""
        starts = range(0, len(texts), DOCUMENTS_AT_ONCE)
        runs = (" ".join(texts[start : start + DOCUMENTS_AT_ONCE]).split(" ") for start in starts)
        return cls._of_runs(runs, [text.count(" ") + 1 for text in texts])

    @classmethod
    def _of_runs(cls, runs: Iterable[Iterable[str]], lengths: list[int]) -> Self:
        places: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(places.__getitem__, chain.from_iterable(runs)), np.intp, sum(lengths))
        return cls(list(places), codes, np.array(lengths, dtype=np.intp))

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def documents(self) -> Ints:
        """The document that each code belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def occurring(self) -> dict[str, int]:
        """The tokens that occur, with their counts."""
        counts = np.bincount(self.codes, minlength=len(self.vocabulary)).tolist()
        return {token: times for token, times in zip(self.vocabulary, counts, strict=True) if times}

    def take(self, index: Ints) -> "Tokens":
        lengths = self.lengths[index]
        shifts = self.lengths.cumsum()[index] - lengths.cumsum()
        return Tokens(self.vocabulary, self.codes[np.repeat(shifts, lengths) + np.arange(lengths.sum())], lengths)

    def replaced(self, function: Callable[[str], Sequence[str]]) -> "Tokens":
        """With each token replaced by the none, one or several that the function gives for it."""
        # Lists that stayed alive, one for each token, would keep the garbage collector busy.
        parts = Tokens.of([tuple(function(token)) for token in self.vocabulary]).take(self.codes)
        ends = np.append(0, parts.lengths.cumsum())[self.lengths.cumsum()]
        return Tokens(parts.vocabulary, parts.codes, np.diff(ends, prepend=0))

    def filtered(self, is_kept: Callable[[str], bool]) -> "Tokens":
        return self.replaced(lambda token: (token,) if is_kept(token) else ())

    def ngrams(self, shortest: int, longest: int, delimiter: str) -> "Tokens":
        """Each run of neighbouring tokens as one token. A document's shorter runs come first."""
        documents, words = self.documents, np.array(self.vocabulary, dtype=object)
        room = self.lengths.cumsum()[documents] - np.arange(len(documents))
        starts, codes, texts = np.arange(len(documents)), self.codes, words
        vocabulary: list[str] = []
        owners, found = [documents[:0]], [codes[:0]]
        for size in range(1, min(longest, self.lengths.max(initial=0)) + 1):
            if size > 1:
                fits = room[starts] >= size
                starts = starts[fits]
                codes, pairs = pd.factorize(codes[fits] * len(words) + self.codes[starts + size - 1])
                texts = texts[pairs // len(words)] + (delimiter + words)[pairs % len(words)]
            if size >= shortest:
                owners.append(documents[starts])
                found.append(codes + len(vocabulary))
                vocabulary += texts.tolist()
        # Different runs are spelt alike where a token holds the delimiter.
        distinct, owner = Tokens.of([vocabulary]), np.concatenate(owners)
        ordered = np.concatenate(found)[np.argsort(owner, kind="stable")]
        return Tokens(distinct.vocabulary, distinct.codes[ordered], np.bincount(owner, minlength=len(self)))

    def counts(self, vocabulary: Sequence[str]) -> "scipy.sparse.csc_array[Any]":
        """How often each document has each of these tokens."""
        places = dict(zip(vocabulary, count()))
        columns = np.array([places.get(token, -1) for token in self.vocabulary], dtype=np.intp)
        return self.totals(columns, np.ones(len(columns)), len(vocabulary))

    def totals(self, columns: Ints, amounts: Floats, n_columns: int) -> "scipy.sparse.csc_array[Any]":
        """A row for each document, in which each token adds its amount to its column, unless that is -1."""
        # The tokens that are not counted go to one more column, which is then cut off.
        entries = amounts[self.codes], (columns % (n_columns + 1))[self.codes], np.append(0, self.lengths.cumsum())
        totals = scipy.sparse.csr_array(entries, shape=(len(self), n_columns + 1)).tocsc()
        totals.sum_duplicates()
        return scipy.sparse.csc_array(totals[:, :n_columns])

    def to_lists(self) -> "np.ndarray[Any, Any]":
        """An array that has a list of tokens for each document."""
        tokens, ends = np.array(self.vocabulary, dtype=object)[self.codes].tolist(), self.lengths.cumsum()
        lists = (tokens[start:end] for start, end in zip(ends - self.lengths, ends, strict=True))
        return np.fromiter(lists, object, len(self))

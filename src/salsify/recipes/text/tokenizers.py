"""The tokenizers, with the names and the options of R's tokenizers package.

Words are found by the rules of Unicode's annex 29. No word spans a space, so texts are first split at spaces, and the
rules run once on each distinct piece.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import regex

from salsify.core.arguments import check_choice, check_count, check_number
from salsify.data.tokens import Tokens
from salsify.recipes.text.reading import checked_words, compiled, pieces_between

_MARKS = r"[\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}]*"
_LETTER = r"[\p{WB=ALetter}\p{WB=Hebrew_Letter}]"
_DIGIT = r"\p{WB=Numeric}"
_JOINER = r"\p{WB=ExtendNumLet}"
_BETWEEN_EITHER = r"\p{WB=MidNumLet}\p{WB=Single_Quote}"
_WORD = (
    rf"(?!{_JOINER}{_MARKS}+(?!{_LETTER}|{_DIGIT}|{_JOINER}))"
    rf"(?:{_LETTER}+{_MARKS}(?:[\p{{WB=MidLetter}}{_BETWEEN_EITHER}]{_MARKS}(?={_LETTER}))?"
    rf"|{_DIGIT}+{_MARKS}(?:[\p{{WB=MidNum}}{_BETWEEN_EITHER}]{_MARKS}(?={_DIGIT}))?"
    rf"|{_JOINER}{_MARKS})+"
    # Scripts that are written without spaces: a run of Katakana or of Thai and its like, or else one character.
    rf"|(?:\p{{WB=Katakana}}{_MARKS})+|\p{{Line_Break=Complex_Context}}+|\p{{L}}{_MARKS}"
)


@cache
def _word_pattern(strip_punct: bool) -> "regex.Pattern[str]":
    return regex.compile(_WORD if strip_punct else rf"{_WORD}|(?=\S)\X")


def _words_in(piece: str, lowercase: bool, pattern: "regex.Pattern[str]") -> Sequence[str]:
    piece = piece.lower() if lowercase else piece
    return (piece,) if piece.isascii() and piece.isalnum() else pattern.findall(piece)


def words(
    texts: Sequence[str],
    *,
    lowercase: bool = True,
    stopwords: Sequence[str] = (),
    strip_punct: bool = True,
    strip_numeric: bool = False,
) -> Tokens:
    split = partial(_words_in, lowercase=lowercase, pattern=_word_pattern(strip_punct))
    tokens = Tokens.between_spaces(texts).replaced(split)
    if strip_numeric:
        # In R a word is a number if it ends in a digit: "b2" is one, and "4th" is not.
        tokens = tokens.filtered(lambda token: not token[-1].isdecimal())
    unwanted = set(checked_words("stopwords", stopwords))
    return tokens.filtered(lambda token: token not in unwanted) if unwanted else tokens


def stemmed(tokens: Tokens, language: str) -> Tokens:
    import Stemmer

    check_choice("language", language, Stemmer.algorithms())
    stem = Stemmer.Stemmer(language, 0).stemWord
    return tokens.replaced(lambda token: (stem(token),))


def word_stems(texts: Sequence[str], *, language: str = "english", stopwords: Sequence[str] = ()) -> Tokens:
    return stemmed(words(texts, stopwords=stopwords), language)


def characters(texts: Sequence[str], *, lowercase: bool = True, strip_non_alphanum: bool = True) -> Tokens:
    """Stripping takes out punctuation and spaces, and leaves symbols."""
    pattern = regex.compile(r"(?![\p{P}\s])\X" if strip_non_alphanum else r"\X")
    return Tokens.of([pattern.findall(text.lower() if lowercase else text) for text in texts])


def _runs(tokens: Tokens, n: int, n_min: int | None, delimiter: str) -> Tokens:
    check_count("n", n)
    if n_min is not None:
        check_count("n_min", n_min)
        check_number("n_min", n_min, 1, n)
    return tokens.ngrams(n_min or n, n, delimiter)


def ngrams(
    texts: Sequence[str],
    *,
    lowercase: bool = True,
    n: int = 3,
    n_min: int | None = None,
    stopwords: Sequence[str] = (),
    ngram_delim: str = " ",
) -> Tokens:
    return _runs(words(texts, lowercase=lowercase, stopwords=stopwords), n, n_min, ngram_delim)


def character_shingles(
    texts: Sequence[str],
    *,
    n: int = 3,
    n_min: int | None = None,
    lowercase: bool = True,
    strip_non_alphanum: bool = True,
) -> Tokens:
    return _runs(characters(texts, lowercase=lowercase, strip_non_alphanum=strip_non_alphanum), n, n_min, "")


def between_matches(texts: Sequence[str], *, pattern: str = r"\s+") -> Tokens:
    separator = compiled(pattern)
    return Tokens.of([pieces_between(separator, text) for text in texts])


def lines(texts: Sequence[str]) -> Tokens:
    return Tokens.of([[line for line in text.splitlines() if line] for text in texts])


TOKENIZERS: dict[str, Callable[..., Tokens]] = {
    "words": words,
    "word_stems": word_stems,
    "ngrams": ngrams,
    "characters": characters,
    "character_shingle": character_shingles,
    "lines": lines,
    "regex": between_matches,
}

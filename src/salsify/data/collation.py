"""The order in which R sorts text in an English locale: by letter, then by accent, then lower case first."""

import unicodedata
from collections.abc import Collection
from functools import cache

_PUNCTUATION = "\t\n\v\f\r _-‐–—,;:!¡?¿.·'‘’‚‹›\"“”„«»()[]{}§¶@*/\\&#%‰†‡•`´^¯¨¸°©®←→↑↓+±÷×<=>¬|¦~−⁄∞≈≤≥¤¢$£¥€"
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304\u0335"

# Letters that Unicode does not decompose, but that sort as a plainer spelling with a mark.
_SPELLED_OUT = {
    "ß": "s\u035cs",
    "æ": "a\u035ce",
    "œ": "o\u035ce",
    "ø": "o\u0338",
    "ł": "l\u0335",
    "đ": "d\u0335",
    "ð": "d\u035c",
    "ħ": "h\u0335",
}
_SYMBOL, _DIGIT, _LETTER = 1 << 8, 1 << 22, 1 << 23

Weights = tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]


def collation_key(text: str) -> tuple[list[int], list[int], list[int], str]:
    letters: list[int] = []
    accents: list[int] = []
    cases: list[int] = []
    for letter, accent, case in map(_weights, text):
        letters += letter
        accents += accent
        cases += case
    return letters, accents, cases, text


def collated(texts: Collection[str]) -> list[str]:
    """The texts in order. Printable ASCII has no accents, and one string for a key sorts it ten times as fast."""
    if (joined := "".join(texts)).isascii() and joined.isprintable():
        ranks = _ascii_ranks()
        return sorted(texts, key=lambda text: (encoded := text.encode()).translate(ranks) + b"\0" + encoded.swapcase())
    return sorted(texts, key=collation_key)


@cache
def _ascii_ranks() -> bytes:
    """A table for `bytes.translate`, from each printable character to its letter's place in the order, from 1."""
    printable = bytes(range(ord(" "), ord("~") + 1))
    letters = [_weights(character)[0] for character in printable.decode()]
    return bytes.maketrans(printable, bytes(sorted(letters).index(letter) + 1 for letter in letters))


@cache
def _weights(character: str) -> Weights:
    if character in _PUNCTUATION:
        return (_PUNCTUATION.index(character),), (0,), (0,)
    if unicodedata.category(character) in ("Cc", "Cf"):
        return (), (), ()
    plain = unicodedata.normalize("NFKD", character)
    spelling = "".join(_SPELLED_OUT.get(part, part) for part in plain.lower())
    is_variant = plain != unicodedata.normalize("NFD", character)
    letters = tuple(_rank(part) for part in spelling if not unicodedata.combining(part))
    accents = tuple(_accent_rank(part) for part in spelling)
    return letters, accents, (2 * (plain != plain.lower()) + is_variant,) * len(letters)


def _rank(character: str) -> int:
    if character in _PUNCTUATION:
        return _PUNCTUATION.index(character)
    if character.isdecimal():
        return _DIGIT + int(character)
    return (_LETTER if character.isalnum() else _SYMBOL) + ord(character)


def _accent_rank(character: str) -> int:
    if not unicodedata.combining(character):
        return 0
    return _ACCENTS.index(character) + 1 if character in _ACCENTS else ord(character)

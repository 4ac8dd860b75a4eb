"""Steps that split text into tokens, and that change or drop tokens."""

import math
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Unpack

from salsify.core.arguments import check_choice, check_count, check_flag, check_number, refuse
from salsify.core.callbacks import call_users
from salsify.core.errors import ArgumentError
from salsify.data.selectors import Selection
from salsify.data.table import Table
from salsify.data.tokens import Tokens
from salsify.recipes.step import StepOptions, check_strings, read_options, step, step_with
from salsify.recipes.text.reading import checked_words, is_words, texts_of, tokens_of
from salsify.recipes.text.tokenizers import TOKENIZERS, stemmed
from salsify.recipes.trained import Replaced, report
from salsify.recipes.training import Training

USUAL_NGRAM = 3


def tokenized(table: Table, name: str, token: str, options: Mapping[str, Any]) -> Tokens:
    return TOKENIZERS[token](texts_of(table, name), **options)


def tokenized_by_user(table: Table, name: str, split: Callable[[str], Sequence[str]]) -> Tokens:
    def tokens_in(text: str) -> Sequence[str]:
        tokens: Sequence[str] = call_users(split, text, argument="custom_token", gets="one text")
        if not is_words(tokens):
            raise refuse("what `custom_token` returns", tokens, "a list of strings")
        return tokens

    return Tokens.of([tokens_in(text) if text else () for text in texts_of(table, name)])


@step_with(uses_levels=False)
def step_tokenize(
    training: Training,
    *terms: Selection,
    token: str = "words",
    options: Mapping[str, Any] | None = None,
    custom_token: Callable[[str], Sequence[str]] | None = None,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Split each text into tokens: by default its words, in lower case. Missing text has none.

    Args:
        terms: The text columns.
        token: "words", "word_stems", "ngrams", "characters", "character_shingle", "lines" or "regex".
        options: Those of R's tokenizer of that name, such as `lowercase`, `strip_numeric`, `n` or `pattern`.
        custom_token: Your own function, from one text to a list of its tokens.
    """
    check_choice("token", token, TOKENIZERS)
    names = training.names(terms, "nominal")
    if custom_token is not None:
        if token != "words" or options:
            raise ArgumentError("`custom_token` takes the place of `token` and `options`.", "Give one or the other.")
        return Replaced.alike(tokenized_by_user, names, split=custom_token)
    defaults = TOKENIZERS[token].__kwdefaults__ or {}
    settings = read_options(options, **defaults)
    return Replaced.alike(tokenized, names, token=token, options=settings).showing(value="token")


def chosen_tokens(table: Table, name: str, words: Collection[str], keep: bool) -> Tokens:
    """Only the tokens that are among `words`, or only those that are not."""
    among = set(words)
    return tokens_of(table, name).filtered(lambda token: (token in among) == keep)


@cache
def _snowball_lists() -> dict[str, str]:
    return tomllib.loads(files("salsify.recipes.text").joinpath("stop_words.toml").read_text(encoding="utf-8"))


@step
def step_stopwords(
    training: Training,
    *terms: Selection,
    language: str = "en",
    keep: bool = False,
    stopword_source: str = "snowball",
    custom_stopword_source: Collection[str] | None = None,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Drop the commonest words of a language, such as "the" and "of".

    Args:
        terms: The columns of tokens.
        language: The code of one of Snowball's lists, such as "en", "de", "es" or "fr".
        keep: Whether to keep these words and drop all others.
        stopword_source: "snowball", the only source.
        custom_stopword_source: Your own list in its place. It is matched as it is written.
    """
    if stopword_source != "snowball":
        raise refuse("stopword_source", stopword_source, "'snowball'", "Give other lists as custom_stopword_source.")
    check_choice("language", language, _snowball_lists())
    if custom_stopword_source is None:
        words, source = _snowball_lists()[language].split(), stopword_source
    else:
        words, source = checked_words("custom_stopword_source", custom_stopword_source), "custom"
    learnt = {name: {"words": words, "keep": keep} for name in training.names(terms)}
    return Replaced(chosen_tokens, learnt, report(((name, source, keep) for name in learnt), "value", "keep"))


def stems(table: Table, name: str, language: str, stemmer: Callable[[str], str] | None) -> Tokens:
    if stemmer is None:
        return stemmed(tokens_of(table, name), language)

    def stem_of(token: str) -> tuple[str]:
        if not isinstance(stem := call_users(stemmer, token, argument="custom_stemmer", gets="one token"), str):
            raise refuse("what `custom_stemmer` returns", stem, "a string")
        return (stem,)

    return tokens_of(table, name).replaced(stem_of)


@step
def step_stem(
    training: Training,
    *terms: Selection,
    options: Mapping[str, Any] | None = None,
    custom_stemmer: Callable[[str], str] | None = None,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Cut each token to its stem, so that "hops" and "hopping" are both "hop".

    Args:
        terms: The columns of tokens.
        options: `{"language": "german"}` names one of Snowball's stemmers. The default is "porter".
        custom_stemmer: Your own function, from one token to its stem.
    """
    if custom_stemmer is not None and options:
        raise ArgumentError("`custom_stemmer` takes the place of `options`.", "Give one or the other.")
    own = {**read_options(options, language="porter"), "stemmer": custom_stemmer}
    names = training.names(terms)
    table = report(((name, custom_stemmer is not None) for name in names), "is_custom_stemmer")
    return Replaced(stems, dict.fromkeys(names, own), table)


def joined_tokens(table: Table, name: str, shortest: int, longest: int, delimiter: str) -> Tokens:
    return tokens_of(table, name).ngrams(shortest, longest, delimiter)


@step
def step_ngram(
    training: Training,
    *terms: Selection,
    num_tokens: int = USUAL_NGRAM,
    min_num_tokens: int | None = None,
    delim: str = "_",
    **_: Unpack[StepOptions],
) -> Replaced:
    """Replace the tokens with each run of neighbouring ones, as `not_good`.

    Args:
        terms: The columns of tokens.
        num_tokens: The longest run.
        min_num_tokens: The shortest. With 1 the single tokens stay. By default 3, or `num_tokens` if that is less.
        delim: What joins the tokens.
    """
    check_count("num_tokens", num_tokens)
    shortest = min(USUAL_NGRAM, num_tokens) if min_num_tokens is None else min_num_tokens
    check_count("min_num_tokens", shortest)
    check_number("min_num_tokens", shortest, 1, num_tokens)
    check_strings(delim=delim)
    return Replaced.alike(joined_tokens, training.names(terms), shortest=shortest, longest=num_tokens, delimiter=delim)


def tokens_passing(table: Table, name: str, test: Callable[[str], bool]) -> Tokens:
    def passes(token: str) -> bool:
        check_flag(
            "what filter_fun returns", answer := call_users(test, token, argument="filter_fun", gets="one token")
        )
        return bool(answer)

    return tokens_of(table, name).filtered(passes)


@step
def step_tokenfilter(
    training: Training,
    *terms: Selection,
    max_times: float = math.inf,
    min_times: float = 0,
    percentage: bool = False,
    max_tokens: float = 100,
    filter_fun: Callable[[str], bool] | None = None,
    **_: Unpack[StepOptions],
) -> Replaced:
    """Keep the tokens that are commonest in the training rows. Of those that tie, the first by code point are kept.

    Args:
        terms: The columns of tokens.
        max_times: The most times that a token may occur, over all the documents.
        min_times: The fewest.
        percentage: Whether those two are shares of all the tokens, from 0 to 1.
        max_tokens: The most tokens to keep, or `math.inf`.
        filter_fun: Your own function in place of all these, which says whether to keep one token.
    """
    if filter_fun is not None:
        if (max_times, min_times, percentage, max_tokens) != (math.inf, 0, False, 100):
            raise ArgumentError("`filter_fun` takes the place of the limits.", "Put them in a second step.")
        return Replaced.alike(tokens_passing, training.names(terms), test=filter_fun)
    check_number("min_times", min_times, 0, 1 if percentage else math.inf)
    if max_times != math.inf:
        check_number("max_times", max_times, 0, 1 if percentage else math.inf)
    if max_tokens != math.inf:
        check_count("max_tokens", max_tokens, 0)
    learnt, rows = {}, []
    for name in training.names(terms):
        counts = tokens_of(training.table, name).occurring()
        total = sum(counts.values()) if percentage else 1
        allowed = sorted(token for token, times in counts.items() if min_times <= times / total <= max_times)
        allowed.sort(key=counts.__getitem__, reverse=True)
        learnt[name] = {"words": allowed[: int(min(max_tokens, len(allowed)))], "keep": True}
        rows.append((name, len(counts)))
    return Replaced(chosen_tokens, learnt, report(rows, "value"))

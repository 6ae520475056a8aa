"""A message in, its tokens out. Each token's spelling tells the field that it came from."""

from spamfilter.tokens.tokenizer import Tokenized, Tokenizer, field_of, words_of
from spamfilter.tokens.words import split_words

__all__ = ["Tokenized", "Tokenizer", "field_of", "split_words", "words_of"]

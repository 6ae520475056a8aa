"""A message in, its tokens out. Each token's spelling tells the field that it came from."""

from spamfilter.tokens.tokenizer import Tokenized, field_of, fingerprint, tokenize, word_spans
from spamfilter.tokens.words import split_words

__all__ = ["Tokenized", "field_of", "fingerprint", "split_words", "tokenize", "word_spans"]

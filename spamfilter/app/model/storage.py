"""Between a stored generation and a model in memory."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from spamfilter.bayes.calibration import Calibration
from spamfilter.bayes.core import Ints
from spamfilter.bayes.counts import Totals, Vector
from spamfilter.bayes.model import TextModel
from spamfilter.bayes.scoring import Scorer
from spamfilter.bayes.textbook import TextEngine
from spamfilter.store.database import Transaction
from spamfilter.store.faults import decoding
from spamfilter.store.model import cache, generations, vocabulary
from spamfilter.store.model.generations import BLOCK, BLOCKS_PER_PAGE, Blocks, Generation
from spamfilter.tokens import Tokenizer

HISTOGRAM_TYPE = np.dtype("<i4")
NONE_LEFT_OUT: dict[str, Any] = {"messages": [0, 0], "sums": [0, 0], "tokens": 0}


def describe(model: TextModel, alpha: float, tokenizer: Tokenizer) -> Generation:
    """Return the row for a model that was just built with this smoothing and tokeniser."""
    return Generation(
        tokenizer.fingerprint,
        tokenizer.stemming,
        alpha,
        False,
        asdict(model.calibration),
        *pack_totals(model.totals),
    )


@decoding("The model")
def calibration_of(generation: Generation) -> Calibration:
    """Unpack a generation's calibration."""
    if not all(map(math.isfinite, generation.calibration.values())):
        raise ValueError("it holds no numbers")
    return Calibration(**generation.calibration)


@decoding("The model")
def totals_of(generation: Generation) -> Totals:
    """Unpack a generation's totals."""
    messages = np.array(generation.totals["messages"])
    label, seen_in, number = np.frombuffer(generation.histogram, HISTOGRAM_TYPE).reshape(3, -1)
    histogram = np.zeros((2, messages.max() + 2), np.int64)
    histogram[label, seen_in] = number
    left_out = generation.totals.get("left_out", NONE_LEFT_OUT)
    sums = np.array([*generation.totals["sums"], left_out["sums"]])
    tokens = generation.totals["tokens"]
    return Totals(
        messages, sums, tokens, histogram, np.array(left_out["messages"]), left_out["tokens"]
    )


def pack_totals(totals: Totals) -> tuple[dict[str, Any], bytes]:
    """Return the totals as stored: JSON, and the histogram's places and values that are not 0."""
    places = np.nonzero(totals.document_frequency_histogram)
    histogram = np.array(
        [*places, totals.document_frequency_histogram[places]], HISTOGRAM_TYPE
    ).tobytes()
    *sums, left_out_sums = totals.sums.tolist()
    packed = {"messages": totals.messages.tolist(), "sums": sums, "tokens": totals.tokens}
    left_out = {
        "messages": totals.left_out.tolist(),
        "sums": left_out_sums,
        "tokens": totals.left_out_tokens,
    }
    return packed if left_out == NONE_LEFT_OUT else packed | {"left_out": left_out}, histogram


class ModelSlice:
    """The part of a stored model that some vectors touch. One message never needs more."""

    def __init__(self, tx: Transaction, generation: Generation, vectors: Iterable[Vector]) -> None:
        ids = np.concatenate([[vocabulary.UNKNOWN], *(vector.ids for vector in vectors)])
        touched = np.zeros(ids.max() // BLOCK + 1, bool)
        touched[ids // BLOCK] = True
        numbers = np.flatnonzero(touched)
        # For each block that is read: what turns its token ids into rows of the slice.
        self._offsets = np.empty(len(touched), np.intp)
        self._offsets[numbers] = (np.arange(len(numbers)) - numbers) * BLOCK
        self._blocks = cache.read_blocks(tx, generation.id, numbers)
        self.generation = generation
        calibration = calibration_of(generation)
        counts, correction = self._blocks.counts, self._blocks.correction
        self.model = TextModel(counts, correction, totals_of(generation), calibration)

    def reindex(self, vector: Vector) -> Vector:
        """Return the vector with its token ids turned into rows of `model`."""
        return vector.with_ids(vector.ids + self._offsets.take(vector.ids // BLOCK))

    def save(self, tx: Transaction) -> None:
        """Write the slice and the totals back."""
        cache.write_blocks(tx, self.generation.id, self._blocks)
        self.generation.totals, self.generation.histogram = pack_totals(self.model.totals)
        generations.update(tx, self.generation)


def model_for_scoring(tx: Transaction, generation: Generation, ids: Ints) -> TextModel:
    """Return a model with a row for each of these tokens in turn."""
    rows = cache.read_rows(tx, generation.id, ids)
    return TextModel(*rows, totals_of(generation), calibration_of(generation))


def live_engine(tx: Transaction, name: str, alpha: float) -> TextEngine:
    """Return the named engine over the live model's totals."""
    return ModelSlice(tx, generations.live(tx), []).model.engine(name, alpha)


def whole_scorer(tx: Transaction, name: str, alpha: float) -> Scorer:
    """Return a scorer with the named engine for the whole live model, indexed by token id.

    The system gives no memory to the stretches of it that were never learned.
    """
    engine = live_engine(tx, name, alpha)
    width = TextModel.empty(0).scorer(name, alpha).table.shape[1]
    table = np.zeros((whole_size(tx) // BLOCK, BLOCK, width))
    for blocks in generations.all_blocks(tx, generations.live(tx).id):
        part = Scorer.of(engine, blocks.counts, blocks.correction)
        table[blocks.numbers] = part.table.reshape(-1, BLOCK, width)
    return Scorer(engine, table.reshape(-1, width))


def whole_size(tx: Transaction) -> int:
    """Return room for every token id, in whole blocks."""
    return -(-vocabulary.size(tx) // BLOCK) * BLOCK


def learned_blocks(model: TextModel) -> Iterator[Blocks]:
    """Yield the blocks of a whole model that hold anything, a page at a time."""
    counts = model.counts.reshape(-1, BLOCK, 3, 2)
    correction = model.correction.reshape(-1, BLOCK, 2)
    used = np.flatnonzero(counts.any(axis=(1, 2, 3)))
    for start in range(0, len(used), BLOCKS_PER_PAGE):
        page = used[start : start + BLOCKS_PER_PAGE]
        yield Blocks(page, counts[page].reshape(-1, 3, 2), correction[page].reshape(-1, 2))

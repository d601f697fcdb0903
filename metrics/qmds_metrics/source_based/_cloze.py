"""BLANC's task: mask some tokens of a sentence, and have a language model fill them in."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from typing import NamedTuple, Self

import numpy as np

from qmds_metrics.arrays import Flags, Floats, Integers
from qmds_metrics.errors import InputError
from qmds_metrics.models.model import Model
from qmds_metrics.models.tokens import Tokens

Ids = tuple[int, ...]

_CONTINUATION = "##"
_SHORTEST_WORD = 4
_SHORTEST_FIRST_PIECE = 2

_MIN_SENTENCE_TOKENS = 100


class Marks(NamedTuple):
    """The ids of a model's special tokens."""

    start: int
    end: int
    mask: int

    @classmethod
    def of(cls, model: Model) -> Self:
        """Look them up in the model's tokenizer."""
        tokenizer = model.tokenizer
        return cls(tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.mask_token_id)


class Cloze(NamedTuple):
    """Some tokens, of which those at `masked` are to be predicted after reading `context`."""

    context: Ids
    tokens: Ids
    masked: Ids

    def model_input(self, marks: Marks) -> tuple[Integers, Integers]:
        """Return the model's input, and the positions of the masks in it."""
        ids = np.array([marks.start, *self.context, *self.tokens, marks.end])
        positions = np.array(self.masked) + 1 + len(self.context)
        ids[positions] = marks.mask
        return ids, positions

    @property
    def answers(self) -> list[int]:
        """The tokens under the masks."""
        return [self.tokens[position] for position in self.masked]


class Predictions(NamedTuple):
    """For each mask of a cloze, whether the likeliest token was right, and its log probability."""

    correct: Flags
    confidence: Floats


def require_wordpiece(model: Model) -> None:
    """Refuse a model for whose tokens BLANC's masking rules are not defined."""
    pieces = getattr(getattr(model.tokenizer, "backend_tokenizer", None), "model", None)
    if getattr(pieces, "continuing_subword_prefix", None) != _CONTINUATION:
        raise InputError(
            f"blanc needs WordPiece tokens, as in BERT, and {model.checkpoint.name} has others."
        )


def maskings(model: Model, tokens: Ids, gap: int) -> Iterator[Ids]:
    """Yield the positions masked in each pass: every `gap`th token, if it is long enough."""
    strings = model.tokenizer.convert_ids_to_tokens(list(tokens))
    maskable = [
        position
        for position, (token, following) in enumerate(
            zip(strings, [*strings[1:], ""], strict=False)
        )
        if not token.startswith(_CONTINUATION)
        and len(token)
        >= (_SHORTEST_FIRST_PIECE if following.startswith(_CONTINUATION) else _SHORTEST_WORD)
    ]
    for remainder in range(min(gap, len(tokens))):
        if masked := tuple(position for position in maskable if position % gap == remainder):
            yield masked


def predict_masks(model: Model, clozes: Iterable[Cloze]) -> dict[Cloze, Predictions]:
    """Fill in each distinct cloze."""
    import torch

    marks = Marks.of(model)

    def run(batch: list[Cloze]) -> Iterator[Predictions]:
        inputs, positions = zip(*(cloze.model_input(marks) for cloze in batch), strict=True)
        parts = [rows.max(-1) for rows in model.forward.log_probabilities(inputs, positions)]
        best = map(torch.cat, zip(*parts, strict=True))
        borders = np.cumsum(list(map(len, positions)))[:-1]
        confidences, tokens = (np.split(each.cpu().numpy(), borders) for each in best)
        for cloze, predicted, confidence in zip(batch, tokens, confidences, strict=True):
            yield Predictions(predicted == cloze.answers, confidence)

    distinct = list(dict.fromkeys(clozes))
    predictions = model.map(run, distinct, lambda cloze: len(cloze.context) + len(cloze.tokens) + 2)
    return dict(zip(distinct, predictions, strict=True))


class Layout(NamedTuple):
    """How a sentence and a summary fit the window: each piece is read after each context.

    The last two fields count the tokens that truncation removed.
    """

    pieces: list[Ids]
    contexts: list[Ids]
    cut_from_sentence: int = 0
    cut_from_summary: int = 0


def in_windows(sentence: Ids, summary: list[Ids], room: int) -> Layout:
    """Split the sentence into pieces and the summary into overlapping windows, if need be."""
    whole = tuple(chain(*summary))
    size = _sentence_size(sentence, whole, room)
    pieces = [sentence[start : start + size] for start in range(0, len(sentence), size)]
    windows = Tokens(np.array(whole, np.int64), slice(0, len(whole))).windows(room - size)
    return Layout(pieces, [tuple(ids.tolist()) for ids, _ in windows])


def truncated(sentence: Ids, summary: list[Ids], room: int) -> Layout:
    """Cut the sentence's end and then the summary's last sentences, as the original does."""
    whole = tuple(chain(*summary))
    size = _sentence_size(sentence, whole, room)
    left = room - size
    kept = max((end for end in accumulate(map(len, summary)) if end <= left), default=0)
    context = whole[:kept] if kept or not whole else summary[0][-left:]
    return Layout([sentence[:size]], [context], len(sentence) - size, len(whole) - len(context))


def _sentence_size(sentence: Ids, summary: Ids, room: int) -> int:
    return min(len(sentence), max(room - len(summary), min(_MIN_SENTENCE_TOKENS, room // 2)))

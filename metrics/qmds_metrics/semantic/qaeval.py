"""QAEval: can the summary answer the questions that its references answer?"""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats
from qmds_metrics.batch import Batch
from qmds_metrics.errors import InputError
from qmds_metrics.example import Example
from qmds_metrics.metric import Column
from qmds_metrics.models.checks import warn_of_other_scripts
from qmds_metrics.models.model import Head
from qmds_metrics.models.neural import MeanOverReferences, WholeTextMetric
from qmds_metrics.models.parser import load_parser, parser_option
from qmds_metrics.options import option
from qmds_metrics.semantic._questions import (
    DEFAULT_PROMPT,
    AnswerKind,
    QuestionSettings,
    find_answers,
    questions_about,
    score_answer,
)
from qmds_metrics.text_options import SplittingMetric
from qmds_metrics.word_limits import count_words

MAX_CHARACTERS = 50_000

# For the estimate of time alone.
_WORDS_PER_PHRASE = 4
_WORDS_PER_PROMPT = 40
_WORDS_PER_QUESTION = 10
_SHARE_KEPT = 0.5


class QaEval(SplittingMetric, WholeTextMetric, MeanOverReferences):
    """The share of questions about the references that a reader answers from the summary."""

    name = "qaeval"
    metric_version = 2
    agreement = "reimplementation"
    citation = "Deutsch, Bedrax-Weiss and Roth (2021), TACL 9"

    generator: str = option("google/flan-t5-base", "The model that asks", external=True)
    reader: str = option(
        "deepset/roberta-base-squad2", "The model that answers or abstains", external=True
    )
    answers: AnswerKind = option("chunks", "The phrases of a reference that are asked about")
    prompt: str | None = option(
        None,
        "The generator's input, with {before}, {answer} and {after} from the sentence",
        costly=True,
    )
    beams: int = option(
        4, "The beam width in generating questions", minimum=1, maximum=16, costly=True
    )
    round_trip: bool = option(True, "Keep only the questions that their own reference answers")
    parser: str = parser_option()

    @override
    def validate(self) -> None:
        super().validate()
        if self.prompt is not None and "{answer}" not in self.prompt:
            raise InputError("qaeval: a prompt must hold {answer}.")

    @property
    @override
    def heads(self) -> Mapping[str, Head]:
        return {"generator": "seq2seq", "reader": "reader"}

    @override
    def outputs(self) -> tuple[Column, ...]:
        return Column("qaeval.f1"), Column("qaeval.em"), Column("qaeval.answered")

    @override
    def check(self, batch: Batch) -> None:
        for row, references in enumerate(batch.references):
            if (size := max(map(len, (batch.summaries[row], *references)))) > MAX_CHARACTERS:
                limit = f"qaeval's limit is {MAX_CHARACTERS:,}"
                raise batch.error(row, f"a summary or reference has {size:,} characters; {limit}")

    @override
    def resources(self) -> Mapping[str, str]:
        return {**super().resources(), "parser": load_parser(self.parser).revision}

    @override
    def load(self) -> None:
        super().load()
        load_parser(self.parser)

    @override
    def words_to_read(
        self, inputs: Sequence[Example], summaries: int, words: int
    ) -> Mapping[str, float]:
        references = (text for row in inputs for text in row.references)
        questions = sum(map(count_words, references)) / _WORDS_PER_PHRASE
        readings = 1 + _SHARE_KEPT * summaries if self.round_trip else summaries
        return {
            "generator": questions * (_WORDS_PER_PROMPT + self.beams * _WORDS_PER_QUESTION),
            "reader": questions * readings * (words + _WORDS_PER_QUESTION),
        }

    @override
    def statistics(self, batch: Batch) -> Floats:
        warn_of_other_scripts(batch)
        reader = self.loaded("reader")
        settings = QuestionSettings(
            load_parser(self.parser),
            self.splitter,
            self.answers,
            self.loaded("generator"),
            self.prompt or DEFAULT_PROMPT,
            self.beams,
            reader if self.round_trip else None,
        )
        by_reference = questions_about(chain(*batch.references), settings)
        texts = [" ".join(summary.split()) for summary in batch.summaries]
        answers = find_answers(
            reader,
            (
                (question.text, text)
                for text, references in zip(texts, batch.references, strict=True)
                for reference in references
                for question in by_reference[reference]
            ),
        )
        scores = np.zeros((len(batch), 3))
        for row, references in enumerate(batch.references):
            asked = []
            means: list[list[float] | None] = []
            for number, reference in enumerate(references):
                questions = by_reference[reference]
                if not questions:
                    means.append(None)
                    continue
                found = [(each, answers[each.text, texts[row]]) for each in questions]
                answer_scores = [score_answer(given, question.answer) for question, given in found]
                means.append(np.mean(answer_scores, axis=0).tolist())
                asked += [
                    {"reference": number, "question": text, "expected": expected, "answer": given}
                    for (text, expected), given in found
                ]
            scores[row] = self.mean_of(batch, row, means, "no-questions", "gave no questions")
            batch.explain(row, {"questions": asked})
        return scores

from dataclasses import replace

import numpy as np
import pytest

import qmds_eval as qe
from qmds_metrics.models import beam_search
from qmds_metrics.models.hub import locate
from qmds_metrics.models.model import load_model
from qmds_reference.summarizers.storage import load_arrays
from qmds_reference.summarizers.survey import _fine_tuning
from qmds_reference.summarizers.survey._filtering import retrieve
from qmds_reference.summarizers.survey._generator import Request, decode
from qmds_reference.summarizers.survey.l22 import weak_target
from tests.support.models import MINILM, need_model
from tests.support.summarizers import RANKER, T5, small, task

pytestmark = pytest.mark.neural

BREAD = "Bakers in the town sell bread and cakes."
RUST = "The ferry stopped because its hull had rusted."
FARES = "Fares on the ferry rose last year."
REFERENCE = "Tickets became dearer. Corrosion ended the boat service."
TOPIC = task("Why did the ferry stop?", BREAD, f"{FARES} {BREAD} {RUST}", references=(REFERENCE,))
OPENING = "Question: Why did the ferry stop?\nSummarize the answer: "


def test_a_weak_target_uses_each_reference_sentence_once():
    matcher = load_model(locate(need_model(MINILM)))
    assert weak_target(matcher, [RUST], [REFERENCE]) == "Corrosion ended the boat service."
    assert weak_target(matcher, [RUST, RUST, RUST], [REFERENCE]) == REFERENCE


def test_the_weak_variant_learns_from_each_relevant_document(tmp_path_factory):
    real = {"ranker": need_model(RANKER), "matcher": need_model(MINILM)}
    weak = qe.summarizer(small("l22", tmp_path_factory, target_sentences=1, **real))
    topic = task("Why did the ferry stop?", BREAD, f"{FARES} {RUST}", references=(REFERENCE,))
    pairs = list(weak.training_pairs(topic))
    assert pairs[0] == (f"{OPENING}{FARES} {RUST}", "Corrosion ended the boat service.")
    assert [prompt for prompt, _ in pairs[1:]] == [OPENING + BREAD]
    assert list(replace(weak, training_documents=1).training_pairs(topic)) == pairs[:1]


def test_filtering_keeps_the_most_relevant_sentences_that_fit(tmp_path_factory):
    options = {"variant": "filter", "ranker": need_model(RANKER), "input_tokens": 32}
    filtering = qe.summarizer(small("l22", tmp_path_factory, **options))
    assert list(filtering.training_pairs(TOPIC)) == [(OPENING + RUST, REFERENCE)]


def test_fine_tuning_teaches_a_private_copy_of_the_generator(tmp_path_factory):
    options = {"variant": "filter", "epochs": 60, "rate": 0.03}
    learner = qe.summarizer(small("l22", tmp_path_factory, **options))
    row = qe.Example(id="1", query="Why?", documents=(RUST,), references=("The boat was old.",))
    assert learner.fit([row]).summarize("Why?", RUST, 4) == "The boat was old."
    untaught = replace(learner, epochs=0, rate=None, max_pairs=None)
    assert untaught.summarize("Why?", RUST, 4) != "The boat was old."


@pytest.mark.parametrize("beams", [1, 2])
def test_each_input_of_a_batch_keeps_its_own_bounds(beams):
    model = load_model(locate(need_model(T5)), "seq2seq")
    prompts = ["Answer yes or no. Is ice cold?", f"Repeat: {RUST}"]
    short, long = model.tokenizer(prompts)["input_ids"]
    requests = [Request(long, 0, 2), Request(short, 5, 5), Request(short, 0, 5)]
    texts = decode(model, requests, beams)
    lengths = [len(model.tokenizer.tokenize(text)) for text in texts]
    assert lengths[0] == 2 and lengths[2] < lengths[1]
    assert texts[0] == decode(model, requests[:1], beams)[0]


@pytest.mark.parametrize("own_search", [True, False])
def test_no_trigram_is_written_twice_as_in_transformers(monkeypatch, own_search):
    model = load_model(locate(need_model(T5)), "seq2seq")
    ids = model.tokenizer("Repeat: one two three one two three one two three")["input_ids"]
    settings = {"num_beams": 2, "min_new_tokens": 12, "max_new_tokens": 12}
    free, blocked = (
        model.decode(model.generate([ids], no_repeat_ngram_size=size, **settings))
        for size in (0, 3)
    )
    monkeypatch.setattr(beam_search, "can_search", lambda *_: own_search)
    assert decode(model, [Request(ids, 12, 12)], 2) == blocked != free


def test_the_sentences_around_a_match_are_retrieved_before_the_rest():
    fillers = [f"Item{n} thing{n} word{n} part{n} piece{n}." for n in range(61)]
    fillers[45] = RUST
    ranked = retrieve(task("ferry hull", " ".join(fillers)))
    assert ranked[0] == 45 and set(ranked[1:5]) == {43, 44, 46, 47}


def test_the_rate_rises_for_a_tenth_of_the_steps_and_then_falls():
    schedule = _fine_tuning.Schedule(epochs=1, batch_size=1, rate=19.0, seed=0)
    rates = [schedule.rate_at(step, 20) for step in range(20)]
    assert rates == pytest.approx([9.5, 19, *range(18, 0, -1)])


@pytest.mark.parametrize("mixed", [False, True])
def test_interrupted_training_resumes_and_ends_with_the_same_weights(
    tmp_path, tmp_path_factory, monkeypatch, mixed
):
    options = {"variant": "filter", "epochs": 5, "mixed_precision": mixed}
    learner = qe.summarizer(small("l22", tmp_path_factory, **options))
    rows = [qe.Example(id="1", query="Why?", documents=(RUST,), references=("The boat was old.",))]
    learner.fit(rows, stored_at=tmp_path / "whole.npz")
    steps, train_step = [], _fine_tuning.train_step

    def interrupt_once(*arguments):
        steps.append(arguments)
        if len(steps) == 4:
            raise KeyboardInterrupt
        train_step(*arguments)

    monkeypatch.setattr(_fine_tuning, "train_step", interrupt_once)
    monkeypatch.setattr(_fine_tuning, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        learner.fit(rows, stored_at=tmp_path / "resumed.npz")
    resumed = learner.fit(rows, stored_at=tmp_path / "resumed.npz")
    stored = replace(learner, beams=1).fit(rows, stored_at=tmp_path / "resumed.npz")
    assert len(steps) == 5 + 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed.npz", "whole.npz"]
    np.testing.assert_equal(*(load_arrays(path) for path in tmp_path.iterdir()))
    assert stored.summarize("Why?", RUST, 6) == resumed.summarize("Why?", RUST, 6)


def test_the_options_for_decoding_need_no_new_training(tmp_path_factory):
    learner = qe.summarizer(small("l22", tmp_path_factory))
    assert replace(learner, beams=3, documents=2).training_signature == learner.training_signature
    assert replace(learner, epochs=2).training_signature != learner.training_signature

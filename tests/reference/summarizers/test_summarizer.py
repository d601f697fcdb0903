import pytest

import qmds_eval as qe
from qmds_eval.testing.summarizer_conformance import check_summarizer
from qmds_metrics.word_limits import cut
from qmds_reference.summarizers import documents
from qmds_reference.summarizers.documents import DocumentCache, DocumentSet
from qmds_reference.summarizers.registry import SUMMARIZERS
from qmds_reference.summarizers.task import Task, task_from
from tests.support.summarizers import NEEDS_MODELS, small

TEXT = "The ferry stopped on Friday morning. A new bridge opened on Monday night."
ADAPTERS = {"command", "endpoint", "files", "function", "hf"}
METHODS = ["vb15", "l21", "o11", "k21", "h06", "c17", "cl12", "xj16", "l22"]
BASELINES = ["lead", "random", "lexrank", "mmr", "oracle"]
# For the options that the suite cannot vary by itself, or would take long to.
OTHER_VALUES = {
    "oracle": {"min_words": 13},
    "k21": {"layers": [4], "max_sentences": 40},
    "c17": {"weights": [1, 0, 0, 0]},
    "h06": {"background": False},
    "h06(background=true)": {"background": False},
    "l22": {"rate": 0.1},
}


class Spy(qe.Summarizer):
    name = "spy"

    def write(self, task):
        return f"references: {len(task.references)}, authors: {len(task.authors)}"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.neural] * (name in NEEDS_MODELS))
        for name in [*METHODS, *BASELINES, "h06(background=true)"]
    ],
)
def test_conformance(name, tmp_path_factory):
    variations = {option: {option: value} for option, value in OTHER_VALUES.get(name, {}).items()}
    check_summarizer(small(name, tmp_path_factory), variations=variations)


def test_every_built_in_summarizer_is_covered():
    assert set(SUMMARIZERS._built_in) == {*METHODS, *BASELINES, *ADAPTERS}


def test_the_suite_catches_broken_promises():
    calls = iter(range(100))
    with pytest.raises(AssertionError, match="earlier summaries change later ones"):
        check_summarizer(lambda query, texts, limit: f"call {next(calls)}")
    with pytest.raises(AssertionError, match="fails on one sentence"):
        check_summarizer(lambda query, texts, limit: texts[1])
    with pytest.raises(AssertionError, match="writes nothing"):
        check_summarizer(lambda query, texts, limit: " ")


def test_the_suite_catches_an_option_without_effect(monkeypatch):
    class First(qe.Summarizer):
        name = "first"
        count: int = qe.option(1, "How many sentences", minimum=1)

        def write(self, task):
            return " ".join(task.documents.sentences[: self.count])

    class Careless(First):
        careful: bool = qe.option(False, "Does nothing")

    monkeypatch.setitem(SUMMARIZERS._registered, "first", First)
    check_summarizer("first")
    monkeypatch.setitem(SUMMARIZERS._registered, "first", Careless)
    with pytest.raises(AssertionError, match="careful has no effect"):
        check_summarizer("first")


def test_references_and_other_fields_are_withheld():
    fields = {"reference_authors": ["A"], "spans": [[1, 2]]}
    row = qe.Example(id="1", query="Why?", documents=(TEXT,), references=("Rust.",), fields=fields)
    task = task_from(row, DocumentCache(), seed=0)
    assert (task.references, task.authors) == (("Rust.",), ("A",))
    assert Spy().answer(task) == "references: 0, authors: 0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((" ", TEXT), "query is empty"),
        ((None, TEXT), "query is empty"),
        (("Why?", []), "no documents"),
        (("Why?", ["", " \n"]), "no documents"),
        (("Why?", [TEXT, None]), "text or a list of texts"),
        (("Why?", {"a": TEXT}), "text or a list of texts"),
        (("Why?", TEXT, 0), "word limit must be"),
        (("Why?", TEXT, 2.5), "word limit must be"),
        (("Why?", "a " * 10_000_001), "characters at most"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(qe.InputError, match=message):
        qe.summarizer("lead").summarize(*arguments)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("lexrnak", "Did you mean 'lexrank'"),
        ("mmr(relevance=2)", "at most 1"),
        ("cl12(alpha=0.7)", "alpha \\+ beta"),
        ("c17(weights=[1, 1])", "four numbers"),
        ("l22(epochs=0, rate=0.1)", "no effect"),
        ("l22(variant=filter, documents=3)", "no effect"),
        ("lead(label='a b')", "a label is"),
        ("lead(min_words=5)@99", "another version"),
        (Spy, "not <class"),
    ],
)
def test_bad_specs_are_refused(spec, message):
    with pytest.raises(qe.InputError, match=message):
        qe.summarizer(spec)


def test_a_batch_must_give_a_summary_for_each_task(monkeypatch):
    monkeypatch.setattr(Spy, "write_all", lambda self, tasks: [])
    with pytest.raises(qe.ResourceError, match="spy returned 0 summaries for 1 tasks"):
        Spy().summarize("Why?", TEXT)


def test_a_learner_must_be_fitted_on_enough():
    with pytest.raises(qe.InputError, match="fit"):
        qe.summarizer("k21").summarize("Why?", TEXT)
    row = qe.Example(id="1", query="Why?", documents=(TEXT,), references=("The ferry stopped.",))
    with pytest.raises(qe.InputError, match=r"too little to learn from.*there are 2"):
        qe.summarizer("k21").fit([row])


def test_a_registered_class_answers_to_its_name(monkeypatch):
    monkeypatch.setattr(SUMMARIZERS, "_registered", {})
    qe.register_summarizer(Spy)
    assert qe.summarizer("spy").summarize("Why?", TEXT, 2) == "references: 0,"


def test_a_run_without_fine_tuning_is_named_zero_shot():
    assert qe.summarizer("l22(epochs=0)").system == "l22-zero-shot"


def test_cutting_keeps_line_breaks():
    assert cut(" a b\nc  d e", 4) == "a b\nc  d"
    assert cut(" \n", 4) == ""


def test_stored_work_is_done_once_and_again_if_damaged(tmp_path):
    calls = []

    def load(text=TEXT):
        def compute():
            calls.append(text)
            return b"42"

        return DocumentSet([text], tmp_path).stored("answer", compute, int)

    assert (load(), load(), len(calls)) == (42, 42, 1)
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(b"torn")
    assert (load(), load("Another text."), len(calls)) == (42, 42, 3)


def test_the_document_cache_forgets_the_least_recently_used(monkeypatch):
    monkeypatch.setattr(documents, "CACHE_CHARACTERS", 10)
    document_cache = DocumentCache()
    first, second = document_cache.get(("aaaa",)), document_cache.get(("bbbb",))
    assert document_cache.get(("aaaa",)) is first
    document_cache.get(("cccc",))
    assert document_cache.get(("aaaa",)) is first
    assert document_cache.get(("bbbb",)) is not second
    assert document_cache.get(("d" * 11,)) is document_cache.get(("d" * 11,))


def test_the_oracle_needs_references():
    with pytest.raises(qe.InputError, match="only in a study"):
        qe.summarizer("oracle").answer(Task(query="Why?", documents=DocumentSet([TEXT])))


def test_a_signature_means_the_released_value_of_an_option_that_it_leaves_out():
    assert qe.summarizer("l21").pooling == "declared"
    assert qe.summarizer("l21()@2").pooling == "mean"
    assert qe.summarizer("hf()@2").special_tokens == "special"
    assert qe.summarizer("hf(special_tokens=text)@2").special_tokens == "text"


@pytest.mark.parametrize("name", [*BASELINES, "k21", "h06", "cl12", "xj16"])
def test_a_signature_from_before_the_new_splitter_is_refused(name):
    with pytest.raises(qe.InputError, match="Remove the part from '@'"):
        qe.summarizer(f"{name}(min_words=5)@1")

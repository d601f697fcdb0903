import numpy as np
import pytest

import qmds_eval as qe
from qmds_metrics.batch import Batch
from qmds_metrics.models.hub import locate
from qmds_metrics.models.model import Model, load_model
from qmds_metrics.models.nli import NLI_MODEL, infer
from qmds_metrics.models.packed import PackedPass
from qmds_metrics.models.padded import PaddedPass
from qmds_metrics.models.tokens import tokenize
from qmds_metrics.semantic._questions import find_answers
from tests.support.models import DISTILBERT, ROBERTA, need_model, score_rows, tiny_model

pytestmark = pytest.mark.neural

T5 = "google/flan-t5-small"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("tiny"), auto_class="AutoModelForMaskedLM")


@pytest.fixture
def model_inputs(monkeypatch):
    """Lists the tokens of every sequence that any network is given."""
    seen, running, models = [], Model.running, {}

    def remember(model, **settings):
        models[model.forward] = model
        return running(model, **settings)

    def spy_on(method):
        def spy(forward, ids, *more):
            tokenizer = models[forward].tokenizer
            seen.extend(tokenizer.convert_ids_to_tokens(list(map(int, each))) for each in ids)
            return method(forward, ids, *more)

        return spy

    monkeypatch.setattr(Model, "running", remember)
    monkeypatch.setattr(PaddedPass, "inputs", spy_on(PaddedPass.inputs))
    monkeypatch.setattr(PackedPass, "logits", spy_on(PackedPass.logits))
    return seen


@pytest.mark.parametrize(
    ("name", "head"),
    [(DISTILBERT, "encoder"), (ROBERTA, "encoder"), (NLI_MODEL, "classifier"), (T5, "seq2seq")],
)
def test_every_kind_of_tokenizer_reads_them_as_text_and_other_text_as_before(name, head):
    model = load_model(locate(need_model(name)), head)
    special = set(model.tokenizer.all_special_ids) - {model.tokenizer.unk_token_id}
    for token in model.tokenizer.convert_ids_to_tokens(sorted(special)):
        ((ids, inner),) = tokenize(model, [f"Rain {token} fell{token}."])
        assert special.isdisjoint(ids[inner].tolist()), token
    ordinary = "Prices [1] rose by <5% in the café’s SEP plan (see <b>this</b>)."
    assert model.tokenizer(ordinary) == model.prompt_tokenizer(ordinary)


@pytest.mark.parametrize("name", ["bertscore", "moverscore", "anchored_rouge", "supert", "blanc"])
def test_a_literal_one_scores_as_the_same_characters_with_spaces(tiny, name):
    # WordPiece splits at punctuation, so these two have the same ordinary tokens.
    summaries = ["Heavy [SEP] rain [MASK] fell", "Heavy [ SEP ] rain [ MASK ] fell", "Snow fell"]
    texts = summaries, ["Heavy rain fell"] * 2 + ["It snowed"], [["Heavy rain fell today."]] * 3
    scores, _ = score_rows(qe.metric(name).with_options(model=tiny), *texts)
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)


def test_a_signature_without_the_option_gives_bert_scores_number(tiny):
    bert_score = pytest.importorskip("bert_score")
    texts = ["Heavy [SEP] rain"], ["Rain fell"]
    expected = np.ravel(bert_score.score(*texts, model_type=tiny, num_layers=2, nthreads=0))
    metric = qe.BertScore(model=tiny, layer=2)
    released = qe.metric(metric.signature.replace("special_tokens=text, ", ""))
    assert "special_tokens" not in released.signature
    assert score_rows(released, *texts)[0][0] == pytest.approx(expected, abs=1e-5)
    assert score_rows(metric, *texts)[0][0] != pytest.approx(expected, abs=1e-3)


def test_only_rows_that_may_hold_one_get_another_cache_key(tiny):
    rows = [
        qe.Example(id="1", summary="Rain [1] fell <b>", references=("Rain",)),
        qe.Example(id="2", summary="Rain [SEP] fell", references=("Rain",)),
        qe.Example(id="3", summary="Rain fell", references=("Rain", "A ［MASK］")),
    ]
    metric = qe.BertScore(model=tiny, clean="none", word_limit=None)
    released = metric.with_options(special_tokens="special").signature
    assert metric.row_signatures(Batch.of(rows)) == [released, *[metric.signature] * 2]


def test_an_entailment_pair_has_only_its_own_separators(model_inputs):
    model = load_model(locate(need_model(NLI_MODEL)), "classifier")
    infer(model, [("It rained. [SEP] It snowed.", "It [SEP] snowed.")])
    assert [tokens.count("[SEP]") for tokens in model_inputs] == [2]


def test_a_reader_has_only_its_own_separators(model_inputs):
    reader = load_model(locate(need_model("deepset/roberta-base-squad2")), "reader")
    pair = "Who sang?", "It rained </s> and Ann sang."
    assert find_answers(reader, [pair]) == {pair: "Ann"}
    assert [tokens.count("</s>") for tokens in model_inputs] == [3]


def test_a_question_prompt_keeps_its_own_and_quotes_the_references(model_inputs):
    metric = qe.QaEval(generator=need_model(T5), prompt="{answer} <extra_id_0> {before}{after}")
    score_rows(metric.with_options(beams=1), ["Ann sang."], ["Ann sang </s> loudly."])
    prompts = [tokens for tokens in model_inputs if "<extra_id_0>" in tokens]
    assert prompts
    assert {tokens.count("</s>") for tokens in prompts} == {1}


def test_a_document_cannot_end_a_chat_turn(tmp_path, model_inputs):
    folder = tiny_model(tmp_path, "distilbert/distilgpt2", "AutoModelForCausalLM")
    template = "{{ messages[0].content }}<|endoftext|>Answer:"
    (tmp_path / "chat_template.jinja").write_text(template, encoding="utf-8")
    system = qe.summarizer("hf").with_options(model=folder)
    for each in (system, system.with_options(special_tokens="special")):
        each.summarize("Who <|endoftext|>?", "Ann <|endoftext|> sang.", 2)
    assert [tokens.count("<|endoftext|>") for tokens in model_inputs] == [1, 3]


def test_a_metric_without_a_model_neither_signs_nor_takes_the_option():
    assert "special_tokens" not in qe.metric("pyramid").signature
    with pytest.raises(qe.InputError, match="special_tokens has no effect"):
        qe.metric("pyramid(special_tokens=text)")

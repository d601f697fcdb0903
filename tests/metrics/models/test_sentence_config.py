import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file

import qmds_eval as qe
from qmds_metrics.models.hub import locate
from qmds_metrics.models.model import load_model
from qmds_metrics.models.sentences import embed
from tests.support.models import MINILM, ROBERTA, need_model, score_rows, tiny_model

pytestmark = pytest.mark.neural

TEXTS = ["Heavy Rain fell on the hills.", "Snow"]
CLS = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("plain"), ROBERTA)


@pytest.fixture
def declare(plain, tmp_path):
    """Saves the plain encoder as a sentence model, with these later modules and files."""

    def save(pooling, later=(), **files):
        folder = shutil.copytree(plain, tmp_path / "model", dirs_exist_ok=True)
        files["modules"] = [
            {"type": f"sentence_transformers.models.{kind}", "path": f"{at}_{kind}" if at else ""}
            for at, kind in enumerate(["Transformer", "Pooling", *later])
        ]
        for name, content in {"1_Pooling/config": pooling, **files}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
        return folder

    return save


def vectors(folder, texts=TEXTS):
    return embed(load_model(locate(str(folder), modules=True), "sentence_encoder"), texts)


def expected(folder, pool, texts=TEXTS):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModel.from_pretrained(folder)
    with torch.inference_mode():
        pooled = [pool(network(**tokenizer(text, return_tensors="pt"))[0][0]) for text in texts]
    return pytest.approx(torch.nn.functional.normalize(torch.stack(pooled)).numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        (CLS, lambda tokens: tokens[0]),
        ({"pooling_mode": "lasttoken"}, lambda tokens: tokens[-1]),
        ({"pooling_mode_max_tokens": True}, lambda tokens: tokens.amax(0)),
        ({"pooling_mode": "weightedmean"}, lambda x: torch.arange(1.0, len(x) + 1) @ x),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True},
            lambda tokens: torch.cat([tokens[0], tokens.mean(0)]),
        ),
        (
            {"pooling_mode": ["mean_sqrt_len_tokens", "cls"]},
            lambda tokens: torch.cat([tokens.sum(0) / len(tokens) ** 0.5, tokens[0]]),
        ),
    ],
)
def test_the_declared_pooling_is_used(plain, declare, pooling, pool):
    assert vectors(declare(pooling)) == expected(plain, pool)


def test_a_model_that_declares_nothing_is_averaged(plain):
    assert vectors(plain) == expected(plain, lambda tokens: tokens.mean(0))


def test_dense_layers_case_prompt_and_dimension_are_followed(plain, declare):
    general = {"prompts": {"p": "Text: "}, "default_prompt_name": "p", "truncate_dim": 5}
    folder = declare(
        CLS,
        ["Dense", "Normalize"],
        sentence_bert_config={"do_lower_case": True},
        config_sentence_transformers=general,
        **{"2_Dense/config": {"activation_function": "torch.nn.modules.activation.Tanh"}},
    )
    weight, bias = torch.linspace(-0.2, 0.3, 8 * 32).reshape(8, 32).sin(), torch.arange(8.0) / 9
    save_file({"linear.weight": weight, "linear.bias": bias}, folder / "2_Dense/model.safetensors")
    read = [f"text: {text.lower()}" for text in TEXTS]
    assert vectors(folder) == expected(plain, lambda x: (weight @ x[0] + bias).tanh()[:5], read)
    assert vectors(folder, []).shape == (0, 5)


def test_text_beyond_the_declared_length_is_read_in_windows(declare):
    folder = declare(CLS, sentence_bert_config={"max_seq_length": 8})
    assert load_model(locate(str(folder)), "sentence_encoder").window == 8
    first, second = vectors(folder, [f"{'Rain fell. ' * 9}{end}" for end in ("Snow", "Hail")])
    assert not np.allclose(first, second, atol=1e-3)


def test_the_default_model_is_read_at_its_declared_length():
    assert qe.Supert(model=need_model(MINILM)).loaded().window == 256


@pytest.mark.parametrize(
    ("pooling", "later", "files", "cause"),
    [
        ({"pooling_mode": "median"}, [], {}, "its pooling is 'median'"),
        (CLS, ["LSTM"], {}, "a module of the class LSTM"),
        (CLS, ["Dense"], {"2_Dense/config": {}}, "no 2_Dense/model.safetensors"),
        (CLS, ["Dense"], {"2_Dense/config": {"use_residual": True}}, "sets use_residual"),
        (CLS, ["Dense"], {"2_Dense/config": {"activation_function": "my.Tanh"}}, "is my.Tanh"),
        (CLS, [], {"sentence_bert_config": {"model_args": {"a": 1}}}, "sets model_args"),
        (
            {"include_prompt": False},
            [],
            {"config_sentence_transformers": {"prompts": {"p": "a"}, "default_prompt_name": "p"}},
            "leaves its prompt out",
        ),
    ],
)
def test_what_cannot_be_followed_is_refused(declare, pooling, later, files, cause):
    metric = qe.Sms(vectors=declare(pooling, later, **files))
    with pytest.raises(qe.ResourceError, match=f"{cause}.* set pooling=mean"):
        metric.load()
    metric.with_options(pooling="mean").load()


def test_a_signature_without_the_option_averages_and_keeps_its_revision(plain, declare):
    texts = ["Heavy rain fell"], ["Snow came down"]
    metric = qe.Sms(vectors=declare(CLS))
    averaged = metric.with_options(pooling="mean")
    assert "pooling" not in averaged.signature
    as_plain, _ = score_rows(qe.Sms(vectors=plain), *texts)
    assert score_rows(averaged.signature, *texts)[0] == pytest.approx(as_plain, abs=1e-6)
    assert score_rows(metric, *texts)[0] != pytest.approx(as_plain, abs=1e-3)

    before = metric.signature
    changed = qe.Sms(vectors=declare({"pooling_mode": "max"}))
    assert changed.signature != before
    assert changed.with_options(pooling="mean").signature == averaged.signature


@pytest.mark.parametrize("name", ["l21", "qfocus", "supert", "rouge_we"])
def test_every_user_of_a_sentence_model_follows_it(declare, name):
    option = {"qfocus": "encoder", "rouge_we": "vectors"}.get(name, "model")
    built = qe.summarizer(name) if name == "l21" else qe.metric(name)
    only = {"only": ["non_redundancy"], "precision": "float32"} if name == "qfocus" else {}
    model = built.with_options(**only, **{option: declare(CLS)}).loaded(option)
    assert embed(model, TEXTS) == expected(model.checkpoint.folder, lambda tokens: tokens[0])

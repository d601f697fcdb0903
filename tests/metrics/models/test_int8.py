import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

import qmds_eval as qe
from qmds_metrics.kernels.quantization import ROTATION_GAIN, ZERO_POINT, quantize, rotate
from qmds_metrics.models import linear
from qmds_metrics.models.encoder import TOKEN_CACHE
from qmds_metrics.models.hub import locate
from qmds_metrics.models.int8 import convert_weights
from qmds_metrics.models.model import _AUTO_CLASSES, _load, load_model
from qmds_metrics.models.nli import NLI_MODEL, infer
from tests.support.models import ROBERTA, need_model, normal, score_rows, tiny_network

pytestmark = pytest.mark.neural

IDS = [list(range(5, 40)), [7, 9, 11]]
DEMO = list(qe.dataset("demo"))[::3]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """An empty cache folder. The result lists the conversions in it."""
    monkeypatch.setenv("QMDS_EVAL_CACHE", str(tmp_path / "cache"))
    return lambda: sorted((tmp_path / "cache").glob("int8-v1/*.safetensors"))


def states(model):
    with model.running():
        return model.forward.hidden_states(IDS, [3])[3]


def load_again(path):
    """Load a model as a new process would."""
    return _load.__wrapped__(locate(path), "encoder", "cpu", "int8")


def relative_error(found, expected):
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def int8_product(weights, rows, sizes):
    layer = torch.nn.Linear(*weights.T.shape, bias=False)
    linear.use_int8(layer, lambda: convert_weights(weights, sizes))
    return layer(torch.from_numpy(rows)).numpy()


@settings(max_examples=20, deadline=None)
@given(st.integers(1, 300))
def test_the_rotation_keeps_inner_products(quarter):
    rows, ones = normal(3, 4 * quarter), np.ones(4 * quarter, np.float32)
    rotated = rotate(rows, ones).astype(np.float64)
    assert rotated @ rotated.T / ROTATION_GAIN == pytest.approx(rows @ rows.T, abs=1e-3)


def test_each_row_is_rounded_on_its_own_scale():
    rows, factors = normal(4, 64) * np.float32([[1], [1e-6], [1e6], [0]]), normal(64, seed=1)
    integers, scales = quantize(rows, factors)
    steps = integers.astype(int) - ZERO_POINT
    assert np.abs(steps).max(axis=1).tolist() == [127, 127, 127, 0]
    assert np.abs(steps - rotate(rows, factors) / scales[:, None]).max() <= 0.5001


def test_outlying_channels_leave_the_others_their_precision():
    rows, weights = normal(20, 768), normal(64, 768, seed=1)
    rows[:, [77, 588]] += 60
    weights[:, [77, 588]] = 0
    # One scale for each row, with nothing else, has an error of 0.14.
    assert relative_error(int8_product(weights, rows, np.abs(rows[0])), rows @ weights.T) < 0.02


def test_the_largest_inputs_overflow_no_sum():
    converted = convert_weights(normal(32, 256), np.ones(256, np.float32))
    neighbours = converted.integers[::2].astype(int) + converted.integers[1::2]
    assert 255 * np.abs(neighbours).max() in range(255 * 126, 2**15)
    # Undoing the rotation gives a row that is rounded to 255 in every channel.
    rotation = rotate(np.eye(256, dtype=np.float32), converted.factors)
    row = np.linalg.solve(rotation.T, np.ones(256)).astype(np.float32)[None]
    found = int8_product(normal(32, 256), row, np.ones(256, np.float32))
    assert found[0] == pytest.approx(converted.integers.sum(axis=0) * converted.scales, abs=1e-5)


def test_bertscore_is_near_float32_and_ignores_its_batch():
    metric = qe.BertScore(model=need_model(ROBERTA))
    int8 = metric.with_options(precision="int8")
    texts = [row.summary for row in DEMO], [row.references[0] for row in DEMO]
    together = score_rows(int8, *texts)[0]
    assert 1e-5 < np.abs(together - score_rows(metric, *texts)[0]).max() < 0.003
    assert "precision=int8" in int8.signature
    for row in (0, len(DEMO) - 1):
        TOKEN_CACHE.clear()
        alone = score_rows(int8, *([each[row]] for each in texts))[0]
        assert alone[0] == pytest.approx(together[row], abs=1e-6)


@pytest.mark.parametrize("cores", [2], indirect=True)
def test_a_lone_text_is_rounded_as_in_a_batch_on_any_number_of_cores(cores):
    model = load_model(locate(need_model(NLI_MODEL)), "classifier", precision="int8")
    pairs = [(row.references[0], row.summary) for row in DEMO[:2]]
    alone, together = model.classify_pairs(pairs[:1]), model.classify_pairs(pairs)
    assert alone[0] == pytest.approx(together[0], abs=1e-5)


@pytest.mark.parametrize("family", ["bert", "deberta-v2"])
def test_a_classifier_reads_a_text_alone_as_beside_others_of_its_length(tmp_path, stored, family):
    sizes = {"hidden_size": 128, "pooler_hidden_size": 128}
    path = tiny_network(tmp_path, family, _AUTO_CLASSES["classifier"], **sizes)
    model = load_model(locate(path), "classifier", precision="int8")
    ids = list(np.random.default_rng(0).integers(5, 90, (1000, 12)))

    def classify(batch):
        return torch.cat(list(model.forward.logits(batch, [[0]] * len(batch))))

    alone = model.map(lambda batch: [classify([each])[0] for each in batch], ids)
    assert np.array(alone) == pytest.approx(np.array(model.map(classify, ids)), abs=1e-5)


def test_entailment_is_near_float32():
    pairs = [("Ann opened two bridges.", x) for x in ("A bridge opened.", "Ann opened none.", "Hi")]
    checkpoint = locate(need_model(NLI_MODEL))
    exact, rounded = (
        np.exp(infer(load_model(checkpoint, "classifier", precision=precision), pairs))
        for precision in ("float32", "int8")
    )
    assert 0 < np.abs(exact - rounded).max() < 0.03


@pytest.mark.parametrize(
    ("family", "head"),
    [
        ("bert", "masked_lm"),
        ("gpt2", "causal_lm"),
        ("llama", "causal_lm"),
        ("mpnet", "encoder"),
        ("t5", "encoder"),
        ("t5", "seq2seq"),
    ],
)
def test_every_kind_of_model_runs_in_int8(tmp_path, stored, family, head):
    loaded_as = "seq2seq" if family == "t5" else head
    path = tiny_network(tmp_path, family, _AUTO_CLASSES[loaded_as], initializer_range=0.05)
    outputs = []
    for precision in ("float32", "int8"):
        model = load_model(locate(path), head, precision=precision)
        inputs = model.forward.inputs(IDS[:1])
        more = {"decoder_input_ids": inputs["input_ids"]} if head == "seq2seq" else {}
        with model.running():
            outputs.append(model.network(**inputs, **more)[0].numpy())
    assert 1e-4 < relative_error(*outputs) < 0.05


def test_a_model_whose_work_is_in_other_layers_is_refused(tmp_path, stored):
    path = tiny_network(tmp_path, "squeezebert", embedding_size=32)
    with pytest.raises(
        qe.ResourceError, match=r"squeezebert model has \d\d% of its weights in other"
    ):
        load_model(locate(path), precision="int8")
    assert not stored()


def test_int8_is_refused_on_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(qe.InputError, match=r"only on the CPU\. On cuda:0, use bfloat16"):
        load_model(locate(tiny_network(tmp_path, "bert")), device="cuda", precision="int8")


def test_a_conversion_is_stored_by_revision_and_mended_if_cut(tmp_path, stored, caplog):
    path = tiny_network(tmp_path / "model", "bert")
    first = states(load_again(path))
    (file,) = stored()
    assert file.name.startswith(locate(path).revision)
    assert torch.equal(states(load_again(path)), first)
    assert caplog.text.count("Converting") == 1

    file.write_bytes(file.read_bytes()[:-100])
    assert torch.equal(states(load_again(path)), first)
    load_again(tiny_network(tmp_path / "other", "bert", initializer_range=0.1))
    assert (caplog.text.count("Converting"), len(stored())) == (3, 2)


def test_a_cache_that_cannot_be_written_is_explained(tmp_path, stored):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(qe.ResourceError, match="Set QMDS_EVAL_CACHE to a writable folder"):
        load_again(tiny_network(tmp_path / "model", "bert"))


def test_two_processes_that_start_together_convert_once(tmp_path, stored):
    script = """
import sys
from qmds_metrics.models import hub, int8, model
from transformers import AutoTokenizer, BertModel
print(flush=True), input()
loaded = model.load_model(hub.locate(sys.argv[1]), precision="int8")
with loaded.running():
    print(loaded.forward.hidden_states([[5, 6, 7]], [3])[3].tolist())
"""
    command = [sys.executable, "-c", script, tiny_network(tmp_path / "model", "bert")]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    processes = [subprocess.Popen(command, text=True, **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    (first, first_log), (second, second_log) = (each.communicate() for each in processes)
    assert [each.returncode for each in processes] == [0, 0]
    assert (first, (first_log + second_log).count("Converting")) == (second, 1)


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
@pytest.mark.usefixtures("cores")
def test_a_copy_trains_in_float32_and_then_runs_its_new_weights(tmp_path, stored, precision):
    path = tiny_network(tmp_path / "model", "bert")
    model = load_model(locate(path), precision=precision)
    before, private = states(model), model.trainable_copy()
    plain = transformers.AutoModel.from_pretrained(path)
    assert all(map(torch.equal, private.network.parameters(), plain.parameters()))
    with private.running(gradients=True):
        private.forward.hidden_states(IDS, [3])[3][:, 0].sum().backward()
        torch.optim.SGD([private.network.encoder.layer[2].output.dense.weight], lr=0.01).step()
    trained = states(private)
    private.finish_training(precision)
    assert relative_error(trained, before.float()) > 0.2
    low, high = (0, 1e-5) if precision == "float32" else (1e-3, 0.05)
    assert low <= relative_error(states(private).float(), trained) < high
    assert torch.equal(states(model), before)

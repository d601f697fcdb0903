import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import qmds_eval as qe
from qmds_metrics.models.encoder import TOKEN_CACHE
from qmds_metrics.models.hub import locate
from qmds_metrics.models.model import load_model
from qmds_reference.originals.original import NoOriginalError, original_of
from tests.support.models import ROBERTA, score_rows, tiny_model

pytestmark = pytest.mark.neural

IDS = [[101, *range(2000, 2020), 102], [101, 2023, 102]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("tiny"))


def states(model):
    with model.running():
        return model.network(**model.forward.inputs(IDS)).last_hidden_state


def test_a_model_is_loaded_once_and_silently(folder, capfd):
    capfd.readouterr()
    with ThreadPoolExecutor(4) as pool:
        models = set(pool.map(lambda _: load_model(locate(folder)), range(4)))
    assert len(models) == 1
    assert capfd.readouterr() == ("", "")


def test_an_untrained_head_is_refused(folder):
    with pytest.raises(qe.ResourceError, match="no trained weights for classifier"):
        load_model(locate(folder), "classifier")


def test_damaged_weights_are_explained(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "model.safetensors").write_bytes(b"not weights")
    with pytest.raises(qe.ResourceError, match="Cannot load"):
        load_model(locate(str(copy)))


def test_code_that_comes_with_a_model_is_not_run(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    config = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.C", "AutoModel": "mine.M"}}
    (copy / "config.json").write_text(json.dumps(config), encoding="utf-8")
    (copy / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')", encoding="utf-8")
    with pytest.raises(qe.ResourceError, match="Cannot load"):
        load_model(locate(str(copy)))
    assert not (tmp_path / "ran").exists()


def test_the_window_comes_from_the_configuration_if_the_tokenizer_has_none(tmp_path):
    path = tiny_model(tmp_path, ROBERTA, window=int(1e30), max_position_embeddings=34)
    assert load_model(locate(path)).window == 32
    texts = ["Prices rose", "Prices rose " * 40]
    scores, _ = score_rows(qe.BertScore(model=path, layer=2), texts, texts)
    assert scores == pytest.approx(1, abs=1e-5)


def test_training_a_copy_leaves_the_shared_model_alone(folder):
    model = load_model(locate(folder))
    before = states(model)
    copy = model.trainable_copy()
    with copy.running(gradients=True):
        copy.network(**copy.forward.inputs(IDS)).last_hidden_state[..., 0].sum().backward()
        torch.optim.SGD(copy.network.parameters(), lr=0.1).step()
    assert torch.equal(states(model), before)
    assert not torch.allclose(states(copy), before, atol=1e-3)


def test_a_real_failure_to_allocate_halves_the_batch(folder):
    def run(batch):
        torch.empty(2**55 if len(batch) > 2 else 1)
        return [len(batch)] * len(batch)

    assert load_model(locate(folder)).map(run, ["text"] * 8) == [2] * 8


def test_a_callers_autocast_changes_nothing(folder):
    model = load_model(locate(folder))
    with torch.autocast("cpu", torch.bfloat16):
        inside = states(model)
    assert torch.equal(inside, states(model))


def test_threads_get_the_scores_of_a_single_one(folder):
    def work(job):
        metric = qe.BertScore(model=folder, layer=job % 3, label="x")
        return score_rows(metric, [f"Prices rose by {job}", "It rained"], ["Prices fell"] * 2)[0]

    alone = list(map(work, range(12)))
    TOKEN_CACHE.clear()
    with ThreadPoolExecutor(4) as pool:
        assert np.array(list(pool.map(work, range(12)))) == pytest.approx(np.array(alone), abs=1e-5)


def test_devices_are_checked_and_stay_out_of_the_signature(folder, monkeypatch):
    assert qe.Supert(model=folder, device="cuda").signature == qe.Supert(model=folder).signature
    with pytest.raises(qe.InputError, match="cpu, cuda, cuda:N or mps"):
        qe.metric("bertscore(device=gpu)")
    monkeypatch.setenv("QMDS_EVAL_DEVICE", "cuda:99")
    with pytest.raises(qe.ResourceError, match="no device cuda:99"):
        load_model(locate(folder))
    assert load_model(locate(folder), device="cpu").device == "cpu"


def test_without_the_extra_metrics_are_built_and_then_say_what_to_install():
    script = """
import sys
for package in "torch transformers huggingface_hub gensim ot spacy sklearn".split():
    sys.modules[package] = None
import qmds_eval as qe
for name in "bertscore moverscore sms rouge_we s3 blanc supert anchored_rouge".split():
    metric = qe.metric(name)
    assert metric.columns
    try:
        metric.load()
    except qe.ResourceError as error:
        print(error)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ran.stdout.count('pip install ".[neural]"') == 8


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation_internal"])
@pytest.mark.parametrize("kernel", ["kernels-community/vllm-flash-attn3", "flash_attention_2"])
def test_a_kernel_that_the_configuration_names_is_not_fetched(tmp_path, monkeypatch, key, kernel):
    folder = tiny_model(tmp_path)
    config = json.loads((tmp_path / "config.json").read_bytes()) | {key: kernel}
    (tmp_path / "config.json").write_text(json.dumps(config), encoding="utf-8")
    asked = []
    fetcher = "transformers.integrations.hub_kernels.get_kernel"
    monkeypatch.setattr(fetcher, lambda name, **_: asked.append(name), raising=False)
    assert states(load_model(locate(folder))).isfinite().all()
    with pytest.raises(NoOriginalError, match="would download a kernel"):
        original_of(qe.BertScore(model=folder, layer=1))
    assert not asked


@pytest.mark.parametrize(
    ("file", "added", "cause"),
    [
        ("config.json", {"quantization_config": {"quant_method": "mxfp4"}}, "it is quantized"),
        ("adapter_config.json", {}, "PEFT adapter"),
        ("custom_generate/generate.py", {}, "its own code"),
        ("config.json", {"model_type": "lightglue"}, "LightGlue"),
        ("config.json", {"vision_config": {"model_type": "lightglue"}}, "LightGlue"),
    ],
)
def test_a_model_that_needs_code_or_an_adapter_is_refused(folder, tmp_path, file, added, cause):
    copy = shutil.copytree(folder, tmp_path / "copy")
    config = json.loads((copy / "config.json").read_bytes()) | added
    (copy / file).parent.mkdir(exist_ok=True)
    (copy / file).write_text(json.dumps(config), encoding="utf-8")
    with pytest.raises(qe.ResourceError, match=cause):
        load_model(locate(str(copy)))

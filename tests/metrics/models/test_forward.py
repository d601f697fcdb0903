"""Our forward passes and beam search, beside those of transformers on the CPU.

With QMDS_EVAL_DEVICE=cuda, ours run on the GPU.
"""

import numpy as np
import pytest
import torch
import transformers

from qmds_metrics.models import beam_search, padded
from qmds_metrics.models.hub import locate
from qmds_metrics.models.model import _AUTO_CLASSES, load_model
from tests.support.models import need_model, tiny_network

pytestmark = pytest.mark.neural

# Two have the same length, and one is beyond DeBERTa's exact distances.
LENGTHS = (70, 9, 9, 1, 23)
IDS = [np.random.default_rng(row).integers(5, 90, size) for row, size in enumerate(LENGTHS)]

PACKED = [
    *(("bert", head) for head in ("encoder", "classifier", "masked_lm", "reader")),
    *(("roberta", head) for head in ("encoder", "classifier", "masked_lm", "reader")),
    *(("deberta-v2", head) for head in ("encoder", "classifier", "reader")),
    *(("distilbert", head) for head in ("encoder", "masked_lm", "reader")),
    *(("electra", head) for head in ("encoder", "classifier", "reader")),
    ("gpt2", "encoder"),
    ("gpt2", "causal_lm"),
    ("camembert", "classifier"),
    ("xlm-roberta", "encoder"),
]
PADDED = [
    ("mpnet", "encoder"),
    ("deberta", "encoder"),
    ("distilbert", "classifier"),
    ("electra", "masked_lm"),
    ("albert", "reader"),
    ("llama", "causal_lm"),
    # Its head uses the vocabulary's weights without calling their layer.
    ("mobilebert", "masked_lm"),
    # Padding would change what these give.
    ("convbert", "reader"),
    ("fnet", "encoder"),
    ("nystromformer", "masked_lm"),
    ("gpt2", "classifier"),
    ("llama", "classifier"),
    ("xlnet", "classifier"),
]


def both(folder, family, head, **settings):
    path = tiny_network(folder, family, _AUTO_CLASSES[head], **settings)
    theirs = getattr(transformers, _AUTO_CLASSES[head]).from_pretrained(path).requires_grad_(False)
    return load_model(locate(path), head), theirs


def alone(network, ids, **more):
    return network(input_ids=torch.tensor(ids)[None], return_dict=True, **more)


def assert_same_states(model, theirs):
    layers = [0, 2, 3] if model.family != "mpnet" else [1, 2]
    expected = [alone(theirs, ids, output_hidden_states=True).hidden_states for ids in IDS]
    with model.running():
        found = model.forward.hidden_states(IDS, layers)
    for layer in layers:
        whole = torch.cat([each[layer][0] for each in expected])
        torch.testing.assert_close(found[layer].cpu(), whole, atol=2e-5, rtol=0)


def assert_same_logits(model, theirs):
    head, typed = model.forward.head, model.family in ("bert", "electra", "albert")
    segments = [np.arange(len(ids)) // 6 % 2 for ids in IDS]
    positions = [[0] if head == "classifier" else list(range(0, len(ids), 4)) for ids in IDS]
    expected = []
    for ids, types, places in zip(IDS, segments, positions, strict=True):
        output = alone(
            theirs, ids, **({"token_type_ids": torch.tensor(types)[None]} if typed else {})
        )
        logits = torch.stack(output[:2], dim=-1) if head == "reader" else output.logits
        expected.append(logits if head == "classifier" else logits[0, places])
    with model.running():
        found = torch.cat(list(model.forward.logits(IDS, positions, segments if typed else None)))
    torch.testing.assert_close(found.cpu(), torch.cat(expected), atol=5e-5, rtol=0)


@pytest.mark.parametrize(("family", "head"), PACKED + PADDED)
@pytest.mark.parametrize("cores", [1, 2], indirect=True)
def test_a_batch_gives_what_transformers_gives_for_each_sequence(tmp_path, family, head, cores):
    model, theirs = both(tmp_path, family, head)
    assert model.forward.pads == ((family, head) in PADDED)
    (assert_same_states if head == "encoder" else assert_same_logits)(model, theirs)


@pytest.mark.parametrize(
    ("family", "unusual"),
    [
        ("bert", {"is_decoder": True}),
        ("bert", {"is_causal": True}),
        ("distilbert", {"is_causal": True}),
        ("gpt2", {"is_causal": False}),
        ("albert", {"return_dict": False}),
        ("deberta-v2", {"conv_kernel_size": 3}),
        ("deberta-v2", {"share_att_key": False}),
        ("deberta-v2", {"pos_att_type": ["c2p"]}),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}),
    ],
)
def test_an_unusual_configuration_is_left_to_transformers(tmp_path, family, unusual):
    model, theirs = both(tmp_path, family, "encoder", **unusual)
    assert model.forward.pads
    assert_same_states(model, theirs)


@pytest.mark.parametrize(
    ("family", "unusual"),
    [
        ("bert", {"hidden_act": "silu", "layer_norm_eps": 0.1}),
        ("gpt2", {"activation_function": "relu", "n_inner": 20}),
        ("deberta-v2", {"embedding_size": 16, "position_biased_input": True}),
        ("deberta-v2", {"position_buckets": -1, "max_relative_positions": 8}),
        # With more buckets than positions, the farthest distance does not have the last bucket.
        ("deberta-v2", {"max_relative_positions": 8}),
    ],
)
@pytest.mark.parametrize("cores", [1, 2], indirect=True)
def test_an_unusual_configuration_that_is_packed_is_followed(tmp_path, family, unusual, cores):
    model, theirs = both(tmp_path, family, "encoder", **unusual)
    assert not model.forward.pads
    assert_same_states(model, theirs)


@pytest.mark.parametrize("family", sorted(padded._IGNORE_PADDING))
def test_the_architectures_that_are_padded_ignore_it(tmp_path, family):
    path = tiny_network(tmp_path, family, "AutoModelForSequenceClassification")
    network = transformers.AutoModelForSequenceClassification.from_pretrained(path)
    forward = padded.PaddedPass(network.requires_grad_(False), "classifier", padding_id=4)
    # BART and T5 classify a text at its end token.
    ids = [np.r_[each, 1 if family == "t5" else 2] for each in IDS]
    (found,) = forward.logits(ids, [[0]] * len(ids))
    expected = torch.cat([alone(network, each).logits for each in ids])
    torch.testing.assert_close(found, expected, atol=5e-5, rtol=0)


@pytest.mark.parametrize("family", ["gpt2", "deberta-v2", "mpnet", "llama"])
@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.usefixtures("cores")
def test_a_sequence_may_have_no_tokens(tmp_path, monkeypatch, family, precision):
    monkeypatch.setenv("QMDS_EVAL_CACHE", str(tmp_path / "cache"))
    model = load_model(locate(tiny_network(tmp_path, family)), device="cpu", precision=precision)
    with model.running():
        found = [model.forward.hidden_states(ids, [2])[2] for ids in ([[]], [[], IDS[1], []])]
        expected = model.forward.hidden_states(IDS[1:2], [2])[2]
    assert found[0].shape == (0, 32)
    torch.testing.assert_close(found[1], expected)


@pytest.mark.parametrize("beams", [1, 2, 4])
@pytest.mark.parametrize(
    ("name", "most_tokens"), [("google/flan-t5-small", 12), ("google-t5/t5-small", 11)]
)
def test_beam_search_writes_what_transformers_does(name, most_tokens, beams):
    model = load_model(locate(need_model(name)), "seq2seq")
    prompts = [
        "translate English to German: The bridge is open.",
        "Is the sea wet?",
        "summarize: The mayor of Lima opened two bridges on Friday, after three years of work.",
    ]
    ids = model.tokenizer(prompts)["input_ids"]
    assert beam_search.can_search(model.network)
    expected = [model.generate([x], num_beams=beams, max_new_tokens=most_tokens)[0] for x in ids]
    with model.running():
        found = beam_search.search(model.network, model.forward.inputs(ids), beams, most_tokens)
    assert found == expected
    assert len(set(map(len, found))) > 1


@pytest.mark.parametrize("beams", [1, 3, 5])
def test_beam_search_agrees_on_random_prompts(tmp_path, beams):
    # With so few words, some texts end before the limit.
    model, theirs = both(tmp_path, "t5", "seq2seq", vocab_size=12, initializer_range=0.4)
    for network in (model.network, theirs):
        network.generation_config.update(eos_token_id=5)
    random = np.random.default_rng(0)
    prompts = [random.integers(2, 12, random.integers(1, 30)) for _ in range(40)]
    settings = {"num_beams": beams, "max_new_tokens": 15}
    expected = [theirs.generate(torch.tensor(x)[None], **settings)[0].tolist() for x in prompts]
    assert model.search(prompts, beams, most_tokens=15) == expected
    assert min(map(len, expected)) < max(map(len, expected)) == 16


@pytest.mark.parametrize(
    "own",
    [
        {"num_beams": 1},
        {"num_beams": 3},
        {"num_beams": 5, "early_stopping": True, "length_penalty": 2.0, "forced_bos_token_id": 0},
    ],
)
def test_beam_search_agrees_on_bart(tmp_path, own):
    settings = {"vocab_size": 12, "init_std": 0.4, "forced_eos_token_id": None}
    model, theirs = both(tmp_path, "bart", "seq2seq", scale_embedding=True, **settings)
    for network in (model.network, theirs):
        network.generation_config.update(eos_token_id=5, **own)
    random = np.random.default_rng(0)
    prompts = [random.integers(3, 12, random.integers(1, 30)) for _ in range(20)]
    expected = [
        theirs.generate(torch.tensor(x)[None], max_new_tokens=15)[0].tolist() for x in prompts
    ]
    assert beam_search.can_search(model.network, ["num_beams"])
    with model.running():
        inputs = model.forward.inputs(prompts)
        assert beam_search.search(model.network, inputs, own["num_beams"], 15) == expected
    assert len(set(map(len, expected))) > 1


def test_a_model_with_settings_of_its_own_generates_through_transformers(tmp_path):
    path = tiny_network(tmp_path, "t5", "AutoModelForSeq2SeqLM")
    settings = transformers.GenerationConfig.from_pretrained(path)
    settings.forced_eos_token_id = 77
    settings.save_pretrained(path)
    written = load_model(locate(path), "seq2seq").search(IDS[1:3], beams=2, most_tokens=3)
    assert [ids[-1] for ids in written] == [77, 77]


@pytest.mark.parametrize(
    "own",
    [
        {"decoder_start_token_id": None, "bos_token_id": 7},
        {"num_beams": 2, "num_return_sequences": 2},
        {"return_dict_in_generate": True},
    ],
)
def test_a_search_gives_the_best_text_whatever_the_models_settings(tmp_path, own):
    model, theirs = both(tmp_path, "t5", "seq2seq")
    for network in (model.network, theirs):
        network.generation_config.update(**own)
    settings = {"num_beams": 2, "max_new_tokens": 3, "return_dict_in_generate": True}
    written = theirs.generate(torch.tensor(np.array(IDS[1:3])), **settings).sequences
    best = written[:: own.get("num_return_sequences", 1)]
    assert model.search(IDS[1:3], beams=2, most_tokens=3) == best.tolist()

import gc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qmds_eval as qe
from qmds_eval.testing.sample import SAMPLE
from qmds_metrics.models.cache import VectorCache
from qmds_metrics.models.encoder import Encoder
from qmds_metrics.models.hub import locate
from qmds_metrics.models.model import load_model
from qmds_metrics.models.sentences import embed
from qmds_metrics.models.tokens import Tokens
from tests.support.models import MINILM, need_model, spy_on_layers, tiny_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("tiny"), window=64, num_hidden_layers=4)


@given(st.integers(0, 400), st.integers(3, 64))
def test_windows_fit_overlap_and_cover_each_token_once(length, window):
    ids = np.array([-1, *range(length), -2])
    windows = list(Tokens(ids, slice(1, length + 1)).windows(window))
    assert np.concatenate([each[stretch] for each, stretch in windows]).tolist() == ids.tolist()
    assert all(len(each) <= window and (each[0], each[-1]) == (-1, -2) for each, _ in windows)
    for (before, _), (after, _) in zip(windows, windows[1:], strict=False):  # noqa: RUF007
        assert before[-2] - after[1] + 1 >= (window - 2) // 4


def test_the_cache_drops_what_was_used_longest_ago():
    cache = VectorCache(100_000)
    for key in "abc":
        cache.get("a")
        cache.put(key, np.zeros(10_000, np.float32))
    assert [cache.get(key) is not None for key in "abc"] == [True, False, True]


@pytest.mark.neural
@pytest.mark.parametrize("layers", [[2], [1, -1], [0, 3]])
def test_layers_are_those_of_transformers(folder, layers, monkeypatch):
    spy_on_layers(monkeypatch)
    model, texts = load_model(locate(folder)), ["A bridge opened on Monday.", "It rained."]
    for text, encoding in zip(texts, Encoder(model, layers).encode(texts), strict=True):
        with model.running():
            inputs = model.tokenizer(text, return_tensors="pt")
            expected = model.network(**inputs, output_hidden_states=True).hidden_states
        for layer, vectors in zip(layers, encoding.layers, strict=True):
            assert vectors == pytest.approx(expected[layer][0].numpy(), abs=1e-5)


@pytest.mark.neural
def test_later_layers_are_not_run(folder):
    gc.collect()
    model, ran = load_model(locate(folder)), []
    with model.network.transformer.layer[2].ffn.register_forward_pre_hook(lambda *_: ran.append(1)):
        Encoder(model, [2]).encode(["A text that no other test has."])
    assert not ran


@pytest.mark.neural
def test_each_text_is_encoded_once_for_all_metrics_and_systems(folder, monkeypatch):
    gc.collect()
    computed = spy_on_layers(monkeypatch)
    metrics = [
        qe.BertScore(model=folder, layer=2),
        qe.MoverScore(model=folder),
        qe.AnchoredRouge(model=folder, layer=3),
    ]
    qe.score(examples=SAMPLE, metrics=metrics, batch_size=1)
    texts = {text for row in SAMPLE for text in (row.summary, *row.references, *row.documents)}
    assert list(Counter(ids for ids, _ in computed).values()) == [1] * len(texts)
    assert all(layers == {2, 3, 4} for _, layers in computed)


@pytest.mark.neural
def test_a_layer_that_the_model_lacks_is_refused(folder):
    with pytest.raises(qe.InputError, match="has layers 0 to 4, so it cannot give layer 9"):
        qe.BertScore(model=folder, layer=9).load()


@pytest.mark.neural
def test_sentence_vectors_are_those_of_sentence_transformers():
    # The similarities that Sentence Transformers' quickstart prints for this model.
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    model = load_model(locate(need_model(MINILM)))
    vectors = embed(model, texts)
    expected = [[1, 0.6660, 0.1046], [0.6660, 1, 0.1411], [0.1046, 0.1411, 1]]
    assert vectors @ vectors.T == pytest.approx(np.array(expected), abs=1e-4)
    assert embed(model, []).shape == (0, 384)


def test_an_array_larger_than_the_cache_is_returned_and_evicts_nothing():
    cache = VectorCache(1_000)
    cache.put("small", np.zeros(10, np.float32))
    (found,) = cache.cached(None, ["large"], lambda model, items: [np.ones(1_000, np.float32)])
    assert (found.sum(), cache.get("small") is not None) == (1_000, True)

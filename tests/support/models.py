"""Models for tests: real ones that skip when they cannot be had, and tiny random ones."""

from contextlib import contextmanager

import numpy as np
import pytest

from qmds_eval.scoring.score import score
from qmds_metrics.errors import ResourceError
from qmds_metrics.models.hub import locate

DISTILBERT = "distilbert/distilbert-base-uncased"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BERT = "google-bert/bert-base-uncased"
ROBERTA = "FacebookAI/roberta-base"


def need_model(name):
    """Return a hub name once its files are here, or skip the test with the reason."""
    try:
        locate(name)
    except ResourceError as error:
        pytest.skip(f"needs the model {name}: {error}")
    return name


@contextmanager
def _random_network(config, auto_class, settings):
    """Yield a small network. Random numbers are seeded within the block alone."""
    import torch
    import transformers

    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    sizes |= {"intermediate_size": 64, "initializer_range": 0.2}
    for name, value in (sizes | settings).items():
        setattr(config, name, value)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield getattr(transformers, auto_class).from_config(config)


def tiny_model(folder, like=DISTILBERT, auto_class="AutoModel", window=None, **settings):
    """Save a small random network with the architecture and tokenizer of `like`; return its path.

    `settings` replace those of the configuration, such as `num_hidden_layers=6`.
    """
    import transformers

    source = locate(need_model(like)).folder
    config = transformers.AutoConfig.from_pretrained(source)
    with _random_network(config, auto_class, {"hidden_dim": 64} | settings) as network:
        network.save_pretrained(folder)
    limit = {"model_max_length": window} if window else {}
    transformers.AutoTokenizer.from_pretrained(source, **limit).save_pretrained(folder)
    return str(folder)


def score_rows(metric, summaries, references=None, documents=None):
    """Score parallel lists; return a row of scores for each summary, and the warnings by code."""
    result = score(summaries=summaries, references=references, documents=documents, metrics=metric)
    table = np.column_stack(list(result.per_example.values()))
    return table, {warning.code: warning for warning in result.warnings}


def spy_on_layers(monkeypatch):
    """Return a list that gets `(token ids, layers)` for each text that an `Encoder` computes."""
    from qmds_metrics.models import encoder

    computed, read_layers = [], encoder.read_layers

    def spy(model, sequences, layers):
        computed.extend((tuple(ids.tolist()), set(layers)) for ids in sequences)
        return read_layers(model, sequences, layers)

    encoder.TOKEN_CACHE.clear()
    monkeypatch.setattr(encoder, "read_layers", spy)
    return computed


_TINY_SETTINGS = {
    "albert": {"embedding_size": 16},
    "bart": {
        "decoder_layers": 2,
        "decoder_attention_heads": 4,
        "decoder_ffn_dim": 32,
        "encoder_ffn_dim": 32,
    },
    "convbert": {"embedding_size": 32},
    "deberta": {
        "relative_attention": True,
        "pos_att_type": ["c2p", "p2c"],
        "pooler_hidden_size": 32,
    },
    "deberta-v2": {
        "relative_attention": True,
        "pos_att_type": ["c2p", "p2c"],
        "share_att_key": True,
        "position_buckets": 32,
        "norm_rel_ebd": "layer_norm",
        "position_biased_input": False,
        "pooler_hidden_size": 32,
    },
    "distilbert": {"hidden_dim": 64},
    "electra": {"embedding_size": 16},
    "llama": {"num_key_value_heads": 2, "head_dim": 16},
    "longformer": {"attention_window": 8},
    "mobilebert": {"embedding_size": 16, "intra_bottleneck_size": 16, "true_hidden_size": 16},
    "modernbert": {"num_hidden_layers": 3, "local_attention": 8, "pad_token_id": 0},
    "t5": {"d_ff": 64, "d_kv": 16, "num_decoder_layers": 2, "decoder_start_token_id": 0},
    "xlnet": {"d_model": 32, "n_head": 2, "d_inner": 64},
}


def normal(*shape, seed=0):
    """Return a seeded float32 array from the standard normal distribution."""
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def tiny_network(folder, family, auto_class="AutoModel", **settings):
    """Save a small random network of any architecture, with a tokenizer that maps `w7` to 7."""
    import tokenizers
    import transformers

    config = transformers.AutoConfig.for_model(family, **_TINY_SETTINGS.get(family, {}))
    settings = {"num_hidden_layers": 3, "vocab_size": 100} | settings
    with _random_network(config, auto_class, settings) as network:
        for name, values in network.state_dict().items():
            # Left at 0 and 1, biases and gains would hide a step that skips them or mixes them up.
            # T5 ignores `initializer_range`, and then only repeats itself.
            if name.endswith("bias") or (family == "t5" and values.dim() > 1):
                values.normal_(std=config.initializer_range)
            elif name.endswith("weight") and values.dim() == 1:
                values.uniform_(0.7, 1.3)
    network.save_pretrained(folder)
    words = tokenizers.models.WordLevel({f"w{n}": n for n in range(100)}, unk_token="w3")
    backend = tokenizers.Tokenizer(words)
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend).save_pretrained(folder)
    return str(folder)

"""Loads a network and its tokenizer once, and runs them safely from any thread."""

import copy
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

from qmds_metrics.arrays import Vectors
from qmds_metrics.errors import ResourceError, require
from qmds_metrics.models.batching import in_batch_thread, map_in_batches
from qmds_metrics.models.checkpoint import Checkpoint, safe_config
from qmds_metrics.models.devices import (
    Precision,
    batch_threads,
    choose_device,
    matmul_settings,
    token_budget,
)
from qmds_metrics.models.padded import PaddedPass, Sequences
from qmds_metrics.models.sentence_config import Pooling, SentenceConfig, read_sentence_config
from qmds_metrics.models.special_tokens import SpecialTokens, break_up, read_as_text
from qmds_metrics.text.normalization import encodable

T = TypeVar("T")
R = TypeVar("R")

Head = Literal[
    "encoder", "sentence_encoder", "masked_lm", "classifier", "reader", "seq2seq", "causal_lm"
]

_AUTO_CLASSES: dict[Head, str] = {
    "encoder": "AutoModel",
    "masked_lm": "AutoModelForMaskedLM",
    "classifier": "AutoModelForSequenceClassification",
    "reader": "AutoModelForQuestionAnswering",
    "seq2seq": "AutoModelForSeq2SeqLM",
    "causal_lm": "AutoModelForCausalLM",
}
_USUAL_WINDOW = 512
_PLACEHOLDER_WINDOW = 1_000_000
_ONE_BEST_TEXT = {"do_sample": False, "num_return_sequences": 1, "return_dict_in_generate": False}

# One network runs at a time: it fills the device by itself, and torch's settings are global.
_NETWORK_LOCK = threading.RLock()


class TextSettings(NamedTuple):
    """How a model tokenizes and pools text. The fields are the options of the same names."""

    special_tokens: SpecialTokens = "text"
    pooling: Pooling = "declared"

    def uses_modules(self, head: Head) -> bool:
        """Say whether a model with this head follows its Sentence Transformers configuration."""
        return head == "sentence_encoder" and self.pooling == "declared"


class Model:
    """A shared network in evaluation mode. Never change it; ask for a `trainable_copy`.

    `classify_pairs` shows how to run the network on batches.

    Attributes:
        checkpoint: Its files and revision.
        network: The transformers model. Call it only within `map` or `running`.
        forward: Runs it on a batch, within `map` or `running`.
        device: Where it is, such as `cpu` or `cuda:0`.
        precision: That of its matrix products.
        family: Its architecture, such as `bert` or `roberta`.
        window: The most tokens that it reads at once, special ones included.
        text_settings: How it tokenizes and pools text.
        sentence_config: How `embed` makes one vector of a text.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        forward: PaddedPass,
        tokenizer: Any,
        device: str,
        precision: Precision = "float32",
    ) -> None:
        self.checkpoint = checkpoint
        self.forward = forward
        self.network = network = forward.network
        self.device = device
        self.precision = precision
        self.family: str = network.config.model_type
        self.window = _window(network, tokenizer)
        self.text_settings = TextSettings("special", "mean")
        self.sentence_config = SentenceConfig()
        self._unadapted: Model | None = None
        self._tokenizer = tokenizer
        self._per_thread = threading.local()

    @property
    def tokenizer(self) -> Any:
        """The calling thread's own transformers tokenizer, since calls change its settings."""
        if not hasattr(self._per_thread, "tokenizer"):
            self._per_thread.tokenizer = copy.deepcopy(self._tokenizer)
        return self._per_thread.tokenizer

    @property
    def prompt_tokenizer(self) -> Any:
        """A tokenizer for prompts, which reads the special tokens of their templates as such."""
        return (self._unadapted or self).tokenizer

    def escape(self, text: str) -> str:
        """Return a user's text as it should be inserted in a prompt for `prompt_tokenizer`."""
        return (
            break_up(self._tokenizer, text) if self.text_settings.special_tokens == "text" else text
        )

    def map(
        self,
        run: Callable[[list[T]], Iterable[R]],
        items: Sequence[T],
        length: Callable[[Any], int] = len,
    ) -> list[R]:
        """Return `run`'s result for each item, in order, calling it on batches within `running`.

        `length` gives an item's number of tokens. See `map_in_batches` for how they are batched.
        `run` may be called from new threads, so it should not use a tokenizer.
        """

        def run_batch(batch: list[T]) -> list[R]:
            with self.running():
                return list(run(batch))

        if not items:
            return []
        with self.running():
            return map_in_batches(
                run_batch,
                items,
                list(map(length, items)),
                token_budget(self.device),
                pads=self.forward.pads,
                threads=batch_threads(self.device, self.precision, len(items)),
            )

    def classify_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[Vectors]:
        """Return each pair's log-probabilities or, if the model has only one label, its logit.

        A pair that is longer than the window is truncated.
        """
        import torch

        valid = [tuple(map(encodable, pair)) for pair in pairs]
        encoded = self.tokenizer(valid, truncation=True, max_length=self.window)
        ids, segments = encoded["input_ids"], encoded.get("token_type_ids")

        def run(rows: list[int]) -> Any:
            found = self.forward.logits(
                [ids[i] for i in rows], [[0]] * len(rows), segments and [segments[i] for i in rows]
            )
            logits = torch.cat(list(found))
            return (logits if logits.shape[1] == 1 else logits.log_softmax(-1)).cpu().numpy()

        return self.map(run, range(len(ids)), lambda row: len(ids[row]))

    def generate(self, prompts: Sequences, **settings: Any) -> list[list[int]]:
        """Generate without sampling. A decoder-only model takes one prompt at a time, unpadded."""
        with self.running():
            inputs = self.forward.inputs(prompts)
            written = self.network.generate(**inputs, **_ONE_BEST_TEXT, **settings)
        if not self.network.config.is_encoder_decoder:
            written = written[:, len(prompts[0]) :]
        return list(written.tolist())

    def search(self, prompts: Sequences, beams: int, most_tokens: int) -> list[list[int]]:
        """Return an encoder-decoder's best text for each prompt, by beam search."""
        from qmds_metrics.models import beam_search

        def run(batch: list[Any]) -> list[list[int]]:
            if beam_search.can_search(self.network):
                inputs = self.forward.inputs(batch)
                return beam_search.search(self.network, inputs, beams, most_tokens)
            return self.generate(batch, num_beams=beams, max_new_tokens=most_tokens)

        # Decoding wants many rows more than it minds padding, so lengths are counted coarsely.
        return self.map(run, prompts, lambda ids: 16 * (1 + len(ids) // 64))

    def decode(self, ids: list[list[int]]) -> list[str]:
        """Return generated ids as texts, without special tokens."""
        return [self.tokenizer.decode(each, skip_special_tokens=True).strip() for each in ids]

    @contextmanager
    def running(self, *, gradients: bool = False) -> Iterator[None]:
        """Take the lock on the networks, and set torch's mode and precision for this one."""
        import torch

        kind, mixed = torch.device(self.device).type, self.precision == "bfloat16"
        with ExitStack() as settings:
            # The global ones are already in force for the threads that `map` starts.
            if not in_batch_thread():
                settings.enter_context(_NETWORK_LOCK)
                settings.enter_context(matmul_settings(self.device, self.precision))
                # At every `generate`, transformers remarks on the settings that ours replace.
                settings.enter_context(quiet_transformers())
            settings.enter_context(torch.inference_mode(not gradients))
            settings.enter_context(torch.set_grad_enabled(gradients))
            # In bfloat16, sums and normalization stay in float32, which makes the error smaller.
            settings.enter_context(torch.autocast(kind, torch.bfloat16, enabled=mixed))
            yield

    def trainable_copy(self, *, mixed_precision: bool = False) -> "Model":
        """Return a private copy in float32, to train within `running(gradients=True)`.

        With `mixed_precision`, its matrix products are in bfloat16.
        """
        head, padding_id = self.forward.head, self.forward.padding_id
        with self.running(gradients=True):
            # Only in bfloat16 does a network not keep its unrounded weights.
            is_rounded = self.precision == "bfloat16"
            exact = _load(self.checkpoint, head, self.device, "float32") if is_rounded else self
            network = copy.deepcopy(exact.network).requires_grad_(True)
        forward = PaddedPass(network, head, padding_id)
        precision: Precision = "bfloat16" if mixed_precision else "float32"
        if mixed_precision and self.device == "cpu":
            # On a CPU, the fused attention's gradient takes over twice as long in bfloat16.
            network.set_attn_implementation("eager")
        private = Model(self.checkpoint, forward, self._tokenizer, self.device, precision)
        private._per_thread = self._per_thread
        return private

    def finish_training(self, precision: Precision) -> None:
        """Make a `trainable_copy` run in a precision, as a model that was loaded in it does."""
        from qmds_metrics.models import int8, linear

        linear.speed_up(self.network.eval().requires_grad_(False), self.device, precision)
        self.precision = precision
        if precision == "int8":
            with self.running():
                int8.use_unstored(self.network, self.tokenizer, self.checkpoint.name)


def load_model(
    checkpoint: Checkpoint,
    head: Head = "encoder",
    *,
    device: str | None = None,
    precision: Precision = "float32",
    text_settings: TextSettings | None = None,
) -> Model:
    """Return the process's one copy of a model. No pickle is read and no remote code is run.

    Raises:
        ResourceError: The files are damaged, or lack trained weights for this head.
    """
    chosen, text_settings = choose_device(device, precision), text_settings or TextSettings()
    with _NETWORK_LOCK:
        loaded = _load(
            checkpoint, "encoder" if head == "sentence_encoder" else head, chosen, precision
        )
        return _adapted(
            loaded,
            text_settings
            if text_settings.uses_modules(head)
            else text_settings._replace(pooling="mean"),
        )


@cache
def _adapted(loaded: Model, text_settings: TextSettings) -> Model:
    """Return a model that shares a loaded network, with its own tokenizer and pooling."""
    from tokenizers import normalizers

    declared = text_settings.pooling == "declared"
    config = read_sentence_config(loaded.checkpoint) if declared else SentenceConfig()
    tokenizer = copy.deepcopy(loaded.tokenizer)
    if text_settings.special_tokens == "text":
        read_as_text(tokenizer)
    if config.window:
        tokenizer.model_max_length = config.window
    if config.lower_case:
        backend = tokenizer.backend_tokenizer
        steps = (normalizers.Lowercase(), backend.normalizer)
        backend.normalizer = normalizers.Sequence([step for step in steps if step is not None])
    model = Model(loaded.checkpoint, loaded.forward, tokenizer, loaded.device, loaded.precision)
    model.text_settings, model.sentence_config, model._unadapted = text_settings, config, loaded
    return model


@cache
def _load(checkpoint: Checkpoint, head: Head, device: str, precision: Precision) -> Model:
    transformers = require("transformers", extra="neural")
    require("onnx", extra="neural")
    require("onnxruntime", extra="neural")
    import torch

    from qmds_metrics.models import int8, linear, packed

    safely = {"local_files_only": True, "trust_remote_code": False}
    try:
        # Loading must not draw on the caller's random numbers, nor inherit its inference mode.
        with quiet_transformers(), torch.random.fork_rng([]), torch.inference_mode(False):
            # This comes first, since loading a tokenizer builds the configuration too.
            config = safe_config(checkpoint.folder)
            config.return_dict = True
            tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.folder, **safely)
            network, report = getattr(transformers, _AUTO_CLASSES[head]).from_pretrained(
                checkpoint.folder,
                config=config,
                dtype=torch.float32,
                use_safetensors=True,
                output_loading_info=True,
                **safely,
            )
            if head == "encoder" and network.config.is_encoder_decoder:
                network = network.get_encoder()
            network.to(device).eval().requires_grad_(False)
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        raise ResourceError(f"Cannot load {checkpoint.name} as {head}: {cause}") from error
    unused = ("pooler.", "decoder.") if head == "encoder" else ()
    if untrained := sorted(key for key in report["missing_keys"] if not key.startswith(unused)):
        raise ResourceError(
            f"{checkpoint.name} cannot serve as {head}: it has no trained weights for "
            f"{untrained[0]}, so its answers would be random. Choose a model trained for this."
        )
    linear.speed_up(network, device, precision)
    forward = packed.PackedPass if packed.can_pack(network, head) else PaddedPass
    padding_id = tokenizer.pad_token_id or 0
    model = Model(checkpoint, forward(network, head, padding_id), tokenizer, device, precision)
    if precision == "int8":
        with model.running():
            int8.use_stored(network, tokenizer, checkpoint, head)
    return model


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Keep transformers' progress bars and loading reports off the terminal for the duration."""
    logging = require("transformers", extra="neural").logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _window(network: Any, tokenizer: Any) -> int:
    positions = getattr(network.config, "max_position_embeddings", None) or 0
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    # RoBERTa's family numbers positions from just after the padding id.
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1
    limits = (positions, tokenizer.model_max_length)
    return int(min((n for n in limits if 0 < n < _PLACEHOLDER_WINDOW), default=_USUAL_WINDOW))

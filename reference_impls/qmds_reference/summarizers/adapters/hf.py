"""The adapter for a Hugging Face model."""

import json
from collections.abc import Mapping
from dataclasses import replace

from typing_extensions import override

from qmds_metrics.errors import InputError
from qmds_metrics.models.hub import locate
from qmds_metrics.models.model import Head, Model
from qmds_metrics.options import option
from qmds_metrics.text.normalization import encodable
from qmds_metrics.word_limits import count_words
from qmds_reference.summarizers.adapters._prompts import Prompted
from qmds_reference.summarizers.documents import DocumentSet
from qmds_reference.summarizers.parts.networks import Neural
from qmds_reference.summarizers.summarizer import SummaryWithWarnings, cut_short
from qmds_reference.summarizers.task import Task

_MOST_TOKENS_PER_WORD = 2


class HuggingFace(Prompted, Neural):
    """An encoder-decoder or a causal language model, from the hub or a folder."""

    name = "hf"
    summarizer_version = 2

    model: str = option("google/flan-t5-base", "Hub name or folder", external=True)
    input_tokens: int | None = option(
        None, "The longest prompt; by default, all that fit", minimum=1
    )
    beams: int = option(1, "The width of the beam search", minimum=1)
    no_repeat: int = option(0, "No run of this many tokens is written twice", minimum=0)

    @property
    @override
    def heads(self) -> Mapping[str, Head]:
        config = json.loads((locate(self.model).folder / "config.json").read_bytes())
        return {"model": "seq2seq" if config.get("is_encoder_decoder") else "causal_lm"}

    @override
    def write(self, task: Task) -> str:
        model = self.loaded()
        # A decoder-only model reads and writes in one window.
        shared = not model.network.config.is_encoder_decoder
        longest = min(_MOST_TOKENS_PER_WORD * task.word_limit, model.window // (1 + shared) - 2)
        room = min(model.window - longest * shared, self.input_tokens or model.window)
        settings = {"num_beams": self.beams, "no_repeat_ngram_size": self.no_repeat}
        prompt, is_excerpted = self._fitting_prompt(model, _escaped(model, task), room)
        (written,) = model.generate([prompt], max_new_tokens=longest, **settings)
        (summary,) = model.decode([written])
        warnings = {}
        if is_excerpted:
            warnings["documents-excerpted"] = (
                f"The documents do not fit a prompt of {room:,} tokens, so the model read only "
                "their most relevant sentences"
            )
        # An encoder-decoder's output starts with a token that it did not write.
        if len(written) >= longest + (not shared) and count_words(summary) < task.word_limit:
            warnings |= cut_short(f"the model may write only {longest} tokens")
        return SummaryWithWarnings(summary, warnings)

    def _fitting_prompt(self, model: Model, task: Task, room: int) -> tuple[list[int], bool]:
        """Return a prompt of at most `room` tokens, and whether it leaves out any text."""
        whole = sum(map(count_words, task.documents.texts))
        words = min(whole, room)
        while len(ids := _encode(model, self.render(task, words))) > room:
            if words == 1:
                raise InputError(f"hf: the prompt and the query leave no room in {room} tokens.")
            words = max(1, words * room // len(ids))
        return ids, words < whole


def _escaped(model: Model, task: Task) -> Task:
    texts = tuple(map(model.escape, task.documents.texts))
    documents = task.documents if texts == task.documents.texts else DocumentSet(texts)
    return replace(task, query=model.escape(task.query), documents=documents)


def _encode(model: Model, prompt: str) -> list[int]:
    tokenizer, text = model.prompt_tokenizer, encodable(prompt)
    if chat := bool(tokenizer.chat_template):
        messages = [{"role": "user", "content": text}]
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    return list(tokenizer(text, add_special_tokens=not chat, verbose=False)["input_ids"])

"""The adapter for an OpenAI-compatible chat endpoint."""

from functools import cached_property

from typing_extensions import override

from qmds_metrics.errors import InputError
from qmds_metrics.models.endpoint import ChatEndpoint, key_env_option
from qmds_metrics.options import option
from qmds_metrics.word_limits import count_words
from qmds_reference.summarizers.adapters._prompts import Prompted
from qmds_reference.summarizers.summarizer import NoSummary, SummaryWithWarnings, cut_short
from qmds_reference.summarizers.task import Task

# A model that is asked for one word and writes more than this is taken to be reasoning.
_MOST_PROBE_WORDS = 8


class Endpoint(Prompted):
    """A model behind an OpenAI-compatible URL."""

    name = "endpoint"
    summarizer_version = 2

    url: str = option("", "The API's base, such as http://localhost:8000/v1", external=True)
    model: str = option("", "The model's name at that endpoint", external=True)
    key_env: str | None = key_env_option()
    input_words: int | None = option(
        None, "Send only the most relevant sentences, up to this many words", minimum=1
    )
    max_tokens: int | None = option(None, "The longest reply; by default, the server's", minimum=1)
    temperature: float | None = option(0.0, "With none, the server's", minimum=0)
    timeout: float = option(
        300.0, "Seconds allowed for an attempt", minimum=0.001, maximum=1e6, affects_score=False
    )
    retries: int = option(3, "Further attempts", minimum=0, affects_score=False)

    @override
    def validate(self) -> None:
        super().validate()
        if not self.url or not self.model:
            raise InputError(
                "endpoint: give url and model, as in "
                "endpoint(url=http://localhost:8000/v1, model=my-model)."
            )
        self._client(seed=0)

    @override
    def write(self, task: Task) -> str:
        reply = self._client(task.seed).ask(self.render(task, self.input_words))
        if not reply.failure:
            return reply.text
        if not reply.text:
            raise NoSummary(f"{self.system} gave no summary: {reply.failure}.")
        if "</think>" not in reply.content and self._reasons_first:
            raise NoSummary(f"{self.system} gave no summary: {reply.failure} while reasoning.")
        if count_words(reply.text) < task.word_limit:
            return SummaryWithWarnings(reply.text, cut_short(reply.failure))
        return reply.text

    @override
    def fingerprint(self) -> str:
        return self._client(seed=0).fingerprint()

    @cached_property
    def _reasons_first(self) -> bool:
        """Whether replies start with reasoning. Where the chat template opens it, no tag shows."""
        content = self._client(seed=0).probe().content
        return "</think>" in content or count_words(content) > _MOST_PROBE_WORDS

    def _client(self, seed: int) -> ChatEndpoint:
        return ChatEndpoint(
            self.url,
            self.model,
            key_env=self.key_env,
            timeout=self.timeout,
            retries=self.retries,
            temperature=self.temperature,
            max_tokens=self.max_tokens,
            seed=seed,
        )

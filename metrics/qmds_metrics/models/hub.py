"""Finds a model by hub name or folder, downloads it if need be, and identifies its revision.

Only configurations, tokenizers and safetensors weights are downloaded.
"""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from qmds_metrics.errors import ResourceError, require
from qmds_metrics.files import atomic_write, cache_folder, digest, file_digest, is_offline
from qmds_metrics.models.checkpoint import (
    MODULE_LIST,
    NO_SAFETENSORS,
    SMALL_FILES,
    USUAL_WEIGHTS,
    Checkpoint,
    missing_part,
    module_files,
    weight_files,
)

DEFAULT_REVISIONS = {
    "FacebookAI/roberta-large": "722cf37b1afa9454edce342e7895e588b6ff1d59",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/qnli-electra-base": "c7dea87c98b2269a935686c31336e97e837cbbeb",
    "cross-encoder/nli-MiniLM2-L6-H768": "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
    "deepset/roberta-base-squad2": "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4",
    "distilbert/distilbert-base-uncased": "12040accade4e8a0f71eabdb258fecc2e7e948be",
    "distilbert/distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    "facebook/bart-large-cnn": "37f520fa929c961707657b28798b30c003dd100b",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
"""The commit of each model that is a metric's or a summarizer's default."""

# The hub's oldest models also answer to their names without these owners.
_OWNERS = {
    "albert-": "albert",
    "bert-": "google-bert",
    "distilbert-": "distilbert",
    "distilroberta-": "distilbert",
    "roberta-base-openai-": "openai-community",
    "roberta-large-openai-": "openai-community",
    "roberta-": "FacebookAI",
    "t5-": "google-t5",
    "xlm-": "FacebookAI",
    "xlnet-": "xlnet",
}
_HUB_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")

# The account and title by which transformers recognizes the hub's own conversions.
_CONVERTER = "SFconvertbot"
_CONVERSION_TITLE = "Adding `safetensors` variant of this model"


def full_name(name: str) -> str:
    """Return `FacebookAI/roberta-large` for `roberta-large`, and most other names as they are."""
    return name if "/" in name or _folder(name) else _with_owner(name)


def locate(
    name: str, pin: str | None = None, *, wanted_by: str | None = None, modules: bool = False
) -> Checkpoint:
    """Find a model, downloading it only if it is not in the hub's cache. Torch is not imported.

    Args:
        name: A hub name or a folder. Only safetensors weights count.
        pin: The hub commit to use, as in `metric.pins`. Without it, the one in `DEFAULT_REVISIONS`,
            or else the one that is cached.
        wanted_by: The spec that `qmds-eval download` would take to fetch this model.
        modules: A sentence model's pooling and later modules are needed too.

    Raises:
        ResourceError: The model is incomplete, or absent and cannot or may not be downloaded.
    """
    if folder := _folder(name):
        if missing := missing_part(folder):
            raise ResourceError(f"The model folder {name} has no {missing}.")
        return Checkpoint(name, folder, _folder_digest(folder, modules))
    if not _HUB_NAME.fullmatch(name) or ".." in name or "--" in name:
        raise ResourceError(f"The model {name!r} is neither a folder nor a name on the hub.")
    name = full_name(name)
    commit = pin if pin and _COMMIT.fullmatch(pin) else DEFAULT_REVISIONS.get(name)
    # The hub's cache keeps a model under whichever of its names it was downloaded by.
    for cached_as in _names(name):
        if folder := _cached(cached_as, commit):
            break
    else:
        cached_as, folder = name, _download_model(name, commit, wanted_by)
    if modules:
        _complete_modules(cached_as, folder, wanted_by)
    return Checkpoint(name, folder, folder.name)


def cached_file_digest(path: Path) -> str:
    """Return a large file's digest, reading it again only if it has changed."""
    status = path.stat()
    return _digest_of_version(path, status.st_size, status.st_mtime_ns)


@contextmanager
def downloads_forbidden() -> Iterator[None]:
    """Put this whole process, and any that it starts, in offline mode for the duration."""
    before = os.environ.get("QMDS_EVAL_OFFLINE")
    os.environ["QMDS_EVAL_OFFLINE"] = "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop("QMDS_EVAL_OFFLINE", None)
        else:
            os.environ["QMDS_EVAL_OFFLINE"] = before


@lru_cache(maxsize=1024)
def _digest_of_version(path: Path, size: int, modified: int) -> str:
    return file_digest(path)


def _folder(name: str) -> Path | None:
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on odd names; these do not)
    return Path(path).resolve() if os.path.isdir(path) else None  # noqa: PTH112


def _folder_digest(folder: Path, modules: bool) -> str:
    files = {path for each in (*SMALL_FILES, USUAL_WEIGHTS) for path in folder.glob(each)}
    files.update(folder / name for name in weight_files(folder))
    if modules:
        files.update(filter(Path.is_file, (folder / name for name in module_files(folder))))
    # Paths themselves sort without regard to case on Windows.
    ordered = sorted(files, key=Path.as_posix)
    return digest(*(f"{path.name}:{cached_file_digest(path)}".encode() for path in ordered))


def _with_owner(short: str) -> str:
    owner = next((owner for start, owner in _OWNERS.items() if short.startswith(start)), None)
    return f"{owner}/{short}" if owner else short


def _names(name: str) -> list[str]:
    short = name.rpartition("/")[2]
    return [name, short] if short != name and _with_owner(short) == name else [name]


def _cached(name: str, commit: str | None) -> Path | None:
    hub = require("huggingface_hub", extra="neural")
    config = hub.try_to_load_from_cache(name, "config.json", revision=commit)
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    if not missing_part(folder):
        return folder
    conversion = None if commit else _recorded_conversion(folder.name)
    return _cached(name, conversion) if conversion else None


def _download_model(name: str, commit: str | None, wanted_by: str | None) -> Path:
    """Fetch a commit, or else the main branch or the hub's conversion of it. Return the folder."""
    with _hub_access(name, commit, wanted_by):
        logging.getLogger("qmds_eval").warning("Downloading the model %s. This happens once.", name)
        folder = _fetch_model(name, commit)
    if not commit and missing_part(folder) == NO_SAFETENSORS:
        folder = _fetch_conversion(name, folder.name, wanted_by) or folder
    if missing := missing_part(folder):
        raise ResourceError(f"On the hub, the model {name} has no {missing}.")
    return folder


def _complete_modules(name: str, folder: Path, wanted_by: str | None) -> None:
    """Add a sentence model's modules to a cached commit, unless it is known to have them all.

    Transformers fetches no list of modules, so a cache without one does not show that none exists.
    """
    if (folder / MODULE_LIST).is_file():
        if all((folder / file).is_file() for file in module_files(folder)):
            return
    elif _record(folder.name, "no-modules").is_file():
        return
    with _hub_access(name, folder.name, wanted_by, "pooling configuration of the model"):
        _fetch_small_files(name, folder.name)
        if files := module_files(folder):
            _fetch(name, folder.name, files)


def _recorded_conversion(commit: str) -> str | None:
    """Return the commit of the conversion that was downloaded in place of this one, if any."""
    record = _record(commit, "conversion")
    return record.read_text(encoding="ascii") if record.is_file() else None


def _fetch_model(name: str, commit: str | None) -> Path:
    folder = _fetch_small_files(name, commit)
    # The weights come last, so that having them means having everything.
    if weights := [each for each in weight_files(folder) if each.endswith(".safetensors")]:
        _fetch(name, folder.name, weights)
    return folder


def _fetch_small_files(name: str, commit: str | None) -> Path:
    from huggingface_hub import constants, model_info

    # `snapshot_download` waits for ever on a silent hub, and can hide a failure behind old files.
    model_info(name, revision=commit or "main", timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
    folder = _fetch(name, commit, SMALL_FILES, ignored=["*/*"])
    if not (folder / MODULE_LIST).is_file():
        _write_record(folder.name, "no-modules")
    return folder


def _fetch(
    name: str, commit: str | None, patterns: Sequence[str], ignored: list[str] | None = None
) -> Path:
    from huggingface_hub import snapshot_download, utils

    had_bars = not utils.are_progress_bars_disabled()
    utils.disable_progress_bars()
    try:
        folder = snapshot_download(
            name, revision=commit, allow_patterns=list(patterns), ignore_patterns=ignored
        )
    finally:
        if had_bars:
            utils.enable_progress_bars()
    return Path(folder)


def _fetch_conversion(name: str, main: str, wanted_by: str | None) -> Path | None:
    """Fetch the converter's open pull request on top of `main`. No conversion is ever started."""
    from huggingface_hub import get_repo_discussions, list_repo_commits

    with _hub_access(name, None, wanted_by, "safetensors conversion of the model"):
        for request in get_repo_discussions(
            name, author=_CONVERTER, discussion_type="pull_request", discussion_status="open"
        ):
            if (request.author, request.title) == (_CONVERTER, _CONVERSION_TITLE):
                history = list_repo_commits(name, revision=request.git_reference)
                if [each.commit_id for each in history[1:2]] == [main]:
                    folder = _fetch_model(name, history[0].commit_id)
                    _write_record(main, "conversion", folder.name)
                    return folder
    return None


def _record(commit: str, fact: str) -> Path:
    return cache_folder() / "hub-v1" / f"{commit}.{fact}"


def _write_record(commit: str, fact: str, content: str = "") -> None:
    # Without the record, the next run only has to ask the hub again.
    with suppress(OSError, ResourceError):
        _record(commit, fact).parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(_record(commit, fact)) as file:
            file.write(content)


@contextmanager
def _hub_access(
    name: str, commit: str | None, wanted_by: str | None, part: str = "model"
) -> Iterator[None]:
    described = f"The {part} {name} at revision {commit}" if commit else f"The {part} {name}"
    if is_offline():
        command = f"qmds-eval download '{wanted_by}'" if wanted_by else f"hf download {name}"
        if commit and not wanted_by:
            command += f" --revision {commit}"
        raise ResourceError(
            f"{described} is not on this machine, and downloads are switched off. "
            f"With downloads on, run: {command}"
        )
    try:
        yield
    except Exception as error:
        raise ResourceError(
            f"{described} is not on this machine, and could not be downloaded: {_explain(error)}."
        ) from error


def _explain(error: Exception) -> str:
    from huggingface_hub import errors

    # The first line of these errors holds only the status.
    if isinstance(error, errors.GatedRepoError):
        return "it is gated. Accept its terms on the hub, and set HF_TOKEN"
    if isinstance(error, errors.RepositoryNotFoundError):
        return "the hub has none of that name. If it is private, set HF_TOKEN"
    if isinstance(error, errors.RevisionNotFoundError):
        return "the hub has no such revision. Remove it from the signature to use the present one"
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__

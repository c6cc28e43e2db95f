"""Hugging Face models, from a folder or from the hub at one fixed revision."""

import errno
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from topolocate.schemas.errors import HubUnreachable, ModelError

#: The commits of the models that presets and the manual name.
REVISIONS = {
    "bert-base-cased": "cd5ef92a9fb2f889e972770a36d4ed042daf221e",
    "google-bert/bert-base-cased": "cd5ef92a9fb2f889e972770a36d4ed042daf221e",
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
}
_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_ADVICE = "Check the name and the connection, or name a folder that holds the model."


@cache
def pinned(name: str) -> str:
    """`name@commit`. An unlisted model, or a branch, keeps the commit at which it was first met."""
    if re.search("@[0-9a-f]{40}$", name):
        return name
    if name in REVISIONS:
        return f"{name}@{REVISIONS[name]}"
    from huggingface_hub import HfApi

    model, _, branch = name.partition("@")
    for offline in (True, False):
        with suppress(Exception):  # `snapshot` says what is wrong, if the model is ever needed
            at = HfApi().resolve_revision(model, revision=branch or None, local_files_only=offline)
            return f"{model}@{at.resolved}"
    return name


def snapshot(source: str | Path) -> Path:
    """The model's folder. Only the files that the cache lacks are downloaded."""
    if Path(source).is_dir():
        return Path(source)
    from huggingface_hub import snapshot_download, utils

    utils.disable_progress_bars()
    name, _, revision = pinned(str(source)).partition("@")
    options: dict[str, Any] = {"revision": revision or None, "ignore_patterns": ["*/*"]}
    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES, **options))
        if not any(folder.glob("*.safetensors")):
            snapshot_download(name, allow_patterns=["pytorch_model*.bin"], **options)
    except Exception as error:  # the hub and its HTTP client each have their own
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        kind = ModelError if _refused(error) else HubUnreachable
        raise kind(f'"{name}" cannot be downloaded ({_cause(error)}). {_ADVICE}') from error
    return folder


def _refused(error: BaseException | None) -> bool:
    """Whether the name is at fault, so that asking again cannot help."""
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    if isinstance(error, HfHubHTTPError):
        return error.response.status_code in (400, 401, 403, 404)
    return isinstance(error, HFValidationError) or bool(error and _refused(error.__cause__))


def _cause(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def pretrained(auto: Any, source: str | Path, **options: Any) -> Any:
    """What one of transformers' `Auto` classes loads from the model's files."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = snapshot(source)
    try:
        return auto.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # each file format has its own
        raise ModelError(
            f"{folder}: not a usable model ({_cause(error)}). The folder needs config.json, "
            "model.safetensors and the tokenizer's files, as `save_pretrained` writes them."
        ) from error


def tokenizer(source: str | Path) -> Any:
    """The model's tokenizer. With files missing, transformers quietly makes another one."""
    from transformers import AutoTokenizer

    folder = snapshot(source)
    loaded = pretrained(AutoTokenizer, folder)
    if not loaded.is_fast or len(loaded) <= len(loaded.all_special_ids):
        raise ModelError(
            f"{folder} has no tokenizer that gives character offsets. "
            "Use a model with a tokenizer.json."
        )
    guessed = not (folder / "tokenizer_config.json").exists()
    if guessed and getattr(loaded, "do_lower_case", False) and "A" in loaded.get_vocab():
        raise ModelError(
            f"{folder} has no tokenizer_config.json, so this cased model would be given "
            "lower-cased text. Copy or download the whole model."
        )
    return loaded

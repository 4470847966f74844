"""Finds a pretrained encoder's files, and checks them against a model's record."""

import functools
import hashlib
import importlib.util
import shlex
from pathlib import Path
from typing import NamedTuple

from tonari._utils.notices import LOGGER

WEIGHTS = "*.safetensors"
_FETCHED = (WEIGHTS, "*.json", "*.txt", "*.model")  # neither code nor pickles
_SETTINGS = (
    *("config.json", "modules.json", "sentence_bert_config.json", "tokenizer_config.json"),
    *("config_sentence_transformers.json", "preprocessor_config.json"),
)
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")  # the first that is there


class Checkpoint(NamedTuple):
    """What a model records of its encoder."""

    name: str  # on the Hugging Face Hub, or else a folder's full path
    revision: str | None  # the Hub's commit; None for a folder
    fingerprint: str


def _check_extra() -> None:
    if not importlib.util.find_spec("sentence_transformers"):
        raise ModuleNotFoundError(
            "A pretrained encoder needs the embed extra. In your clone of Tonari, run: "
            'pip install ".[embed]"',
            name="sentence_transformers",
        )


@functools.lru_cache(maxsize=256)
def _digest(path: Path, _stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprint(folder: Path) -> str:
    """Covers only the files that shape the vectors, since downloads differ in the others."""
    vocabulary = next((found for name in _VOCABULARIES if (found := [*folder.glob(name)])), [])
    # sentence-transformers keeps its later steps in folders such as 1_Pooling.
    patterns = (place + name for place in ("", "[0-9]_*/") for name in (WEIGHTS, *_SETTINGS))
    whole = hashlib.sha256()
    for path in sorted({*vocabulary, *(path for each in patterns for path in folder.glob(each))}):
        status = path.stat()
        digest = _digest(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        whole.update(f"{path.relative_to(folder).as_posix()} {digest}\n".encode())
    return whole.hexdigest()


def _has_weights(folder: Path) -> bool:
    return any(folder.glob(WEIGHTS)) or any(folder.glob(f"0_*/{WEIGHTS}"))


def _downloaded(name: str, revision: str | None) -> Path | None:
    """The folder of a Hub model in Hugging Face's cache. This never reaches the network."""
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(name, file, revision=revision) for file in _SETTINGS[:2])
    folder = next((Path(path).parent for path in found if isinstance(path, str)), None)
    return folder if folder and _has_weights(folder) else None


def _from_the_hub(name: str, revision: str | None) -> Path:
    import huggingface_hub

    try:
        if folder := _downloaded(name, revision):
            return folder
        LOGGER.warning("Fetching %s from the Hugging Face Hub.", name)
        patterns = list(_FETCHED)
        return Path(
            huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=patterns)
        )
    except Exception as error:  # its HTTP client's errors share no other base
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"--embed {name} is no folder, and could not be fetched from the Hugging Face Hub. "
            f"Check the name and the connection. The Hub's client says: {cause}"
        ) from None


def named_by_user(name: str, like: Checkpoint | None = None) -> Checkpoint:
    """Find a folder, or else a Hub model, which is downloaded if need be.

    `like` is the encoder of a saved model, which this one must equal.
    """
    _check_extra()
    folder, revision = Path(name).expanduser(), None
    if folder.is_dir():
        name = str(folder := folder.resolve())
    elif folder.exists() or folder.is_absolute() or name.startswith("."):
        raise ValueError(f"--embed {name} is no folder. Name an encoder's folder, or a Hub model.")
    else:
        folder = _from_the_hub(name, like.revision if like and like.name == name else None)
        revision = folder.name
    if not _has_weights(folder):
        raise ValueError(
            f"--embed {name} has no weights in a .safetensors file. Pickled ones, such as "
            "pytorch_model.bin, could run code, and are never loaded."
        )
    if like:
        _check_same(like, folder)
    return Checkpoint(name, revision, _fingerprint(folder))


def _check_same(checkpoint: Checkpoint, folder: Path) -> None:
    if (found := _fingerprint(folder)) != checkpoint.fingerprint:
        raise ValueError(
            f"The encoder in {folder} differs from the model's, {checkpoint.name}: its "
            f"fingerprint is {found[:12]}, not {checkpoint.fingerprint[:12]}. Name the right one "
            "with --embed, or train again."
        )


def folder_of(checkpoint: Checkpoint) -> Path:
    """Where a model's encoder is on this machine. Nothing is downloaded."""
    _check_extra()
    name, revision, _ = checkpoint
    folder = Path(name) if revision is None else _downloaded(name, revision)
    if folder is None or not folder.is_dir():
        remedy = "Put it back, or name its folder with --embed."
        if revision is not None:
            wanted = (word for pattern in _FETCHED for word in ("--include", pattern))
            command = shlex.join(["hf", "download", name, "--revision", revision, *wanted])
            remedy = f"Name it or its folder with --embed, or fetch it with: {command}"
        raise ValueError(f"The model's encoder, {name}, is not on this machine. {remedy}")
    _check_same(checkpoint, folder)
    return folder

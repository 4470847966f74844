"""Finds a pretrained encoder's files, and checks them against a model's record."""

import contextlib
import fnmatch
import functools
import hashlib
import importlib.util
import json
import shlex
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tonari._utils.notices import LOGGER, joined

WEIGHTS = "*.safetensors"
_FETCHED = (WEIGHTS, "*.json", "*.txt", "*.model")  # neither code nor pickles
_SETTINGS = (
    *("config.json", "modules.json", "sentence_bert_config.json", "tokenizer_config.json"),
    *("config_sentence_transformers.json", "preprocessor_config.json"),
)
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")  # the first that is there
_ALSO_READ = ("merges.txt", "model.safetensors.index.json")
_OF_TEXT = ("modules.json", "config_sentence_transformers.json")
_STEP = "[0-9]_*/"  # sentence-transformers keeps its later steps in folders such as 1_Pooling
_FILES_OF_STEPS = {
    "Transformer": ("config.json", "sentence_*_config.json", "tokenizer_config.json"),
    "Pooling": ("config.json",),
    "Dense": ("config.json",),
}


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


def _shaping(names: Collection[str]) -> list[str]:
    """Those of an encoder's files that shape its vectors. Downloads differ in the others."""

    def matching(*patterns: str) -> list[str]:
        return [
            name
            for name in names
            for each in patterns
            if name.count("/") == each.count("/") and fnmatch.fnmatchcase(name, each)
        ]

    vocabulary = next(filter(None, map(matching, _VOCABULARIES)), [])
    own = matching(*(place + name for place in ("", _STEP) for name in (WEIGHTS, *_SETTINGS)))
    return sorted({*vocabulary, *own}, key=PurePosixPath)


def _files(folder: Path) -> list[str]:
    paths = (*folder.glob("*"), *folder.glob(f"{_STEP}*"))
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def _fingerprint(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in (folder / name for name in _shaping(_files(folder))):
        status = path.stat()
        digest = _digest(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        whole.update(f"{path.relative_to(folder).as_posix()} {digest}\n".encode())
    return whole.hexdigest()


def _has_weights(folder: Path) -> bool:
    return any(folder.glob(WEIGHTS)) or any(folder.glob(f"0_*/{WEIGHTS}"))


def _lacking(folder: Path) -> list[str]:
    """The files that the others speak of, and in whose place the libraries would use defaults."""
    if not (listing := folder / "modules.json").exists():
        signs = f"{_STEP}config.json", "sentence_*_config.json", "config_sentence_*.json"
        return [listing.name] * any(any(folder.glob(each)) for each in signs)
    wanted = []
    with contextlib.suppress(ValueError, LookupError, TypeError):  # loading names any damage
        for step in json.loads(listing.read_bytes()):
            own = _FILES_OF_STEPS.get(step["type"].rpartition(".")[2], ())
            wanted += [PurePosixPath(step["path"], name).as_posix() for name in own]
    return [name for name in wanted if not any(folder.glob(name))]


def _not_downloaded(name: str, folder: Path) -> list[str]:
    """The files that a Hub model's folder in Hugging Face's cache lacks, or may lack."""
    from huggingface_hub import errors, get_cached_repo_tree, try_to_load_from_cache

    try:
        listed = [file.path for file in get_cached_repo_tree(name, revision=folder.name)]
    except errors.CachedRepoTreeNotFoundError:
        # It was fetched file by file. The cache then notes those that the Hub does not have.
        is_for_photos = (folder / "preprocessor_config.json").exists()
        asked = ("config.json", *(() if is_for_photos else _OF_TEXT))
        lacking = [f for f in asked if not try_to_load_from_cache(name, f, revision=folder.name)]
        if not (is_for_photos or any(any(folder.rglob(each)) for each in _VOCABULARIES)):
            lacking.append("a tokenizer")
        return lacking + _lacking(folder) + ["weights"] * (not _has_weights(folder))
    wanted = [*_shaping(listed), *(file for file in _ALSO_READ if file in listed)]
    return [file for file in wanted if not (folder / file).exists()]


def _cached(name: str, revision: str | None) -> Path | None:
    """The folder of a Hub model in Hugging Face's cache. This never reaches the network."""
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(name, file, revision=revision) for file in _SETTINGS[:2])
    return next((Path(path).parent for path in found if isinstance(path, str)), None)


def _from_the_hub(name: str, revision: str | None) -> Path:
    import huggingface_hub

    try:
        if (folder := _cached(name, revision)) and not _not_downloaded(name, folder):
            return folder
        LOGGER.warning("Fetching %s from the Hugging Face Hub.", name)
        revision = folder.name if folder else revision  # the rest of what is here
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
    elif lacking := _not_downloaded(name, folder) if revision else _lacking(folder):
        raise ValueError(
            f"--embed {name} is incomplete: {folder} lacks {joined(sorted({*lacking}))}. "
            + ("Run this again when the Hub can be reached." if revision else "Copy all of it.")
        )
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
    folder = Path(name) if revision is None else _cached(name, revision)
    if folder and folder.is_dir() and _fingerprint(folder) == checkpoint.fingerprint:
        return folder
    if folder is None or not folder.is_dir() or (revision and _not_downloaded(name, folder)):
        remedy = "Put it back, or name its folder with --embed."
        if revision is not None:
            wanted = (word for pattern in _FETCHED for word in ("--include", pattern))
            command = shlex.join(["hf", "download", name, "--revision", revision, *wanted])
            remedy = f"Name it or its folder with --embed, or fetch it with: {command}"
        raise ValueError(
            f"The model's encoder, {name}, is not on this machine, or not all of it. {remedy}"
        )
    _check_same(checkpoint, folder)
    return folder

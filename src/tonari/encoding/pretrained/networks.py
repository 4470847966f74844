"""Runs a pretrained network from a folder. No code in it is run, and no pickle is opened."""

import contextlib
import copy
import functools
import json
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from tonari._utils.arrays import Array
from tonari._utils.workers import thread_count
from tonari.encoding.pretrained.checkpoints import WEIGHTS, Checkpoint

_SAFELY = {"local_files_only": True, "trust_remote_code": False}
# The steps of sentence-transformers that read no weights but those of their own folder.
_TEXT_STEPS = ("Transformer", "StaticEmbedding", "Pooling", "Dense", "LayerNorm", "Normalize")
TEXT_BATCH = 64
HEAD_CHARACTERS_PER_TOKEN = 20  # far more than any language takes
USUAL_SIDE = 512  # for a processor that states no size
_TURN = threading.Lock()  # a tokenizer cannot serve two threads, and PyTorch's count is global


@contextlib.contextmanager
def _running(jobs: int | None) -> Iterator[None]:
    with _TURN, torch.inference_mode():
        threads = torch.get_num_threads()
        torch.set_num_threads(threads if jobs is None else thread_count(jobs))
        try:
            yield
        finally:
            torch.set_num_threads(threads)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hold back the library's bars and reports. What matters in them becomes an error here."""
    logging = transformers.utils.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


def _unit_vectors(vectors: Any) -> Array:
    found = torch.nn.functional.normalize(vectors.float().flatten(1)).cpu().numpy()
    if not np.isfinite(found).all():
        raise ValueError("The encoder gave a vector that is not finite. Its weights are damaged.")
    return np.asarray(found)


def _whole_model(kind: Any, folder: Path, **settings: Any) -> tuple[Any, bool]:
    """A network, and whether it has its pooler, which a classifier's checkpoint often lacks."""
    model, found = kind.from_pretrained(
        folder, use_safetensors=True, output_loading_info=True, **settings, **_SAFELY
    )
    if lacking := [key for key in found["missing_keys"] if "pooler" not in key]:
        raise ValueError(f"it lacks the weights of {min(lacking)}")  # the library draws at random
    return model, not found["missing_keys"]


def _checked_steps(folder: Path) -> list[Path]:
    """The folder of each step."""
    listing = folder / "modules.json"
    steps = json.loads(listing.read_bytes()) if listing.exists() else []
    for step in steps:
        package, *_, name = step["type"].split(".")
        if package != "sentence_transformers" or name not in _TEXT_STEPS:
            raise ValueError(f"it needs the code of {step['type']}, which is never run")
        own = folder / step["path"]
        if (own / "pytorch_model.bin").exists() and not any(own.glob(WEIGHTS)):
            raise ValueError(f"the weights in {own} are pickled, and so are never loaded")
    return [folder / step["path"] for step in steps] or [folder]


class TextNetwork:
    def __init__(self, folder: Path, device: str) -> None:
        from sentence_transformers import SentenceTransformer

        folders = _checked_steps(folder)
        weights = {"use_safetensors": True, "dtype": torch.float32}
        self._model = SentenceTransformer(
            str(folder), device=device, model_kwargs=weights, **_SAFELY
        )
        if not self._model.supports("text"):
            raise ValueError("it takes no text")
        for step, own in zip(self._model, folders, strict=False):
            if (model := getattr(step, "auto_model", None)) is None:
                continue
            # With no vocabulary, the library makes a tokenizer to which every word is unknown.
            if len(step.tokenizer) <= len(step.tokenizer.added_tokens_decoder) + 1:
                raise ValueError("it lacks its tokenizer's vocabulary, such as tokenizer.json")
            # sentence-transformers does not say which weights it lacked, so they are read again.
            _, has_pooler = _whole_model(type(model), own, config=copy.deepcopy(model.config))
            if not has_pooler and "pooler_output" in str(step.modality_config):
                raise ValueError("it lacks the weights of its pooler")

    def _is_cut(self, text: str) -> bool:
        most = self._model.max_seq_length
        if not most or len(text.encode()) < most / 2:  # no token is shorter than a byte
            return False
        return bool(len(self._model.tokenizer(text, verbose=False)["input_ids"]) > most)

    def _head(self, text: str) -> str:
        """All of a text that the network would take. The tokenizer is slow on the rest."""
        most = (self._model.max_seq_length or len(text)) * HEAD_CHARACTERS_PER_TOKEN
        keeps_start = len(text) > most and self._model.tokenizer.truncation_side == "right"
        return text[:most] if keeps_start and self._is_cut(text[:most]) else text

    def embed(self, texts: list[str], jobs: int | None) -> tuple[Array, list[bool]]:
        """Unit vectors, and whether each text was longer than the network takes."""
        with _running(jobs):
            texts = list(map(self._head, texts))
            vectors = self._model.encode(
                texts, batch_size=TEXT_BATCH, show_progress_bar=False, convert_to_tensor=True
            )
            return _unit_vectors(vectors), list(map(self._is_cut, texts))


class PhotoNetwork:
    """`side` is the most pixels that it takes, along either side."""

    def __init__(self, folder: Path, device: str) -> None:
        if not (folder / "preprocessor_config.json").exists():
            raise ValueError("it has no preprocessor_config.json, and so takes no photos")
        # Pillow's resizing is the same wherever torchvision is installed or not.
        self._processor = transformers.AutoImageProcessor.from_pretrained(
            folder, backend="pil", **_SAFELY
        )
        model, self._has_pooler = _whole_model(transformers.AutoModel, folder, dtype=torch.float32)
        self._model, self._device = model.to(device).eval(), device
        sides = dict(getattr(self._processor, "size", None) or {}).values()
        self.side: int = max(filter(None, sides), default=USUAL_SIDE)

    def prepared(self, picture: Any) -> Any:
        """A picture at the network's own size and scale."""
        return self._processor(images=picture, return_tensors="pt")["pixel_values"]

    def embed(self, prepared: Sequence[Any], jobs: int | None) -> Array:
        if len({each.shape for each in prepared}) > 1:  # some keep a photo's proportions
            return np.vstack([self.embed([each], jobs) for each in prepared])
        with _running(jobs):
            run = getattr(self._model, "get_image_features", self._model)  # as CLIP has
            found = run(pixel_values=torch.cat(list(prepared)).to(self._device))
            pooled = getattr(found, "pooler_output", None) if self._has_pooler else None
            return _unit_vectors(found.last_hidden_state[:, 0] if pooled is None else pooled)


@functools.lru_cache(maxsize=2)
def load(kind: str, folder: Path, checkpoint: Checkpoint, device: str) -> Any:
    """The network of a checkpoint, for a `kind` of "text" or "photo"."""
    if device == "cuda" and not torch.cuda.is_available():
        raise ValueError("--device cuda needs an NVIDIA GPU, and PyTorch finds none.")
    try:
        with _quietly():
            return (TextNetwork if kind == "text" else PhotoNetwork)(folder, device)
    except Exception as error:  # each of its libraries has errors of its own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ValueError(f"Cannot use {checkpoint.name} as a {kind} encoder: {cause}.") from None

"""Tiny encoders with random weights. They keep like inputs near each other, which is enough."""

import numpy as np
import pytest
from samples import FILLERS, TOPICS, image_bytes

MAX_TOKENS, SIDE = 16, 96


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    pytest.importorskip("sentence_transformers")
    monkeypatch.setenv("TONARI_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def text_encoder(tmp_path_factory):
    library = pytest.importorskip("sentence_transformers")
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("text")
    tokens = f"[PAD] [UNK] [CLS] [SEP] [MASK] {FILLERS} {' '.join(TOPICS.values())}".split()
    vocabulary = {token: at for at, token in enumerate(tokens)}
    transformers.BertTokenizer(vocabulary, model_max_length=MAX_TOKENS).save_pretrained(
        folder / "bare"
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(tokens), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(folder / "bare")
    library.SentenceTransformer(str(folder / "bare")).save(
        str(folder / "whole"), create_model_card=False
    )
    return folder / "whole"


@pytest.fixture(scope="session")
def photo_encoder(tmp_path_factory):
    transformers, folder = pytest.importorskip("transformers"), tmp_path_factory.mktemp("photo")
    import torch

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.ViTConfig(image_size=SIDE, patch_size=48, num_hidden_layers=1, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(folder)  # it has no pooler
    transformers.ViTImageProcessorPil(size={"height": SIDE, "width": SIDE}).save_pretrained(folder)
    return folder


@pytest.fixture
def photos(write, tmp_path):
    """A folder of red and of blue photos, in several sizes and formats."""
    rng = np.random.default_rng(0)
    for at in range(24):
        label, kind = ("red", "blue")[at % 2], ("PNG", "JPEG")[at % 3 == 0]
        pixels = rng.integers(90, size=(100 + at, 120, 3), dtype=np.uint8)
        pixels[..., 2 * (at % 2)] += 150
        write(image_bytes(pixels, kind=kind), f"photos/{label}/{at}.{kind.lower()}")
    return tmp_path / "photos"

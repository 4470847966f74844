"""Which encoder a model takes, and what is never fetched, run or unpickled."""

import json
import shutil

import pytest
from samples import messages

import tonari

NAME, REVISION = "someone/tiny", "ab" * 20


@pytest.fixture
def own(text_encoder, tmp_path):
    return shutil.copytree(text_encoder, tmp_path / "encoder")


@pytest.fixture
def hub(text_encoder, tmp_path, monkeypatch):
    """Stands in for the Hub, with an empty cache. It lists the downloads."""
    import huggingface_hub

    downloads, repository = [], tmp_path / "hub/models--someone--tiny"

    def download(name, revision, allow_patterns):
        downloads.append((name, revision))
        shutil.copytree(text_encoder, repository / "snapshots" / REVISION)
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text(REVISION)
        return repository / "snapshots" / REVISION

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return downloads


def test_only_naming_an_encoder_downloads_it(hub, tmp_path):
    for _ in range(2):
        tonari.train(messages(30), embed=NAME).save(path := tmp_path / "m")
    recorded = tonari.load(path).describe()["embed"]
    assert (recorded["name"], recorded["revision"], hub) == (NAME, REVISION, [(NAME, None)])
    shutil.rmtree(tmp_path / "hub")
    with pytest.raises(ValueError, match=f"hf download {NAME} --revision {REVISION} --include"):
        tonari.load(path)
    assert len(hub) == 1
    assert tonari.load(path, embed=NAME).describe()["embed"] == recorded
    assert hub[1] == (NAME, REVISION)


def test_a_moved_folder_is_named_anew_and_a_changed_one_is_refused(own, hub, tmp_path):
    tonari.train(messages(30), embed=own).save(path := tmp_path / "m")
    moved = own.rename(tmp_path / "moved")
    with pytest.raises(ValueError, match=r"not on this machine.*--embed"):
        tonari.load(path)
    (moved / "README.md").write_text("This shapes no vector.")
    tonari.load(path, embed=moved).save(path)
    for name in ("model.safetensors", "tokenizer.json", "1_Pooling/config.json"):
        content = (moved / name).read_bytes()
        (moved / name).write_bytes(content + b" ")
        for options in ({}, {"embed": moved}):
            with pytest.raises(ValueError, match="differs from the model's"):
                tonari.load(path, **options)
        (moved / name).write_bytes(content)
    with pytest.raises(ValueError, match="is no folder"):
        tonari.load(path, embed=own)
    assert (len(tonari.load(path).predict(["rain"])), hub) == (1, [])


def test_pickled_weights_are_refused(own):
    (own / "1_Pooling/pytorch_model.bin").write_bytes(b"")
    with pytest.raises(ValueError, match="are pickled"):
        tonari.train(messages(30), embed=own)
    (own / "model.safetensors").rename(own / "pytorch_model.bin")
    with pytest.raises(ValueError, match="Pickled ones"):
        tonari.train(messages(30), embed=own)


@pytest.mark.parametrize("file", ["modules.json", "config.json"])
def test_an_encoders_own_code_is_never_run(own, tmp_path, file):
    (own / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Own: pass")
    settings = json.loads((own / file).read_text())
    if file == "modules.json":
        settings[0]["type"] = "custom.Own"
    else:
        settings |= {"model_type": "own", "auto_map": {"AutoConfig": "custom.Own"}}
    (own / file).write_text(json.dumps(settings))
    with pytest.raises(ValueError, match=r"Cannot use .* code"):
        tonari.train(messages(30), embed=own)
    assert not (tmp_path / "ran").exists()

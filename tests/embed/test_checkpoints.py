"""Which encoder a model takes, and what is never fetched, run or unpickled."""

import json
import shutil
from types import SimpleNamespace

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
        shutil.copytree(text_encoder, repository / "snapshots" / REVISION, dirs_exist_ok=True)
        (repository / "refs").mkdir(exist_ok=True)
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
    with pytest.raises(ValueError, match=r"not on this machine.*embed="):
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


def test_half_a_folder_is_refused(text_encoder, tmp_path):
    lost = "tokenizer.json", "tokenizer_config.json", "modules.json", "1_Pooling/config.json"
    for at, name in enumerate((*lost, "sentence_bert_config.json")):
        (shutil.copytree(text_encoder, tmp_path / str(at)) / name).unlink()
        with pytest.raises(ValueError, match="lacks"):
            tonari.train(messages(30), embed=tmp_path / str(at))


def test_an_encoder_with_no_steps_is_whole_only_with_its_tokenizer(text_encoder, tmp_path):
    bare = shutil.copytree(text_encoder.with_name("bare"), tmp_path / "bare")
    assert len(tonari.train(messages(30), embed=bare, k=1).ids) == 30
    for path in bare.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(ValueError, match="lacks its tokenizer"):
        tonari.train(messages(30), embed=bare)


def test_a_text_encoder_may_lack_no_weights_but_its_unused_poolers(own):
    from safetensors.torch import load, save_file

    weights = load((own / "model.safetensors").read_bytes())
    weights = {key: each for key, each in weights.items() if "pooler" not in key}
    save_file(weights, own / "model.safetensors")
    assert len(tonari.train(messages(30), embed=own, k=1).ids) == 30
    del weights[key := "encoder.layer.0.output.dense.weight"]
    save_file(weights, own / "model.safetensors")
    with pytest.raises(ValueError, match=f"lacks the weights of {key}"):
        tonari.train(messages(30), embed=own)


@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize("kept", [["config.json"], ["config.json", "tokenizer.json"]], ids=len)
def test_half_a_download_is_completed_or_refused(hub, tmp_path, monkeypatch, kept, is_listed):
    import huggingface_hub

    (model := tonari.train(messages(30), embed=NAME, k=1)).save(path := tmp_path / "m")
    (folder,) = (tmp_path / "hub").glob("*/snapshots/*")
    if is_listed:
        names = [each.relative_to(folder).as_posix() for each in folder.rglob("*.*")]
        files = [SimpleNamespace(path=name) for name in names]
        monkeypatch.setattr(huggingface_hub, "get_cached_repo_tree", lambda *_, **__: files)
    for each in folder.rglob("*.json"):
        if each.relative_to(folder).as_posix() not in kept:
            each.unlink()
    with pytest.raises(ValueError, match=r"not all of it.*hf download"):
        tonari.load(path)
    with monkeypatch.context() as offline:  # the client then gives what it has
        offline.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: folder)
        with pytest.raises(ValueError, match="is incomplete"):
            tonari.train(messages(30), embed=NAME)
    assert tonari.train(messages(30), embed=NAME, k=1).describe() == model.describe()
    assert hub == [(NAME, None), (NAME, REVISION)]

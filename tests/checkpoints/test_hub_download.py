import errno
import shutil
from unittest.mock import Mock

import huggingface_hub
import pytest
from huggingface_hub import errors

from qa.checkpoints.hub import HubCheckpoint
from qa.core.errors import InputError
from tests.checkpoints.builders import copy_of, shard, update
from tests.materials import assert_same_arrays

COMMIT = "c0ffee" + "0" * 34


def http_error(kind, status):
    return kind(f"{status} Client Error.\n\nMore lines.", response=Mock(status_code=status, headers={}))


def uncached(cause):
    error = errors.LocalEntryNotFoundError("An error happened.")
    error.__cause__ = cause
    return error


class FakeHub:
    """Serves one folder, and notes what it was asked for."""

    def __init__(self, served, cache):
        self.served, self.snapshot, self.requests = served, cache / COMMIT, []

    def snapshot_download(self, name, revision, allow_patterns):
        self.requests.append((name, revision))
        self.snapshot.mkdir(exist_ok=True)
        for path in (path for pattern in allow_patterns for path in self.served.glob(pattern)):
            shutil.copy(path, self.snapshot)
        return str(self.snapshot)

    def hf_hub_download(self, name, file, revision):
        self.requests.append((file, revision))
        if not (self.served / file).exists():
            raise http_error(getattr(errors, "RemoteEntryNotFoundError", errors.EntryNotFoundError), 404)
        return shutil.copy(self.served / file, self.snapshot)


@pytest.fixture
def hub(checkpoints, tmp_path, monkeypatch):
    fake = FakeHub(copy_of(checkpoints["bert"], tmp_path), tmp_path)
    for name in ("snapshot_download", "hf_hub_download"):
        monkeypatch.setattr(huggingface_hub, name, getattr(fake, name))
    return fake


@pytest.mark.parametrize("suffix, revision", [("", None), ("@v2", "v2"), ("@refs/pr/3", "refs/pr/3")])
def test_the_weights_come_from_the_commit_that_the_revision_named(suffix, revision, hub):
    assert_same_arrays(HubCheckpoint(f"hf://org/name{suffix}").arrays(), HubCheckpoint(str(hub.served)).arrays())
    assert hub.requests == [("org/name", revision), ("model.safetensors", COMMIT)]


def test_shards_are_fetched_once(hub):
    shard(hub.served)
    assert HubCheckpoint("hf://org/name").has_head and HubCheckpoint("hf://org/name").has_head
    assert [name for name, _ in hub.requests] == ["org/name", "model-0.safetensors", "model-1.safetensors", "org/name"]


@pytest.mark.parametrize(
    "file, changes, message",
    [
        ("config.json", {"model_type": "deberta-v2"}, "'deberta-v2' is not supported"),
        ("config.json", {"hidden_act": "silu"}, "'silu' is not supported"),
        ("config.json", {"position_embedding_type": "relative_key"}, "'relative_key' is not supported"),
        ("config.json", {"is_decoder": True}, "a decoder is not supported"),
        ("config.json", {"tokenizer_class": "BertJapaneseTokenizer"}, "'BertJapaneseTokenizer' is not supported"),
        ("tokenizer_config.json", {"tokenizer_class": "PhobertTokenizer"}, "'PhobertTokenizer' is not supported"),
        ("tokenizer_config.json", {"do_lower_case": "maybe"}, "options cannot be used"),
    ],
)
def test_a_refusal_comes_before_the_weights_download(file, changes, message, hub):
    update(hub.served / file, **changes)
    with pytest.raises(InputError, match=message):
        HubCheckpoint("hf://org/name")
    assert not list(hub.snapshot.glob("*.safetensors"))


def test_other_weight_formats_are_not_downloaded(hub):
    (hub.served / "model.safetensors").rename(hub.served / "pytorch_model.bin")
    with pytest.raises(InputError, match="has no model.safetensors"):
        HubCheckpoint("hf://org/name")
    assert not list(hub.snapshot.glob("*.bin"))


def test_a_damaged_download_says_what_to_delete(hub):
    path = hub.served / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=f"model.safetensors is damaged.*Delete .*{COMMIT}"):
        HubCheckpoint("hf://org/name")


@pytest.mark.parametrize("step", ["snapshot_download", "hf_hub_download"])
@pytest.mark.parametrize(
    "error, cause",
    [
        (http_error(errors.GatedRepoError, 401), "is gated"),
        (http_error(errors.RepositoryNotFoundError, 401), "no such repository"),
        (http_error(errors.RevisionNotFoundError, 404), "no branch, tag or commit 'v2'"),
        (http_error(errors.HfHubHTTPError, 401), r"refused access \(HTTP 401\)"),
        (uncached(http_error(errors.HfHubHTTPError, 503)), r"HTTP 503\). Try again later"),
        (uncached(errors.OfflineModeIsEnabled("Offline.")), "HF_HUB_OFFLINE"),
        (uncached(ConnectionError("No route.")), "cannot be reached"),
        (errors.HFValidationError("Bad id."), "not a repository's name"),
        (OSError(errno.ENOSPC, "No space left on device"), "written to the cache: No space left"),
        (OSError("Consistency check failed.\nPlease retry."), "broke off: Consistency check failed. Try again"),
        (RuntimeError("peer closed connection"), "broke off: peer closed"),
    ],
)
def test_each_failure_has_its_own_cause_on_one_line(step, error, cause, hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub, step, Mock(side_effect=error))
    with pytest.raises(InputError, match=f"^hf://org/name@v2: .*{cause}") as raised:
        HubCheckpoint("hf://org/name@v2")
    assert "\n" not in str(raised.value)


def test_an_empty_revision_is_not_taken_for_the_newest(hub):
    with pytest.raises(InputError, match="must follow the @"):
        HubCheckpoint("hf://org/name@")

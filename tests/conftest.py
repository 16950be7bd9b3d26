import shutil

import pytest

import qa
from qa.cli import main
from tests.materials import DATA, ROOT, TINY_WORD, write_checkpoint, write_glove


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture(scope="session")
def glove(tmp_path_factory):
    return write_glove(tmp_path_factory.mktemp("vectors") / "glove.txt")


@pytest.fixture(scope="session")
def word_settings(glove):
    """A run that is quick to trace, because it has no recurrence."""
    return {**DATA, **TINY_WORD, "glove_path": str(glove)}


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """A random checkpoint of each family, with a question-answering head."""
    folder = tmp_path_factory.mktemp("hub")
    return {family: write_checkpoint(folder / family, family) for family in ("bert", "distilbert", "roberta")}


@pytest.fixture(scope="session")
def stored_runs(tmp_path_factory):
    """The tiny runs that the first release stored, which spare most tests any training."""
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(ROOT / "tests" / "released" / "0.1.0.zip", folder)
    return folder


@pytest.fixture(scope="session")
def word_run(stored_runs):
    return stored_runs / "rnet"


@pytest.fixture(scope="session")
def transformer_run(stored_runs):
    return stored_runs / "minilm"


@pytest.fixture(scope="session")
def word_reader(word_run):
    return qa.Reader.load(word_run)


@pytest.fixture(scope="session")
def transformer_reader(transformer_run):
    return qa.Reader.load(transformer_run)


@pytest.fixture(scope="session")
def roberta_reader(checkpoints):
    return qa.Reader.load(checkpoints["roberta"])


@pytest.fixture(scope="session")
def bundled_reader():
    return qa.Reader.load()


@pytest.fixture(params=["word_reader", "transformer_reader", "roberta_reader"])
def reader(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process, and return what it prints to standard output."""

    def run(**flags):
        capsys.readouterr()
        main(
            [
                f"--{name}={each}"
                for name, value in flags.items()
                for each in (value if type(value) is list else [value])
            ]
        )
        return capsys.readouterr().out

    return run

import os
from pathlib import Path

import pytest

from qa import InputError
from qa.documents.sources import list_files, open_source
from tests.documents.fakes import write

VISIBLE = ["a.txt", "hr/b.md", "hr/old/c.txt"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hidden = [".env", ".git/config.txt", "hr/~$b.docx", "../outside/secret.txt"]
    return write(tmp_path / "docs", dict.fromkeys(VISIBLE + hidden, "Text."))


def listed(*sources, avoid=Path("cache")):
    return list_files([open_source(source) for source in sources], avoid)


def names(*sources, **options):
    return [file.name for file in listed(*sources, **options).files.values()]


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["docs/"], VISIBLE),
        (["docs/a.txt"], ["docs/a.txt"]),
        (["docs/.env"], ["docs/.env"]),
        (["docs/*.txt"], ["docs/a.txt"]),
        (["docs/**/*.txt"], ["docs/a.txt", "docs/hr/old/c.txt"]),
        (["d*/h?"], ["docs/hr/b.md", "docs/hr/old/c.txt"]),
        (["docs/hr", "docs"], ["docs/hr/b.md", "docs/hr/old/c.txt", "docs/a.txt"]),
    ],
)
def test_each_visible_file_is_listed_once(sources, expected):
    assert names(*sources) == expected


def test_a_name_that_exists_is_not_taken_for_a_glob(folder):
    write(folder, {"[a].txt": "Text."})
    assert names("docs/[a].txt") == ["docs/[a].txt"]


@pytest.mark.parametrize("source", ["docs", "docs/*", "docs/**/*"])
def test_links_out_of_the_folder_or_to_hidden_files_are_not_followed(folder, source):
    links = {"out": "../outside", "out.txt": "../outside/secret.txt", "env.txt": ".env", "broken.txt": "nothing"}
    for name, target in (links | {"loop": ".", "self": "self", "again.txt": "a.txt"}).items():
        (folder / name).symlink_to(target)
    listing = listed(source)
    assert sorted(listing.files) == [str(folder / name) for name in VISIBLE]
    assert {name.removeprefix("docs/") for name in listing.skipped} >= set(links)


def test_a_glob_does_not_pass_through_a_link_out_of_the_folder(folder):
    (folder / "out").symlink_to("../outside")
    assert names("docs/*/*") == ["docs/hr/b.md", "docs/hr/old/c.txt"]


def test_a_pipe_in_a_folder_and_the_cache_are_left_alone(folder):
    os.mkfifo(folder / "pipe.txt")
    assert names("docs", avoid=folder / "hr") == ["a.txt"]


@pytest.mark.parametrize(("source", "message"), [("nowhere", "no file"), ("", "no file"), ("docs/**.txt", "alone")])
def test_a_wrong_source_is_an_error(source, message):
    with pytest.raises(InputError, match=message):
        open_source(source)

import gzip
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from qa import InputError
from qa.documents import Documents, collection, index, search
from tests.documents.fakes import NumberReader, filler, write

ROOT = Path(__file__).parents[2]
DAMAGED = gzip.compress(b"Some text.")[:-6]
FILES = {"rent.txt": "The rent is 11.", "hr/leave.txt": "Leave lasts 22 days.", "filler.txt": filler()}
INDEXER = """
import os, sys
from qa.documents import Documents, collection, index
index.COMMIT_SECONDS, extract = 0, collection.extract
def logged(path, encoding):
    if path.endswith(sys.argv[2]):
        os.kill(os.getpid(), 9)
    print(os.path.basename(path), flush=True)
    return extract(path, encoding)
collection.extract = logged
assert len(Documents(sys.argv[1], object()).files) == 3
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return write(tmp_path / "docs", FILES)


@pytest.fixture
def extracted(monkeypatch):
    """The names of the files that are read."""
    names, extract = [], collection.extract
    monkeypatch.setattr(
        collection, "extract", lambda path, *more: names.append(Path(path).name) or extract(path, *more)
    )
    return names


def best(documents, question):
    return documents.ask(question)[0].text


def start_indexer(folder, killed_at="nothing"):
    return subprocess.Popen([sys.executable, "-c", INDEXER, folder, killed_at], cwd=ROOT, stdout=subprocess.PIPE)


def test_an_answer_is_a_slice_of_its_whole_file(folder):
    text = f"{filler()}\r\n\r\nZoë 😀 pays a deposit of 33 euros.\r\n\r\n{filler()}"
    documents = Documents(write(folder, {"hr/long.txt": text}), NumberReader())
    (answer,) = documents.ask("How large is the deposit?")
    assert (answer.file, answer.page) == ("hr/long.txt", None)
    assert answer.context == text == documents.text("hr/long.txt") == documents.text(folder / "hr/long.txt")
    assert answer.text == text[answer.start : answer.end] == "33"
    with pytest.raises(InputError, match="not one of the documents"):
        documents.text("other.txt")


def test_the_reader_sees_the_heading_but_cannot_answer_from_it(folder):
    reader = NumberReader()
    (answer,) = Documents(write(folder, {"a.txt": "Fees Of 2020\n\nJoining costs 5."}), reader).ask("fees", top_k=3)
    assert (answer.text, answer.section) == ("5", "Fees Of 2020")
    assert reader.pairs == [("fees", "Fees Of 2020\n\nJoining costs 5.")]


def test_a_large_collection_is_searched_and_a_small_one_is_read_whole(folder):
    reader = NumberReader()
    assert best(Documents(folder, reader), "Where does the oak grow?") == ""
    assert len(reader.pairs) == search.MOST_PASSAGES
    (folder / "filler.txt").unlink()
    assert [answer.text for answer in Documents(folder, reader).ask("Which sum?", top_k=5)] == ["22", "11"]


def test_copies_and_overlapping_pieces_give_an_answer_once(folder):
    long = "Words go here. " * 62 + "The toll is 7 now. " + "Words go here. " * 62
    documents = Documents(write(folder, {"copy.txt": FILES["rent.txt"], "long.txt": long}), NumberReader())
    assert len(documents.search("toll").hits) == 2
    assert [[each.text for each in answers] for answers in documents.ask_all(["rent", "toll"], 3)] == [["11"], ["7"]]


def test_only_changed_files_are_read_again(folder, extracted, monkeypatch):
    documents = Documents(folder, NumberReader())
    before = (folder / "rent.txt").stat()
    extracted.clear()
    monkeypatch.chdir(folder.parent)
    assert best(Documents("./docs/", NumberReader()), "rent") == "11" and extracted == []

    write(folder, {"rent.txt": "The rent is 12.", "new.txt": "The toll is 44."})
    os.utime(folder / "rent.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    (folder / "hr/leave.txt").unlink()
    documents.refresh()
    assert [best(documents, question) for question in ("rent", "toll", "leave")] == ["12", "44", ""]
    assert extracted == ["new.txt", "rent.txt"] and documents.files == ["filler.txt", "new.txt", "rent.txt"]


@pytest.mark.parametrize(("rest", "expected"), [(0, "12"), (1e9, "11")])
def test_asking_looks_for_changes_but_not_every_time(folder, monkeypatch, rest, expected):
    monkeypatch.setattr(collection, "REST_FACTOR", rest)
    documents = Documents(folder, NumberReader())
    Documents(write(folder, {"rent.txt": "The rent is 12."}), NumberReader())  # rewrites the index that they share
    assert best(documents, "rent") == expected


def test_asking_can_be_told_not_to_look_for_changes(folder, monkeypatch):
    monkeypatch.setattr(collection, "REST_FACTOR", 0)
    documents = Documents(folder, NumberReader(), auto_refresh=False)
    write(folder, {"rent.txt": "The rent is 12."})
    assert best(documents, "rent") == "11"


def test_many_bad_files_are_all_named_the_first_time_only(folder, caplog):
    Documents(write(folder, {f"bad{number}.txt.gz": DAMAGED for number in range(9)}), NumberReader())
    assert len(caplog.messages) == 9 and caplog.messages[0].startswith("Skipped: bad0.txt.gz ")
    caplog.clear()
    Documents(folder, NumberReader())
    assert len(caplog.messages) == 6 and "4 more" in caplog.messages[-1]


def test_a_file_that_the_system_failed_to_read_is_tried_again(folder, monkeypatch):
    def fail(path, encoding):
        raise InputError(f"Cannot read {path}.") from OSError()

    with monkeypatch.context() as patch, pytest.raises(InputError, match="no document"):
        patch.setattr(collection, "extract", fail)
        Documents(folder, NumberReader())
    assert best(Documents(folder, NumberReader()), "rent") == "11"


def test_a_folder_that_is_emptied_has_no_answers(folder):
    documents = Documents(folder, NumberReader())
    for name in FILES:
        (folder / name).unlink()
    documents.refresh()
    assert documents.files == [] and best(documents, "rent") == ""


def test_a_bad_file_is_named_once_and_alone_is_an_error(folder, extracted, caplog):
    documents = Documents(write(folder, {"bad.txt.gz": DAMAGED}), NumberReader())
    write(folder, {"new.txt": "More."})
    documents.refresh()
    assert best(documents, "rent") == "11" and list(documents.skipped) == ["bad.txt.gz"]
    assert sum("bad.txt.gz" in message for message in caplog.messages) == 1
    assert list(Documents(folder, NumberReader()).skipped) == ["bad.txt.gz"] and extracted.count("bad.txt.gz") == 1
    with pytest.raises(InputError, match="bad.txt.gz"):
        Documents(folder / "bad.txt.gz", NumberReader())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_need_not_be_valid_unicode(folder):
    name = os.fsdecode(b"caf\xe9.txt")
    assert Documents(write(folder, {name: "The toll is 44."}), NumberReader()).ask("toll")[0].file == name


def test_the_index_is_private_and_not_in_the_folder(folder):
    before = sorted(folder.rglob("*"))
    Documents(folder, NumberReader())
    assert sorted(folder.rglob("*")) == before
    (own,) = (path.parent for path in index.cache_folder().glob("*/meta.json"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in (own, own.parent)} == {0o700}


def test_an_index_that_is_long_unused_is_deleted(folder):
    Documents(folder, NumberReader())
    (old,) = index.cache_folder().glob("*/meta.json")
    Documents(folder / "hr", NumberReader())
    os.utime(old.parent, (0, 0))
    Documents(folder / "rent.txt", NumberReader())
    assert not old.exists() and len(list(index.cache_folder().glob("*/meta.json"))) == 2


@pytest.mark.parametrize("damaged", ["meta.json", "*.store", "*.idx", "*.term", ".managed.json"])
def test_a_damaged_index_is_rebuilt(folder, damaged):
    Documents(folder, NumberReader())
    for path in index.cache_folder().glob(f"*/{damaged}"):
        start = path.read_bytes()[:20]
        path.unlink()  # tantivy may still have it mapped, and cutting a mapped file short can kill the process
        path.write_bytes(start)
    assert best(Documents(folder, NumberReader()), "rent") == "11"


def test_a_cache_that_cannot_be_written_is_done_without(folder, tmp_path, caplog):
    (tmp_path / "cache").write_text("A file is in the way.")
    assert best(Documents(folder, NumberReader()), "rent") == "11" and "in memory" in caplog.text


def test_indexing_resumes_after_a_kill(folder, extracted):
    killed = start_indexer(folder, killed_at="rent.txt")
    assert killed.communicate()[0].split() == [b"filler.txt", b"leave.txt"] and killed.returncode == -9
    documents = Documents(folder, NumberReader())
    assert extracted == ["rent.txt"] and [best(documents, each) for each in ("rent", "leave")] == ["11", "22"]


def test_processes_that_start_together_read_each_file_once(folder):
    processes = [start_indexer(folder) for _ in range(2)]
    read = b"".join(process.communicate()[0] for process in processes)
    assert sorted(read.split()) == [b"filler.txt", b"leave.txt", b"rent.txt"]
    assert [process.returncode for process in processes] == [0, 0]


def test_threads_ask_while_files_change(folder):
    documents = Documents(folder, NumberReader())

    def work(number):
        if number % 10 == 0:
            write(folder, {f"{number}.txt": "Other words."})
            documents.refresh()
        return best(documents, ["rent", "leave"][number % 2])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == ["11", "22"] * 20


def test_wrong_arguments_are_refused_and_a_blank_question_in_a_list_is_not(folder):
    documents = Documents(folder, NumberReader())
    assert [answers[0].text for answers in documents.ask_all(iter([" ", "rent"]))] == ["", "11"]
    for call, message in [
        (lambda: documents.ask(" "), "empty"),
        (lambda: documents.ask("rent", top_k=0), "top_k"),
        (lambda: documents.ask("rent", min_score=2), "min_score"),
        (lambda: documents.ask_all("rent"), "list of strings"),
        (lambda: Documents([], NumberReader()), "no document"),
    ]:
        with pytest.raises(InputError, match=message):
            call()

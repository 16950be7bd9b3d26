"""What the README, the documents tutorial and the notebooks show, and the package as a user installs it."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig

import nbclient
import nbformat
import pytest

from qa.cli import main
from qa.cli.flags import define_flags
from tests.materials import ROOT, SAMPLE, TRAIN, finish, start_python

README = (ROOT / "README.md").read_text("utf-8")
TUTORIAL = (ROOT / "docs" / "tutorial-documents.md").read_text("utf-8")


def without_scores(text):
    """A score's last digit can differ from one CPU to another."""
    return re.sub(r"(?<=\()(score )?[\d.]+", r"\1", text)


def run_shown_commands(page, capsys):
    """Run each command, and compare what it prints with what the page shows. Return how many there were."""
    commands = re.findall(r"^\$ spanqa (.*)\n((?:[^$`].*\n)*)", page, re.M)
    for command, shown in commands:
        main(shlex.split(command, comments=True) + ["--max_steps=2"] * ("--mode=train" in command))
        printed = capsys.readouterr().out
        assert printed and without_scores(printed).endswith(without_scores(shown))
    return len(commands)


@pytest.mark.parametrize("page", [README, TUTORIAL], ids=["readme", "tutorial"])
def test_the_python_gives_the_output_shown(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    (session,) = re.findall(r"(?s)```pycon\n(.*?)```", page)
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(session, {}, "README", None, 0))
    assert results.attempted and not results.failed


def test_the_manual_lists_every_flag_and_links_only_to_files_that_exist():
    page = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    assert [name for name in define_flags() if name != "h" and not re.search(rf"--(\[no\])?{name}\b", page)] == []
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("qa/*/*.md")]:
        for link in re.findall(r"\]\((?!http)([\w./-]+)[)#]", path.read_text("utf-8")):
            assert (path.parent / link).exists(), (path, link)


@pytest.mark.slow
def test_the_readmes_commands_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLE, "qa/sample")
    (tmp_path / "data").mkdir()
    for split in ("train", "dev"):
        shutil.copy(SAMPLE / f"{split}.json", f"data/{split}-v1.1.json")
    (tmp_path / "data" / "glove.6B.100d.txt").write_text(f"the{' 0.5' * 100}\nmoon{' -0.5' * 100}\n")
    rows = [f'"{each.context}","{each.question}","{each.answers[0].text}"' for each in TRAIN[:20]]
    (tmp_path / "labels.csv").write_text("\n".join(["context,question,answer", *rows]))
    assert run_shown_commands(README, capsys) >= 4


@pytest.mark.slow
def test_the_documents_tutorial_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLE, "qa/sample")
    assert (
        run_shown_commands(TUTORIAL.replace("\nspanqa --mode=serve", "").replace("\nspanqa", "\n$ spanqa"), capsys) == 5
    )


@pytest.mark.slow
def test_make_demo_runs(tmp_path):
    command = ["make", "demo", f"VENV={sys.prefix}", f"DEMO={tmp_path}", "--old-file", f"{sys.prefix}/installed"]
    printed = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert "\n1959  (0." in printed and '"total": 30' in printed
    assert printed.count("; qa/sample/passage.txt") == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ask_your_documents", "your_own_attention"])
def test_a_notebook_runs_and_shows_a_marked_answer(name, tmp_path, monkeypatch):
    monkeypatch.setenv("SPANQA_SMALL", "1")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
    assert "<mark>" in nbformat.writes(notebook)


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_package_works_outside_the_checkout(tmp_path):
    """pip builds a wheel from the git URL, and that wheel is installed. The libraries are this environment's."""
    finish(start_python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{ROOT.as_uri()}"))
    finish(start_python("-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", *tmp_path.glob("*.whl")))
    paths = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])

    def spanqa(*flags):  # -S leaves out an editable install of the checkout
        script = tmp_path / "site" / "bin" / "spanqa"
        return finish(start_python("-S", script, *flags, environment={"PYTHONPATH": paths}, cwd=tmp_path))[0]

    assert spanqa("--mode=predict", "--question=Where is the key?", "--context=The key is in Oslo.").startswith("Oslo")
    spanqa("--mode=report", f"--json_in_path={tmp_path / 'site/qa/sample/dev.json'}")
    assert "Exact match" in (tmp_path / "report.html").read_text("utf-8")

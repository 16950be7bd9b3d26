"""Ask typed questions of a made-up company's PDF, Word, HTML, Markdown and text files, and print one line of JSON.

    python benchmarks/office_files.py [--reader READER] [--show] [--keep DIR]

`right` is the share of answerable questions that get the right answer from the right file and page. An answer is right
if it contains the label, or lies within it with an F1 of at least 0.5. `no_answer` is the share of the other
questions that get none. The text and labels in office_files.toml are model-written and model-labelled.
Needs fpdf2 and python-docx.
"""

import argparse
import json
import re
import sys
import tempfile
import textwrap
import tomllib
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

import docx
from fpdf import FPDF

import qa
from qa.documents import Documents
from qa.evaluation.scoring import normalize


class File(NamedTuple):
    name: str
    pages: list[str]
    questions: list[list]
    footer: str = ""
    menu: tuple[str, ...] = ()


class Question(NamedTuple):
    file: str
    text: str
    answer: str
    page: int | None = None


def blocks(page: str) -> Iterator[tuple[str, list[str]]]:
    """Each block's mark ("#", "-", "|", or "" for a paragraph), and its lines without the mark."""
    for block in page.strip().split("\n\n"):
        mark = block[0] if block[:2] in ("# ", "- ", "| ") else ""
        yield mark, [line.removeprefix(mark).strip() for line in block.splitlines()]


def write_pdf(file: File, path: Path) -> None:
    class WithFooter(FPDF):
        def footer(self) -> None:
            self.set_y(-15)
            self.set_font("Helvetica", size=8)
            self.cell(120, 5, file.footer)
            self.cell(0, 5, f"Page {self.page_no()} of {len(file.pages)}", align="R")

    pdf = WithFooter()
    pdf.set_margins(25, 25)
    for page in file.pages:
        pdf.add_page()
        for mark, lines in blocks(page):
            pdf.set_font("Helvetica", *(("B", 14) if mark == "#" else ("", 11)))
            if mark == "|":
                borders = "ALL" if pdf.page_no() % 2 else "SINGLE_TOP_LINE"
                with pdf.table([line.split(" | ") for line in lines], borders_layout=borders, text_align="LEFT"):
                    pass
            else:
                for line in lines:
                    pdf.multi_cell(0, 5.5, f"- {line}" if mark == "-" else line, new_x="LMARGIN", new_y="NEXT")
            pdf.ln(4)
    pdf.output(path)


def write_word(file: File, path: Path) -> None:
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = file.footer
    for number, page in enumerate(file.pages):
        if number:
            document.add_page_break()
        for mark, lines in blocks(page):
            if mark == "|":
                rows = [line.split(" | ") for line in lines]
                table = document.add_table(0, len(rows[0]), "Table Grid")
                for row in rows:
                    for cell, text in zip(table.add_row().cells, row, strict=True):
                        cell.text = text
            else:
                for line in lines:
                    document.add_paragraph(line, {"#": "Heading 1", "-": "List Bullet"}.get(mark))
    document.save(str(path))


def write_html(file: File, path: Path) -> None:
    def tagged(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    links = "".join(f'<li><a href="/{number}">{name}</a></li>' for number, name in enumerate(file.menu))
    parts = ['<!doctype html><meta charset="utf-8"><title>Intranet</title><script>var open = "24 hours";</script>']
    parts.append(f'<div class="top-menu"><ul>{links}</ul></div>')
    for mark, lines in blocks(file.pages[0]):
        if mark == "|":
            rows = [tagged("td" if number else "th", line.split(" | ")) for number, line in enumerate(lines)]
            parts.append("<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>")
        else:
            parts.append(f"<ul>{tagged('li', lines)}</ul>" if mark == "-" else tagged("h2" if mark else "p", lines))
    path.write_text("\n".join([*parts, tagged("footer", [file.footer])]), encoding="utf-8")


def write_markdown(file: File, path: Path) -> None:
    parts = []
    for mark, lines in blocks(file.pages[0]):
        if mark == "|":
            lines.insert(1, " | ".join("---" for _ in lines[0].split(" | ")))
        parts.append("\n".join(f"{mark} {line}" if mark else textwrap.fill(line, 80) for line in lines))
    path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def write_text(file: File, path: Path) -> None:
    """Wrapped at 72 columns, with each title directly above its paragraph, as saved on Windows."""
    parts = [textwrap.fill(lines[0], 72) + ("\n" if mark else "\n\n") for mark, lines in blocks(file.pages[0])]
    path.write_text("".join(parts), encoding="utf-8", newline="\r\n")


WRITERS = {".pdf": write_pdf, ".docx": write_word, ".html": write_html, ".md": write_markdown, ".txt": write_text}


def is_right(answer: qa.Answer, question: Question) -> bool:
    unwrapped = re.sub(r"-\r?\n", "-", answer.text)  # a text file keeps its line breaks
    given, label = normalize(unwrapped), normalize(question.answer)
    f1_of_part = 2 * len(given.split()) / (len(given.split()) + len(label.split()))
    is_part = f" {given} " in f" {label} " and f1_of_part >= 0.5
    return (f" {label} " in f" {given} " or is_part) and (answer.file, answer.page) == (question.file, question.page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reader", help="a saved reader or a checkpoint; the bundled reader if left out")
    parser.add_argument("--show", action="store_true", help="list the misses on standard error")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the files into this new folder, and keep them")
    options = parser.parse_args()
    if options.keep and options.keep.exists() and any(options.keep.iterdir()):
        parser.error(f"{options.keep} is not empty.")

    data = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    files = [File(**file) for file in data["files"]]
    questions = [Question(file.name, *question) for file in files for question in file.questions]
    unanswerable = data["unanswerable"]
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        for file in files:
            path = folder / file.name
            path.parent.mkdir(parents=True, exist_ok=True)
            WRITERS[path.suffix](file, path)
        documents = Documents(folder, reader=qa.Reader.load(options.reader) if options.reader else None)
        best = [answers[0] for answers in documents.ask_all([question.text for question in questions] + unanswerable)]

    answered = zip(questions, best[: len(questions)], strict=True)
    wrong = [(asked.text, asked.answer, answer) for asked, answer in answered if not is_right(answer, asked)]
    invented = [
        (text, "", answer) for text, answer in zip(unanswerable, best[len(questions) :], strict=True) if answer.text
    ]
    if options.show:
        for text, label, answer in wrong + invented:
            place = f"{answer.score:.2f}; {answer.file}, page {answer.page}"
            print(f"{text}: wanted {label!r}, got {answer.text!r} ({place})", file=sys.stderr)
    result = {
        "answerable": len(questions),
        "right": round(1 - len(wrong) / len(questions), 3),
        "unanswerable": len(unanswerable),
        "no_answer": round(1 - len(invented) / len(unanswerable), 3),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()

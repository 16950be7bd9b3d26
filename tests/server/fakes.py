"""A reader that needs no model, and a folder that needs no files."""

import dataclasses
import re
import threading
import time

from qa.decoding.answers import Answer, Answers

JSON = {"Content-Type": "application/json"}
PASSAGE = "The key is in Oslo. The lock is in Bergen."
ASKED = {"question": "Where is the key?", "context": PASSAGE}


class FakeReader:
    """Answers with the words after "in", and abstains on a question about the moon. Waits while `go` is cleared."""

    def __init__(self):
        self.questions = []
        self.go = threading.Event()
        self.go.set()

    def answer(self, question, context, top_k=1):
        self.questions.append(question)
        assert self.go.wait(60)
        places = re.finditer(r"(?<=\bin )[^\s.]+", context)
        spans = [Answer(each[0], *each.span(), 0.9 / rank, context) for rank, each in enumerate(places, 1)]
        if spans and "moon" not in question:
            return Answers(spans[:top_k])
        abstained = Answers([Answer("", 0, 0, 0.8, context), *spans][:top_k])
        abstained.closest = spans[0] if spans else None
        return abstained


class FakeDocuments:
    def __init__(self, text=PASSAGE, file="hr/keys.pdf", section="Keys"):
        self.text, self.files, self.section = text, [file], section

    def ask(self, question, top_k=1):
        def placed(answer):
            return dataclasses.replace(answer, file=self.files[0], page=4, section=self.section)

        found = FakeReader().answer(question, self.text, top_k)
        answers = Answers(placed(answer) if answer.text else answer for answer in found)
        answers.closest = found.closest and placed(found.closest)
        return answers

    def refresh(self):
        pass


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "still waiting"
        time.sleep(0.01)

import json

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import qa
from qa.core.errors import InputError
from qa.decoding.scoring import Scoring
from qa.export import export
from qa.export.saved_model import graph_tokenizer
from qa.export.texts import Texts
from qa.reading.keras_engine import KerasEngine
from tests.materials import AWKWARD_TEXTS, PAIRS, TEXTS, finish, start_python

CLIENT = """
import json, sys
sys.modules["qa"] = None
import tensorflow as tf, tensorflow_text
model = tf.saved_model.load(sys.argv[1])
for request in json.load(open(sys.argv[2])):
    inputs = {name: tf.constant(texts, tf.string) for name, texts in request.items()}
    found = model.signatures["serving_default"](**inputs)
    columns = [found[name].numpy().tolist() for name in ("answer", "start", "end", "score")]
    print(json.dumps([[text.decode(), *rest] for text, *rest in zip(*columns)]))
"""


def test_the_graph_tokenises_as_python_does(reader):
    random, letters = np.random.default_rng(0), list("".join(AWKWARD_TEXTS).replace("z", ""))
    texts = ["", *AWKWARD_TEXTS, " ", *TEXTS[:9], *("".join(random.choice(letters, 30)) for _ in range(60))]
    tokenize = graph_tokenizer(reader.tokenizer)
    found, expected = tf.function(lambda: tokenize(Texts(tf.constant(texts))))(), reader.tokenizer.tokenize(texts)
    assert found.keys() == expected.keys()
    for name in expected.keys() - {"word_forms"}:
        np.testing.assert_array_equal(found[name], expected[name], err_msg=name)
    if "word_forms" in expected:
        for forms in zip(np.transpose(found["word_forms"]), expected["word_forms"].T, strict=True):
            np.testing.assert_array_equal(*(each[:, None] == each for each in forms))


@pytest.fixture
def whole_span_reader(word_settings, tmp_path):
    return qa.Reader.load(qa.train(tmp_path / "run", max_steps=8, **word_settings | {"decoder": "whole_span"}))


@pytest.fixture
def two_hop_reader(word_settings, tmp_path):
    changes = {"model": "rnet", "encoder": "rnet_two_hop", "decoder": "pointer", "decoder_size": 4}
    return qa.Reader.load(qa.train(tmp_path / "run", max_steps=4, **word_settings | changes))


SLOW_READERS = ("whole_span_reader", "two_hop_reader", "transformer_reader", "roberta_reader")


@pytest.mark.parametrize(
    "name", ["word_reader", *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_READERS)]
)
def test_a_fresh_process_gets_the_python_readers_answers(name, request, tmp_path):
    reader = request.getfixturevalue(name)
    reader = qa.Reader(reader.settings, reader.tokenizer, KerasEngine(reader.network))
    doubts = sorted(found.doubt for found in reader.candidates(PAIRS))
    scoring = Scoring(0.8, 0.3, threshold=(doubts[-4] + doubts[-5]) / 2, no_answer_slope=0.5, no_answer_shift=1.0)
    reader.scoring = scoring
    export(reader, tmp_path / "model")

    pairs = [
        *PAIRS,
        *((" What is it? ", text) for text in AWKWARD_TEXTS),
        ("Why? " * 99, " ".join(TEXTS)),
        ("what is it", "Sick leave\nIf ill, see id.norvik.example or v2.3.1.\n\nThen rest."),
        ("", "x"),
        ("Why?", " "),
    ]
    requests = [pairs, pairs[:1], pairs[-1:], []]
    columns = [{"question": [pair[0] for pair in each], "context": [pair[1] for pair in each]} for each in requests]
    (tmp_path / "requests.json").write_text(json.dumps(columns))
    output, _ = finish(start_python("-c", CLIENT, tmp_path / "model", tmp_path / "requests.json"))
    for line, each in zip(output.splitlines(), requests, strict=True):
        expected = [
            [best.text, best.start, best.end, pytest.approx(best.score, abs=1e-4)]
            for (best,) in reader.answer_all(each)
        ]
        assert json.loads(line) == expected

    graph = SavedModel.FromString((tmp_path / "model" / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    nodes = [node for function in graph.library.function for node in function.node_def]
    assert nodes and not any(word in node.op for node in nodes for word in ("Cudnn", "PyFunc", "Xla"))
    assert not any(each.attr["_XlaMustCompile"].b for each in (*nodes, *graph.library.function))


@pytest.mark.parametrize("name", ["notes.txt", "assets/thesis.docx", "variables/variables.index", "saved_model.pb"])
def test_a_folder_of_other_files_is_not_overwritten(word_reader, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="other than a SavedModel"):
        export(word_reader, tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.slow
def test_only_an_earlier_export_with_nothing_added_is_replaced(word_reader, tmp_path):
    tf.saved_model.save(tf.Module(), tmp_path / "theirs")
    for _ in range(2):
        export(word_reader, tmp_path / "ours")
    (tmp_path / "ours" / "assets" / "thesis.docx").write_text("mine")
    for name in ("theirs", "ours"):
        with pytest.raises(InputError, match="other than a SavedModel"):
            export(word_reader, tmp_path / name)

"""benchmarks/hub_parity.py compares these layouts with Transformers itself."""

import pickle

import numpy as np
import pytest
import tokenizers
from tokenizers import models, pre_tokenizers, processors

from qa.checkpoints.hub import HubCheckpoint
from qa.core.errors import InputError
from qa.data.tokenizers.word_pieces import SubwordTokenizer
from tests.checkpoints.builders import change_weights, copy_of, update, write_sentence_pieces
from tests.materials import AWKWARD_TEXTS, TEXTS

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "cafe", "café", "Cafe", "Café", "東", "京", "東京", "[", "]", "sep"]


@pytest.fixture(params=["vocab.txt", "tokenizer.json"])
def bert(request, checkpoints, tmp_path):
    """A checkpoint whose tokenizer.json, if it has one, was written with the default options."""
    folder = copy_of(checkpoints["bert"], tmp_path)
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY), "utf-8")
    if request.param == "tokenizer.json":
        tokenizers.BertWordPieceTokenizer(str(folder / "vocab.txt")).save(str(folder / "tokenizer.json"))
        (folder / "vocab.txt").unlink()
    return folder


@pytest.fixture
def roberta(checkpoints, tmp_path):
    return copy_of(checkpoints["roberta"], tmp_path)


def tokenizer_of(folder, **options):
    """It goes through JSON, as it does in a saved reader."""
    update(folder / "tokenizer_config.json", **options)
    return pickle.loads(pickle.dumps(HubCheckpoint(str(folder)).tokenizer()))


def split(tokenizer, text):
    return [tokenizer.pieces.id_to_token(number) for number in tokenizer.tokenize([text])["ids"]]


def assert_no_answer_has_a_space_at_its_edge(tokenizer):
    for text in [" The Moon  is far. ", *AWKWARD_TEXTS[:5]]:
        tokens = tokenizer.tokenize([text])
        edges = [*tokens["starts"][tokens["can_start"]], *tokens["ends"][tokens["can_end"]] - 1]
        assert edges and not any(text[edge].isspace() for edge in edges)
        assert (np.diff(tokens["starts"]) >= 0).all() and (np.diff(tokens["ends"]) >= 0).all()


@pytest.mark.parametrize(
    "options, expected",
    [
        ({}, ["cafe", "東", "京"]),
        ({"do_lower_case": False}, ["Café", "東", "京"]),
        ({"strip_accents": False}, ["café", "東", "京"]),
        ({"do_lower_case": False, "strip_accents": True}, ["Cafe", "東", "京"]),
        ({"tokenize_chinese_chars": False}, ["cafe", "東京"]),
    ],
)
def test_berts_options_are_followed(options, expected, bert):
    assert split(tokenizer_of(bert, **options), "Café 東京") == expected


@pytest.mark.parametrize("place", ["added_tokens.json", "added_tokens_decoder"])
def test_added_tokens_are_found_and_marks_stay_text(place, bert):
    first = len(VOCABULARY)
    if place == "added_tokens.json":
        update(bert / place, **{"[TABLE]": first + 1, "zorblax": first})
        update(bert / "special_tokens_map.json", additional_special_tokens=["[TABLE]"])
    else:
        added = {first + 1: "[TABLE]", first: "zorblax", 3: "[SEP]"}
        decoder = {number: {"content": text, "special": text.isupper()} for number, text in added.items()}
        update(bert / "tokenizer_config.json", added_tokens_decoder=decoder)
    tokenizer = tokenizer_of(bert)
    assert tokenizer.tokenize(["Zorblax [TABLE]"])["ids"].tolist() == [first, first + 1]
    assert split(tokenizer, "[SEP] [table]") == ["[", "sep", "]", "[", "[UNK]", "]"]


def test_added_tokens_that_the_network_cannot_have_learned_are_refused(bert):
    update(bert / "added_tokens.json", zorblax=len(VOCABULARY) + 5)
    with pytest.raises(InputError, match="'zorblax' has the id 19"):
        tokenizer_of(bert)
    update(bert / "added_tokens.json", zorblax=len(VOCABULARY))
    change_weights(bert, lambda weights: {n: w[: len(VOCABULARY)] if "word_" in n else w for n, w in weights.items()})
    with pytest.raises(InputError, match="only 14 vectors"):
        tokenizer_of(bert)


def test_a_prefix_space_is_added_if_asked_for_and_is_no_part_of_an_answer(roberta):
    plain, prefixed = tokenizer_of(roberta), tokenizer_of(roberta, add_prefix_space=True)
    assert split(prefixed, "the Moon") == split(plain, " the Moon") != split(plain, "the Moon")
    assert prefixed.tokenize(["the Moon"])["starts"][0] == 0
    assert_no_answer_has_a_space_at_its_edge(prefixed)


@pytest.mark.parametrize(
    "name, shift, marks", [("XLMRobertaTokenizer", 1, (0, 2)), ("CamembertTokenizerFast", 4, (5, 6))]
)
def test_sentence_pieces_get_the_ids_that_the_network_was_trained_on(name, shift, marks, roberta):
    original, text = write_sentence_pieces(roberta), "The ﬁrst  probe\u00a0reached the Moon."
    from_model = tokenizer_of(roberta, tokenizer_class=name)
    (roberta / "tokenizer.json").write_text(from_model.to_json(), "utf-8")
    for tokenizer in (from_model, tokenizer_of(roberta)):
        assert tokenizer.tokenize([text])["ids"].tolist() == [number + shift for number in original.encode(text)]
        assert (tokenizer.opening, tokenizer.separator, tokenizer.middle_marks) == (*marks, 2)
        assert split(tokenizer, "東")[-1] == "<unk>"
        assert_no_answer_has_a_space_at_its_edge(tokenizer)


def write_generic(folder, pair="<s> $A </s> $B:1 </s>:1"):
    """A tokenizer that no class describes, whose tokens include the space before them."""
    pieces = tokenizers.Tokenizer(models.BPE(unk_token="<unk>"))
    pieces.pre_tokenizer = pre_tokenizers.Metaspace()
    special = ["<s>", "</s>", "<unk>", "[TABLE]"]
    pieces.train_from_iterator(
        TEXTS, tokenizers.trainers.BpeTrainer(vocab_size=300, special_tokens=special, show_progress=False)
    )
    pieces.post_processor = processors.TemplateProcessing("<s> $A </s>", pair, [("<s>", 0), ("</s>", 1)])
    pieces.save(str(folder / "tokenizer.json"))
    update(folder / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    return pieces


def test_a_generic_tokenizer_is_used_as_it_is_stored(roberta):
    original, tokenizer, text = write_generic(roberta), tokenizer_of(roberta), TEXTS[0] + "[TABLE]"
    assert split(tokenizer, text) == original.encode(text, add_special_tokens=False).tokens
    assert_no_answer_has_a_space_at_its_edge(tokenizer)
    write_generic(roberta, pair="$A </s> $B:1 </s>:1 <s>:1")
    with pytest.raises(InputError, match="joins a question and a passage"):
        tokenizer_of(roberta)


def test_export_refuses_what_its_graph_would_split_otherwise(roberta, checkpoints):
    from qa.export.saved_model import graph_tokenizer

    prefixed = tokenizer_of(roberta, add_prefix_space=True)
    write_sentence_pieces(roberta)
    sentence_pieces, with_word = tokenizer_of(roberta, tokenizer_class="XLMRobertaTokenizer"), []
    for folder in checkpoints.values():
        plain = HubCheckpoint(str(folder)).tokenizer()
        assert plain.plain_kind
        plain.pieces.add_tokens(["zorblax"])
        with_word.append(SubwordTokenizer(plain.pieces))
    for tokenizer in (prefixed, sentence_pieces, *with_word):
        with pytest.raises(InputError, match="cannot be exported"):
            graph_tokenizer(tokenizer)

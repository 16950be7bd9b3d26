"""How far our tokens, hidden states and logits are from those of Transformers in PyTorch, in float32.

    python benchmarks/hub_parity.py /path/to/python/with/transformers [org/name ...]

It checks a tiny random checkpoint of each family and layout, which Transformers writes, and then the named ones.
The other Python needs torch, transformers, sentencepiece and protobuf. The exit status is 1 if anything differs.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import ROOT, report, run_json

TOLERANCE = 1e-3
PASSAGE = (ROOT / "qa/sample/passage.txt").read_text("utf-8")
PAIR = ("When did the first probe reach the Moon?", PASSAGE)
TEXTS = [
    "The cafe\u0301 on the Champs-Élysées costs 1,250.50\u00a0€, “more or less”.",
    "Η Αθήνα είναι η πρωτεύουσα 😀👩\u200d🔬 of Greece\u200b.",
    " Help\nSee (https://a-b.example/x?y=1), it@a.example, 2.3.1 or 10:30.\n \nEnd",
    "東京は首都です。Ｆｕｌｌ　ｗｉｄｔｈ ½ ▁ हिन्दी भारत की भाषा है।",
    "a\r\n\r\n  b\t\tc \n d's \x07 İstanbul ﬁve  ",
    "\u0301 e\u0301\u0323x \u0301\u0301 " + "z" * 120,
    "Zorblax, zorblax and xZORBLAXy in a [TABLE] or a [table].",
]
SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
ADDED = {"words": ["Zorblax"], "special": ["[TABLE]"]}
TINY = {  # each has a family, and may have options for its tokenizer, its network or saving
    "bert": {"family": "bert"},
    "bert, cased": {"family": "bert", "options": {"do_lower_case": False}},
    "bert, accents kept": {"family": "bert", "options": {"strip_accents": False}},
    "bert, cased, no accents": {"family": "bert", "options": {"do_lower_case": False, "strip_accents": True}},
    "bert, Chinese in words": {"family": "bert", "options": {"tokenize_chinese_chars": False}},
    "bert, added tokens": {"family": "bert", "added": ADDED},
    "bert, one token type": {"family": "bert", "config": {"type_vocab_size": 1}},
    "bert, sharded": {"family": "bert", "save": {"max_shard_size": "10KB"}},
    "bert, bfloat16": {"family": "bert", "dtype": "bfloat16"},
    "bert, float16": {"family": "bert", "dtype": "float16"},
    "bert, XLM-RoBERTa's tokenizer": {"family": "bert", "tokenizer": "xlm-roberta"},
    "bert, generic tokenizer": {"family": "bert", "options": {"tokenizer_class": "TokenizersBackend"}},
    "distilbert": {"family": "distilbert", "config": {"hidden_dim": 24}},
    "electra, small": {"family": "electra", "config": {"embedding_size": 8}},
    "electra": {"family": "electra", "config": {"embedding_size": 16}},
    "roberta": {"family": "roberta"},
    "roberta, prefix space": {"family": "roberta", "options": {"add_prefix_space": True}},
    "roberta, added tokens": {"family": "roberta", "added": ADDED},
    "roberta, BERT's tokenizer": {"family": "roberta", "tokenizer": "bert"},
    "xlm-roberta": {"family": "xlm-roberta", "config": {"type_vocab_size": 1}},
    "xlm-roberta, no prefix space": {"family": "xlm-roberta", "options": {"add_prefix_space": False}},
    "xlm-roberta, added tokens": {"family": "xlm-roberta", "added": ADDED},
    "xlm-roberta, real tokenizer": {"family": "xlm-roberta", "tokenizer": "FacebookAI/xlm-roberta-base"},
    "camembert": {"family": "camembert"},
    "camembert, added tokens": {"family": "camembert", "added": ADDED},
}


def write_vocabulary(kind: str, folder: Path) -> None:
    """The files that a tokenizer had before there was a tokenizer.json."""
    import huggingface_hub
    import sentencepiece
    import tokenizers

    corpus, pieces_file = [PASSAGE, PASSAGE.lower(), *TEXTS[:-1]], folder / "sentencepiece.bpe.model"
    if "/" in kind:
        shutil.copy(huggingface_hub.hf_hub_download(kind, pieces_file.name), pieces_file)
    elif kind in ("xlm-roberta", "camembert"):
        with pieces_file.open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(corpus), model_writer=file, vocab_size=300, hard_vocab_limit=False, minloglevel=2
            )
    else:
        is_roberta = kind == "roberta"
        pieces = (
            tokenizers.ByteLevelBPETokenizer() if is_roberta else tokenizers.BertWordPieceTokenizer(lowercase=False)
        )
        marks = {"special_tokens": ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]} if is_roberta else {}
        pieces.train_from_iterator(corpus, 600, show_progress=False, **marks)
        pieces.save_model(str(folder))


def write_tiny(folder: Path, case: dict) -> list[Path]:
    """One network with its tokenizer in two layouts: as Transformers saves it, and without a tokenizer.json."""
    import torch
    import transformers
    from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES

    saved, bare = folder / "with tokenizer.json", folder / "without"
    bare.mkdir(parents=True)
    kind, added = case.get("tokenizer", case["family"]), case.get("added", {"words": [], "special": []})
    write_vocabulary(kind, bare)
    tokenizer_class = TOKENIZER_MAPPING_NAMES[case["family"] if "/" in kind else kind]
    tokenizer = getattr(transformers, tokenizer_class).from_pretrained(bare)
    tokenizer.add_tokens(added["words"])
    tokenizer.add_tokens(added["special"], special_tokens=True)
    tokenizer.save_pretrained(saved)
    if texts := added["words"] + added["special"]:
        (bare / "added_tokens.json").write_text(json.dumps({text: tokenizer.vocab[text] for text in texts}))

    sizes = SIZES | {"vocab_size": len(tokenizer), "max_position_embeddings": 514} | case.get("config", {})
    model = transformers.AutoModelForQuestionAnswering.from_config(
        transformers.AutoConfig.for_model(case["family"], **sizes)
    )
    torch.manual_seed(0)
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)  # biases and norms too, which start alike
    model.to(getattr(torch, case.get("dtype", "float32")))

    options = {"tokenizer_class": tokenizer_class, "additional_special_tokens": added["special"]}
    for each, written in ((saved, json.loads((saved / "tokenizer_config.json").read_bytes())), (bare, options)):
        model.save_pretrained(each, **case.get("save", {}))
        (each / "tokenizer_config.json").write_text(json.dumps(written | case.get("options", {})))
    return [saved] if "tokenizer_class" in case.get("options", {}) else [saved, bare]


def in_pytorch(name: str) -> dict:
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(name, dtype=torch.float32)
    inputs = tokenizer(*PAIR, return_tensors="pt", truncation="only_second", max_length=384)
    if getattr(model.config, "type_vocab_size", 1) == 1:
        inputs.pop("token_type_ids", None)
    with torch.no_grad():
        outputs = model(**inputs, output_hidden_states=True)
    return {
        "tokens": tokenizer(TEXTS, add_special_tokens=False)["input_ids"] + inputs["input_ids"].tolist(),
        "hidden": outputs.hidden_states[-1][0].tolist(),
        "logits": torch.cat([outputs.start_logits, outputs.end_logits]).tolist(),
    }


def compare(label: str, source: str, expected: dict) -> bool:
    from qa.checkpoints.hub import HubCheckpoint
    from qa.data.features import prepare
    from qa.models.networks import build_network, fill

    checkpoint = HubCheckpoint(source)
    tokenizer, network = checkpoint.tokenizer(), build_network(checkpoint.settings.network)
    fill(network, checkpoint.arrays(), new_heads=not checkpoint.has_head)
    batch = prepare([PAIR], tokenizer, checkpoint.settings.search).batch(np.arange(1), pad_to=1)
    tokens = [tokenizer.tokenize([text])["ids"].tolist() for text in TEXTS] + batch["token_ids"].tolist()
    if tokens != expected["tokens"]:
        report(checkpoint=label, same_tokens=False)
        return False
    state, _ = network.encode(batch)
    differences = {"hidden": np.abs(np.asarray(state.hidden)[0] - expected["hidden"]).max()}
    if checkpoint.has_head:
        logits = network.decode(state, batch)
        found = np.concatenate([logits["start_logits"], logits["end_logits"]])
        differences["logits"] = np.abs(found - expected["logits"]).max()
    report(checkpoint=label, same_tokens=True, **{name: f"{value:.1e}" for name, value in differences.items()})
    return all(value < TOLERANCE for value in differences.values())


def run_peer(scratch: str, *names: str) -> None:
    import transformers

    transformers.logging.disable_progress_bar()
    rows = [
        (f"{label}; {folder.name}", str(folder), in_pytorch(str(folder)))
        for label, case in TINY.items()
        for folder in write_tiny(Path(scratch, label), case)
    ]
    print(json.dumps(rows + [(name, f"hf://{name}", in_pytorch(name)) for name in names]))


if __name__ == "__main__":
    if sys.argv[1] == "-":
        run_peer(*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            agreed = [compare(*row) for row in run_json(sys.argv[1], __file__, "-", scratch, *sys.argv[2:])]
        sys.exit(not all(agreed))

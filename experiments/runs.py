"""The runs behind docs/results.md, by table. In a flag, {data} stands for the data folder."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    label: str
    flag_file: str  # in this folder, without ".flags"
    changes: str = ""  # flags that override the file's
    published: tuple[float, ...] = ()  # the F1, and perhaps the EM, of the model that it rebuilds
    stops_there: bool = False  # train half an epoch at a time, until the published F1 is reached


@dataclass(frozen=True)
class Ensemble:
    label: str
    members: tuple[str, ...]  # names of runs, or "bundled"
    published: tuple[float, ...] = ()


WIDEN = "piece_vectors.py --glove_path={data}/glove.6B.50d.txt"

# Word vectors that a run may name, and the script that makes each.
VECTORS = {
    "pte.50d.txt": "train_pte.py --train_path={data}/train-v1.1.json --size=50",
    "pieces.200d.txt": WIDEN,
    "pieces.400d.txt": f"{WIDEN} --size=350",
    "large_pieces.400d.txt": f"{WIDEN} --size=350 --checkpoint=hf://google-bert/bert-large-uncased",
}
PIECES = "--glove_path={data}/pieces.200d.txt --embedding_size=200"
WIDE = "--glove_path={data}/pieces.400d.txt --embedding_size=400"
TWO_HOP = f"{WIDE} --encoder=rnet_two_hop"
TWO_HOP_LARGE = "--glove_path={data}/large_pieces.400d.txt --embedding_size=400 --encoder=rnet_two_hop"
SOFTLY_TAUGHT = "--num_epochs=6 --dropout=0.1 --teacher=bundled --teacher_weight=0.75 --teacher_temperature=2"
MIXED = "--decoder=linear_mixed --decoder_size=100"  # the paper gives a size, 300, for its linear decoder alone
QUICKER = "--decoder_size=64 --learning_rate=3e-3"  # with the preset's own, an epoch is slower and gains less
R_NET = (80.8, 72.4)

PAPER = {
    "attention": Run("attention, LSTM, linear", "coattention", f"--model=attention {QUICKER}", (36.03, 24.47), True),
    "coattention": Run("coattention, LSTM, linear", "coattention", "", (55.88, 43.30)),
    "coattention_mixed": Run("coattention, LSTM, mixed", "coattention", MIXED, (57.96, 39.76), True),
    "coattention_gru": Run("coattention, GRU, linear", "coattention", "--cell=gru", (54.32, 34.81), True),
    "coattention_gru_mixed": Run("coattention, GRU, mixed", "coattention", f"--cell=gru {MIXED}", (53.78, 35.01), True),
}

PRESETS = {
    "logistic": Run("`logistic`", "logistic", published=(51.0, 40.0)),
    "baseline": Run("`baseline`", "baseline", published=(43.6,)),
    "bidaf": Run("`bidaf`", "bidaf", published=(77.3,)),
    "bidaf_long": Run("`bidaf`, 400 dimensions, match features", "bidaf_long", f"{WIDE} --num_epochs=5", (77.3,)),
    "rnet_one_epoch": Run("`rnet`, GloVe, no inside head, no teacher", "rnet", "--num_epochs=1 --inside_weight=0"),
    "rnet_untaught": Run(
        "`rnet`, widened vectors, no teacher", "rnet_long", f"{PIECES} --num_epochs=7 --dropout=0.2", R_NET
    ),
    "rnet_taught": Run(
        "`rnet`, widened vectors, taught by MiniLM",
        "rnet_long",
        f"{PIECES} --num_epochs=12 --dropout=0.15 --teacher=experiments/minilm --teacher_weight=0.75",
        R_NET,
    ),
    "two_hop_untaught": Run(
        "`rnet`, two hops, 400 dimensions, no teacher", "rnet_long", f"{TWO_HOP} --num_epochs=8 --dropout=0.2", R_NET
    ),
    "two_hop_taught": Run(
        "`rnet`, two hops, 400 dimensions, taught by the bundled reader",
        "rnet_long",
        f"{TWO_HOP} --num_epochs=5 --dropout=0.1 --seed=1 --teacher=bundled --teacher_weight=0.75",
        R_NET,
    ),
    "two_hop_soft": Run(
        "the same, with the teacher at temperature 2",
        "rnet_long",
        f"{TWO_HOP} {SOFTLY_TAUGHT} --seed=2",
        R_NET,
    ),
    "two_hop_soft_large": Run(
        "that again, with vectors from BERT-large",
        "rnet_long",
        f"{TWO_HOP_LARGE} {SOFTLY_TAUGHT} --seed=3",
        R_NET,
    ),
}

ENSEMBLES = {
    "bundled": Ensemble("the bundled reader alone", ("bundled",)),
    "ensemble_of_word_readers": Ensemble(
        "both two-hop readers, one of them taught, and the longer `bidaf`",
        ("two_hop_taught", "two_hop_untaught", "bidaf_long"),
        (84.0, 76.9),
    ),
    "ensemble_of_taught_readers": Ensemble(
        "the two readers taught at temperature 2", ("two_hop_soft", "two_hop_soft_large"), (84.0, 76.9)
    ),
}

ABLATION = {
    f"ablation_{name}": Run(label, "ablation", changes)
    for name, label, changes in (
        ("base", "base", ""),
        ("seed", "base, under another seed", "--seed=1"),
        ("char_cnn", "without CharCNN", "--nochar_cnn"),
        ("highway", "without the highway layer", "--highway_layers=0"),
        ("match_features", "without exact-match features", "--nomatch_features"),
        ("self_matching", "without self-matching", "--noself_matching"),
        ("pointer", "without the pointer decoder", "--decoder=independent"),
        ("convolutional", "the convolutional encoder", "--encoder=convolutional"),
        ("inside", "with the inside-the-answer head", "--inside_weight=0.5"),
        ("embeddings", "all word vectors trainable", "--trainable_embeddings=all"),
        ("pte", "PTE vectors in place of GloVe", "--glove_path={data}/pte.50d.txt"),
        ("l2", "with L2", "--l2=1e-4"),
        ("batch_norm", "with batch normalisation", "--batch_norm"),
        ("learned_attention", "with learned attention weights", "--learned_attention"),
        ("piece_vectors", "GloVe widened with word-piece vectors", PIECES),
        ("muon", "Muon in place of Adam", "--optimizer=muon --learning_rate=3e-3"),
    )
}

RUNS: dict[str, Run | Ensemble] = {**PAPER, **ABLATION, **PRESETS, **ENSEMBLES}

# The chart's points, and their labels. They are timed on a sample of dev, by benchmarks/readers.py.
CHARTED = {
    "bundled": "bundled",
    "rnet_taught": "rnet",
    **{name: name for name in ("bidaf", "coattention", "attention", "baseline", "logistic")},
}
PEERS = {"torch": "PyTorch", "int8": "ONNX int8"}
PEER_F1 = 86.9  # DistilBERT-SQuAD's, as published
TIMED_QUESTIONS = 600

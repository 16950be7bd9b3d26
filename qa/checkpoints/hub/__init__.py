"""Checkpoints of the BERT family in the Hugging Face layout, from the hub or a folder."""

from qa.checkpoints.hub.config import read_config
from qa.checkpoints.hub.download import Repository
from qa.checkpoints.hub.files import Folder
from qa.checkpoints.hub.tokenizer import read_tokenizer
from qa.checkpoints.hub.weights import Weights
from qa.checkpoints.sources import HUB
from qa.core.arrays import Arrays
from qa.data.tokenizers.word_pieces import SubwordTokenizer
from qa.decoding.scoring import Scoring
from qa.settings import ReaderSettings, SearchSettings


class HubCheckpoint:
    """The `Checkpoint` at `source`, which is "hf://org/name", "hf://org/name@revision" or a folder."""

    scoring = Scoring()
    knows_scoring = False

    def __init__(self, source: str) -> None:
        self.source = source
        folder = Repository(source) if source.startswith(HUB) else Folder(source)
        config = read_config(folder)
        self._tokenizer, gives_segments = read_tokenizer(folder, config.tokenizer_class)
        self.weights = Weights(folder, config, gives_segments)  # last, so that a refusal comes before their download
        self.has_head, network = self.weights.has_head, self.weights.network

        last_id = self._tokenizer.last_id()
        if last_id >= network.vocabulary_size:
            token, rows = self._tokenizer.pieces.id_to_token(last_id), network.vocabulary_size
            raise folder.error(f"the tokenizer gives {token!r} the id {last_id}, but there are only {rows} vectors.")
        # These are the windows that such checkpoints are commonly trained on.
        search = SearchSettings(context_len=min(384, network.positions), window_overlap=1 / 3, question_len=64)
        self.settings = ReaderSettings("transformer", network, search)

    def __str__(self) -> str:
        return self.source

    def tokenizer(self) -> SubwordTokenizer:
        return self._tokenizer

    def arrays(self) -> Arrays:
        """The weights by their paths in a `TransformerNetwork`. Without a head, the decoder's are missing."""
        return self.weights.arrays()

"""The three BiRNNs of `rnet`, with a second look at the question."""

import keras
from keras import ops

from qa.layers import AttentionPooling
from qa.layers.masking import Tensor, masked_softmax
from qa.models.encoders.encoder import MATCH_SCALE, STEM, Encoder, Texts
from qa.models.encoders.registry import register_encoder
from qa.settings import WordSettings


@register_encoder("rnet_two_hop")
class TwoHopEncoder(Encoder):
    """Attends to the question twice. Unlike `rnet`, it reads a passage again for each question.

    Both texts know of each other before the first BiRNN, as in DrQA (arXiv:1704.00051). Attention compares a word's
    states from several layers at once, as in FusionNet (arXiv:1711.07341). After the second BiRNN, the question reads
    the passage and the passage attends to it again, as in the Mnemonic Reader (arXiv:1705.02798).
    """

    options = ("cell", "match_features", "self_matching")
    projection = "linear"
    projection_width = 2

    def __init__(self, settings: WordSettings) -> None:
        super().__init__(settings)
        size = settings.hidden_size
        self.scale = size**-0.5
        self.alignment_keys = _relu_layer(size, "alignment_keys")
        self.rnn = self.recurrent("rnn")
        self.norm = keras.layers.LayerNormalization(name="norm")

        self.first_keys = _relu_layer(size, "first_keys")
        self.pooling = AttentionPooling(name="pooling")
        self.question_bias = keras.layers.Dense(2 * size, use_bias=False, name="question_bias")
        self.first_mix = keras.layers.Dense(2 * size, name="first_mix")
        self.matching_rnn = self.recurrent("matching_rnn")

        self.question_mix = _relu_layer(2 * size, "question_mix")
        self.second_keys = _relu_layer(size, "second_keys")
        if settings.self_matching:
            self.self_queries = _relu_layer(size, "self_queries")
            self.self_keys = _relu_layer(size, "self_keys")
        self.second_mix = _relu_layer(2 * size, "second_mix")
        self.output_rnn = self.recurrent("output_rnn")

    def call(self, texts: Texts) -> dict[str, Tensor]:
        context_mask, question_mask = texts.context_mask, texts.question_mask
        context_matches, question_matches = self.match_features(texts)

        # Each text is read with the words of the other that are like its own.
        context_keys, question_keys = self.alignment_keys(texts.context), self.alignment_keys(texts.question)
        aligned = _weights(context_keys, question_keys, question_mask) @ question_keys  # [B, T, H]
        aligned_back = _weights(question_keys, context_keys, context_mask) @ context_keys  # [B, J, H]
        context = self.read(context_mask, texts.context, context_keys * aligned, *context_matches)  # [B, T, 2H]
        question = self.read(question_mask, texts.question, question_keys * aligned_back, *question_matches)

        # The first hop.
        context_keys = self.first_keys(_join(texts.context, context))  # [B, T, H]
        question_keys = self.first_keys(_join(texts.question, question)) * self.scale  # [B, J, H]
        weights = _weights(context_keys, question_keys, question_mask)  # [B, T, J]
        attended = weights @ question  # [B, T, 2H]
        summary = self.pooling(question, mask=question_mask)[:, None]  # [B, 1, 2H]
        joined = _join(context, attended, context * attended, context * summary, aligned)  # [B, T, 9H]
        mixed = self.dropout(ops.relu(self.first_mix(joined) + self.question_bias(summary)))  # [B, T, 2H]
        matched = self.matching_rnn(_join(mixed, *context_matches), mask=context_mask)  # [B, T, 2H]
        passage = self.dropout(matched)

        # The question gathers what the passage says about each of its words.
        found = _weights(question_keys, context_keys, context_mask) @ passage  # [B, J, 2H]
        informed = self.dropout(self.question_mix(_join(question, found, question * found)))  # [B, J, 2H]

        # The second hop.
        context_keys = self.second_keys(_join(context, passage))  # [B, T, H]
        question_keys = self.second_keys(_join(question, informed)) * self.scale  # [B, J, H]
        attended = _weights(context_keys, question_keys, question_mask) @ informed  # [B, T, 2H]
        parts = [passage, attended, passage * attended]
        if self.settings.self_matching:
            history = _join(texts.context, context, passage)  # [B, T, 6H]
            among_itself = _weights(self.self_queries(history), self.self_keys(history) * self.scale, context_mask)
            parts.append(among_itself @ passage)  # [B, T, 2H]
        mixed = self.dropout(self.second_mix(_join(*parts)))  # [B, T, 2H]
        return {"encoded": matched + self.output_rnn(mixed, mask=context_mask), "attention": weights}

    def read(self, mask: Tensor, *parts: Tensor) -> Tensor:
        return self.dropout(self.norm(self.rnn(_join(*parts), mask=mask)))

    def match_features(self, texts: Texts) -> tuple[list[Tensor], list[Tensor]]:
        """For each text: its matches in the other, how rare each word is in the passage, and the rare matches."""
        if not self.settings.match_features:
            return [], []

        def features(matches: Tensor, forms: Tensor) -> list[Tensor]:
            occurrences = ops.sum(ops.cast(texts.same_words(forms), "float32"), axis=1)[:, :, None]  # [B, N, 1]
            rarity = ops.cast(1 / ops.maximum(occurrences, 1), self.compute_dtype)  # [B, N, 1]
            return [MATCH_SCALE * _join(matches, rarity, matches[:, :, STEM, None] * rarity)]  # [B, N, 5]

        return features(texts.matches, texts.context_forms), features(texts.question_matches, texts.question_forms)


def _weights(queries: Tensor, keys: Tensor, key_mask: Tensor) -> Tensor:
    """How much each of `queries` [B, M, H] attends to each of `keys` [B, N, H], [B, M, N]."""
    return masked_softmax(queries @ ops.swapaxes(keys, 1, 2), key_mask[:, None])


def _join(*parts: Tensor) -> Tensor:
    return ops.concatenate(parts, axis=-1)


def _relu_layer(size: int, name: str) -> keras.layers.Dense:
    return keras.layers.Dense(size, activation="relu", name=name)

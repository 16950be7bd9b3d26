"""How a passage's words and sentences overlap with the question: features of the logistic encoder, with no weights."""

from keras import ops

from qa.layers.masking import Tensor
from qa.layers.sequences import shift, zero_padding
from qa.models.encoders.encoder import Texts

EARLY_WORDS = 4  # of a question, which mostly say what kind of thing it asks for


class Overlap:
    """Compares each passage word with each question word, by their lower-case forms and by their vectors."""

    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        context = zero_padding(ops.normalize(texts.context), texts.context_mask)
        question = zero_padding(ops.normalize(texts.question), texts.question_mask)
        self.cosines = ops.matmul(context, ops.swapaxes(question, 1, 2))  # [B, T, J]
        same = texts.same_words(texts.question_forms) & texts.question_mask[:, None]
        self.same = ops.cast(same, self.cosines.dtype)  # [B, T, J]
        self.occurrences = ops.maximum(ops.sum(self.same, axis=1, keepdims=True), 1)  # [B, 1, J], in the passage

    def of_words(self) -> list[Tensor]:
        """Seven kinds of match, each [B, T, 1]. A word that the passage has often counts for less."""
        rare = self.same / self.occurrences  # [B, T, J]
        alike = ops.relu(self.cosines) ** 4 * (1 - ops.max(self.same, axis=2, keepdims=True))  # but not the same
        one_word_on = ops.pad(shift(self.same, 1), [(0, 0), (0, 0), (0, 1)])[:, :, 1:]  # in both texts
        real = ops.cast(self.texts.question_mask, rare.dtype)[:, None]  # [B, 1, J]
        place = ops.cumsum(real, axis=2)  # [B, 1, J], from 1
        words_after = ops.sum(real, axis=2, keepdims=True) - place
        early = ops.cast(place <= EARLY_WORDS, rare.dtype)
        last = ops.cast(words_after <= 1, rare.dtype)  # the last word and the question mark
        kinds = [rare, alike, self.same * one_word_on, rare * early, rare * last, alike * early, alike * last]
        return [ops.max(kind, axis=2, keepdims=True) for kind in kinds]

    def of_sentences(self, together: Tensor) -> list[Tensor]:
        """How much of the question a word's sentence holds, how far that is behind the best sentence, and its length.

        Args:
            together: [B, T, T], 1 for two words of one sentence.
        """
        mask = self.texts.context_mask
        held = ops.matmul(together, self.same)  # [B, T, J]: how often the sentence has each question word
        distinct, share = ops.sum(ops.minimum(held, 1), axis=2), ops.sum(held / self.occurrences, axis=2)  # [B, T]
        sums = zero_padding(ops.stack([distinct, share], axis=-1), mask)  # [B, T, 2]
        behind = ops.max(sums, axis=1, keepdims=True) - sums
        length = ops.matmul(together, ops.cast(mask, together.dtype)[..., None])  # [B, T, 1]
        return [sums, behind, length]

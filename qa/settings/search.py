"""How a reader cuts passages into windows, and picks spans in them."""

from dataclasses import dataclass

from qa.settings.base import Settings, setting


@dataclass(frozen=True)
class SearchSettings(Settings):
    """No weight depends on these, so each can change when a reader is loaded."""

    context_len: int = setting(400, "The size of a window, in tokens. Longer passages take several.", least=4)
    window_overlap: float = setting(0.25, "The fraction of a window that the next one repeats.", most=0.45)
    question_len: int = setting(60, "Questions are cut to this many tokens.", least=1)
    max_answer_len: int = setting(30, "The longest answer of the joint search, in tokens.", least=1)
    decoding: str = setting(
        "joint",
        "The best span, the separate best start and end, or the paper's repair of those.",
        choices=("joint", "argmax", "repair"),
    )

    @property
    def overlap(self) -> int:
        """The tokens that a window shares with the one before it."""
        return round(self.window_overlap * self.context_len)

    @property
    def margin(self) -> int:
        """The tokens at a window's cut edge that are left to its neighbour.

        It is as wide as still lets one of the two hold the longest answer, and two tokens where the overlap is smaller.
        """
        return max((self.overlap - self.max_answer_len) // 2, min(self.overlap // 4, 2))

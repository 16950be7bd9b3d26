"""A word-level BiDAF in PyTorch with 1.4M weights, the size of CS224n's baseline. Only its speed is of interest.

With `packed`, LSTMs read packed sequences, as the course's starter does. Without, they read padded ones with
PyTorch's fused kernel, which is its fastest way.
"""

import torch
from torch import nn
from torch.nn.utils import rnn

VOCABULARY, VECTOR, SIZE, BATCH_SIZE = 80_000, 50, 100, 64


class Network(nn.Module):
    def __init__(self, packed: bool) -> None:
        super().__init__()
        self.packed, self.drop = packed, nn.Dropout(0.2)
        self.vectors = nn.Embedding(VOCABULARY, VECTOR).requires_grad_(False)
        self.projection = nn.Linear(VECTOR, SIZE)
        self.carries, self.transforms = (nn.ModuleList([nn.Linear(SIZE, SIZE), nn.Linear(SIZE, SIZE)]) for _ in "ct")
        widths = {"text": 1, "first": 8, "second": 2, "end": 2}
        self.lstms = nn.ModuleDict(
            {name: nn.LSTM(n * SIZE, SIZE, bidirectional=True, batch_first=True) for name, n in widths.items()}
        )
        self.passage_term, self.question_term = nn.Linear(2 * SIZE, 1), nn.Linear(2 * SIZE, 1)
        self.product_term = nn.Parameter(torch.ones(2 * SIZE))
        self.from_flow, self.to_start, self.to_end = (
            nn.Linear(8 * SIZE, 2),
            nn.Linear(2 * SIZE, 1),
            nn.Linear(2 * SIZE, 1),
        )

    def recur(self, name: str, inputs: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
        if self.packed:
            packed = rnn.pack_padded_sequence(inputs, ids.count_nonzero(1), batch_first=True, enforce_sorted=False)
            return self.drop(rnn.pad_packed_sequence(self.lstms[name](packed)[0], batch_first=True)[0])
        return self.drop(self.lstms[name](inputs)[0])

    def read(self, ids: torch.Tensor) -> torch.Tensor:
        words = self.projection(self.drop(self.vectors(ids)))
        for carry, transform in zip(self.carries, self.transforms, strict=True):
            words = words + carry(words).sigmoid() * (transform(words).relu() - words)
        return self.recur("text", words, ids)

    def forward(self, passage_ids: torch.Tensor, question_ids: torch.Tensor) -> torch.Tensor:
        passage, question = self.read(passage_ids), self.read(question_ids)
        passage_padding, question_padding = (passage_ids == 0)[..., None] * -1e9, (question_ids == 0)[:, None] * -1e9
        similarity = self.passage_term(passage) + self.question_term(question).mT
        similarity = similarity + passage @ (question * self.product_term).mT + question_padding
        attended = similarity.softmax(2) @ question
        summary = (similarity.amax(2, keepdim=True) + passage_padding).softmax(1).mT @ passage
        flow = torch.cat([passage, attended, passage * attended, passage * summary], 2)
        modelled = self.recur("second", self.recur("first", flow, passage_ids), passage_ids)
        scores = torch.cat([self.to_start(modelled), self.to_end(self.recur("end", modelled, passage_ids))], 2)
        return (scores + self.from_flow(flow) + passage_padding).log_softmax(1)


class Trainer:
    def __init__(self, packed: bool) -> None:
        self.network = Network(packed)
        trained = [weight for weight in self.network.parameters() if weight.requires_grad]
        self.optimizer, self.weights = torch.optim.Adam(trained), sum(map(torch.numel, trained))

    def batch(self, lengths: list[list[int]]) -> list[torch.Tensor]:
        """Random words, in passages and questions of the given lengths."""
        sides = torch.tensor(lengths).T[..., None]
        return [
            torch.randint(1, VOCABULARY, (len(side), side.max())) * (torch.arange(side.max()) < side) for side in sides
        ]

    def train(self, batch: list[torch.Tensor]) -> None:
        self.optimizer.zero_grad()
        self.network.train()(*batch)[:, 0].mean().neg().backward()
        self.optimizer.step()

    @torch.inference_mode()
    def forward(self, batch: list[torch.Tensor]) -> None:
        self.network.eval()(*batch)

"""Makes encoder.onnx, a small Transformer, and records what PyTorch computes for it.

Only this script needs PyTorch. The file is as that exporter leaves it, with dynamic sizes.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

VOCABULARY, POSITIONS, WIDTH, HEADS, LAYERS = 50, 32, 16, 2, 2
MODEL = Path(__file__).with_name("encoder.onnx")


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.attention_norm, self.output_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: Any, bias: Any) -> Any:
        batch, length, _ = x.shape
        query, key, value = (
            part(x).view(batch, length, HEADS, -1).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        scores = query @ key.transpose(-1, -2) / (WIDTH // HEADS) ** 0.5 + bias
        mixed = (scores.softmax(-1) @ value).transpose(1, 2).reshape(batch, length, WIDTH)
        x = self.attention_norm(x + self.out(mixed))
        return self.output_norm(x + self.down(nn.functional.gelu(self.up(x))))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(POSITIONS, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))

    def forward(self, ids: Any, mask: Any) -> Any:
        x = self.words(ids) + self.places(torch.arange(ids.shape[1]))
        bias = (1 - mask[:, None, None, :].float()) * -10_000
        for layer in self.layers:
            x = layer(x, bias)
        return x


def main() -> None:
    torch.manual_seed(0)
    model = Encoder().eval()
    feeds = {"ids": torch.randint(VOCABULARY, (2, 7)), "mask": torch.ones(2, 7, dtype=torch.int64)}
    feeds["mask"][1, 5:] = 0
    torch.onnx.export(
        model,
        tuple(feeds.values()),
        MODEL,
        input_names=list(feeds),
        output_names=["hidden"],
        dynamic_axes={name: {0: "batch", 1: "length"} for name in (*feeds, "hidden")},
        opset_version=17,
        dynamo=False,
    )
    arrays = {name: x.detach().numpy() for name, x in (feeds | {"hidden": model(**feeds)}).items()}
    np.savez(MODEL.with_suffix(".npz"), **arrays)


if __name__ == "__main__":
    main()

"""Counts the shaders that a model compiles when it meets new sizes. This runs in the tab."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from in_tab import counted
from models import transformer
from torch import Tensor, nn
from workloads import WORKLOADS

#: A step for any size, and the sizes in the order to meet them.
Trial = tuple[Callable[[int], Tensor], list[int]]


def _last_batch(name: str) -> Trial:
    work = WORKLOADS[name](torch, None)
    x, y = work.inputs
    batch, labels = len(x), len(y) // len(x)
    return lambda n: work.step(x[:n], y[: n * labels]), [batch, batch - 1, 3 * batch // 4, batch // 2, 5]


def _training(model: nn.Module, logits_of: Callable[[Tensor], Tensor]) -> Trial:
    optimizer = torch.optim.AdamW(model.parameters())

    def step(length: int) -> Tensor:
        x, y = torch.randint(65, (2, 16, length))
        loss = F.cross_entropy(logits_of(x).flatten(0, 1), y.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    return step, [128, 127, 100, 64, 37, 200]


def _transformer_lengths() -> Trial:
    model = transformer(65, 128, 4, 2)
    return _training(model, model)


def _lstm_lengths() -> Trial:
    layers = nn.ModuleList([nn.Embedding(65, 64), nn.LSTM(64, 256, batch_first=True), nn.Linear(256, 65)])
    embed, recur, head = layers
    return _training(layers, lambda x: head(recur(embed(x))[0]))


def _growing_prompt() -> Trial:
    model = transformer(65, 256, 4, 2).requires_grad_(False)
    return lambda length: model(torch.randint(65, (1, length)))[0, -1].max(), [40, 41, 42, 64, 65, 129]


TRIALS: dict[str, Callable[[], Trial]] = {
    "mlp_batch": lambda: _last_batch("mlp"),
    "cnn_batch": lambda: _last_batch("cnn"),
    "resnet18_batch": lambda: _last_batch("resnet18_b128"),
    "gpt_batch": lambda: _last_batch("gpt"),
    "transformer_length": _transformer_lengths,
    "lstm_length": _lstm_lengths,
    "prompt_length": _growing_prompt,
}


def shaders(name: str) -> dict[int, int]:
    """For each size, how many it added. Each has two steps, since an optimiser's first differs from the rest."""
    torch.manual_seed(0)
    step, sizes = TRIALS[name]()
    return {n: counted("pipelines", lambda n=n: (step(n).item(), step(n).item())) for n in sizes}

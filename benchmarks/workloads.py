"""Reference workloads W1-W7, as plain PyTorch code that takes the torch module as a parameter.

Everything is fp32, inputs stay on the device, and every timed step ends in a read of its result.
"""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

Torch = Any  # the `torch` module, or a library that stands in for it
Tensor = Any
Module = Any

MATMUL_SIZE = 4096
MATMUL_REPEATS = 8
CHAIN_LENGTH = 1000
CHECKED_STEPS = 4


@dataclass(frozen=True)
class Workload:
    """`step(*inputs)` returns a one-element tensor and does `units` of the thing measured."""

    step: Callable[..., Tensor]
    inputs: tuple[Tensor, ...]
    units: int = 1


def _on(device: str | None, value: Any) -> Any:
    return value if device is None else value.to(device)


def _training(torch: Torch, model: Module, optimizer: Any, x: Tensor, y: Tensor) -> Workload:
    def step(x: Tensor, y: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return Workload(step, (x, y))


def _batch(torch: Torch, device: str | None, *shape: int) -> tuple[Tensor, Tensor]:
    return _on(device, torch.randn(*shape)), _on(device, torch.randint(0, 10, (shape[0],)))


def mlp(torch: Torch, device: str | None = None) -> Workload:
    """W1: 784-512-512-10, batch 64, SGD."""
    nn = torch.nn
    model = nn.Sequential(nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 10))
    model = _on(device, model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    return _training(torch, model, optimizer, *_batch(torch, device, 64, 784))


def cnn(torch: Torch, device: str | None = None) -> Workload:
    """W2: two convolutions and two linear layers on 28x28 images, batch 64, Adam."""
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3),
        nn.ReLU(),
        nn.Conv2d(32, 64, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(9216, 128),
        nn.ReLU(),
        nn.Linear(128, 10),
    )
    model = _on(device, model)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    return _training(torch, model, optimizer, *_batch(torch, device, 64, 1, 28, 28))


def resnet18(torch: Torch, device: str | None = None, *, batch: int) -> Workload:
    """W3: CIFAR ResNet-18 (3x3 stem) on 32x32 images, SGD with momentum."""
    nn, F = torch.nn, torch.nn.functional

    class Block(nn.Module):
        def __init__(self, c_in: int, c_out: int, stride: int) -> None:
            super().__init__()
            self.conv1 = nn.Conv2d(c_in, c_out, 3, stride=stride, padding=1, bias=False)
            self.bn1 = nn.BatchNorm2d(c_out)
            self.conv2 = nn.Conv2d(c_out, c_out, 3, padding=1, bias=False)
            self.bn2 = nn.BatchNorm2d(c_out)
            self.shortcut = None
            if stride != 1 or c_in != c_out:
                self.shortcut = nn.Sequential(
                    nn.Conv2d(c_in, c_out, 1, stride=stride, bias=False), nn.BatchNorm2d(c_out)
                )

        def forward(self, x: Tensor) -> Tensor:
            out = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)))))
            return F.relu(out + (x if self.shortcut is None else self.shortcut(x)))

    layers = [nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.BatchNorm2d(64), nn.ReLU()]
    for c_in, c_out, stride in ((64, 64, 1), (64, 128, 2), (128, 256, 2), (256, 512, 2)):
        layers += [Block(c_in, c_out, stride), Block(c_out, c_out, 1)]
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10)]
    model = _on(device, nn.Sequential(*layers))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    return _training(torch, model, optimizer, *_batch(torch, device, batch, 3, 32, 32))


def gpt(torch: Torch, device: str | None = None) -> Workload:
    """W4: 4 layers, 4 heads, width 128, context 128, vocabulary 65, batch 32, AdamW."""
    nn, F = torch.nn, torch.nn.functional
    depth, heads, width, context, vocab, batch = 4, 4, 128, 128, 65, 32

    class Attention(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.qkv = nn.Linear(width, 3 * width)
            self.proj = nn.Linear(width, width)
            self.register_buffer("mask", torch.tril(torch.ones(context, context)))

        def forward(self, x: Tensor) -> Tensor:
            b, t, c = x.shape
            q, k, v = (
                part.reshape(b, t, heads, c // heads).transpose(1, 2) for part in self.qkv(x).split(c, dim=2)
            )
            scores = (q @ k.transpose(-2, -1)) * (1.0 / math.sqrt(c // heads))
            weights = F.softmax(scores.masked_fill(self.mask == 0, float("-inf")), dim=-1)
            return self.proj((weights @ v).transpose(1, 2).reshape(b, t, c))

    class Block(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.ln1 = nn.LayerNorm(width)
            self.attention = Attention()
            self.ln2 = nn.LayerNorm(width)
            self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

        def forward(self, x: Tensor) -> Tensor:
            x = x + self.attention(self.ln1(x))
            return x + self.mlp(self.ln2(x))

    class GPT(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.tokens = nn.Embedding(vocab, width)
            self.positions = nn.Embedding(context, width)
            self.blocks = nn.Sequential(*(Block() for _ in range(depth)))
            self.ln = nn.LayerNorm(width)
            self.head = nn.Linear(width, vocab)
            self.register_buffer("steps", torch.arange(context))

        def forward(self, idx: Tensor) -> Tensor:
            x = self.tokens(idx) + self.positions(self.steps)
            return self.head(self.ln(self.blocks(x))).reshape(-1, vocab)

    model = _on(device, GPT())
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    x = _on(device, torch.randint(0, vocab, (batch, context)))
    y = _on(device, torch.randint(0, vocab, (batch * context,)))
    return _training(torch, model, optimizer, x, y)


def matmul(torch: Torch, device: str | None = None) -> Workload:
    """W5: dependent 4096^3 products; TFLOP/s = 137.44 / (milliseconds per unit)."""

    def step(a: Tensor, b: Tensor) -> Tensor:
        for _ in range(MATMUL_REPEATS):
            a = a @ b
        return a.mean()

    a = torch.randn(MATMUL_SIZE, MATMUL_SIZE)
    b = torch.randn(MATMUL_SIZE, MATMUL_SIZE) / math.sqrt(MATMUL_SIZE)
    return Workload(step, (_on(device, a), _on(device, b)), MATMUL_REPEATS)


def chain(torch: Torch, device: str | None = None) -> Workload:
    """W6: dependent elementwise operations on 16 values."""

    def step(x: Tensor, y: Tensor) -> Tensor:
        for _ in range(CHAIN_LENGTH // 2):
            x = x * y
            x = x + y
        return x.sum()

    return Workload(step, (_on(device, torch.rand(16)), _on(device, torch.rand(16))), CHAIN_LENGTH)


def item(torch: Torch, device: str | None = None) -> Workload:
    """W7: one tiny operation, so that the read cannot come from a cache, and the read."""
    return Workload(lambda x: x + x, (_on(device, torch.rand(1)),))


WORKLOADS: dict[str, Callable[[Torch, str | None], Workload]] = {
    "mlp": mlp,
    "cnn": cnn,
    "resnet18_b16": partial(resnet18, batch=16),
    "resnet18_b128": partial(resnet18, batch=128),
    "gpt": gpt,
    "matmul": matmul,
    "chain": chain,
    "item": item,
}


def measure(run: Callable[[], float], units: int = 1, seconds: float = 1.0) -> dict[str, Any]:
    """The median time of `run` after a warm-up, and its first `values`, which show whether it did its work."""

    def sample(min_count: int, duration: float) -> list[tuple[float, float]]:
        samples: list[tuple[float, float]] = []
        deadline = time.perf_counter() + duration
        while len(samples) < min_count or time.perf_counter() < deadline:
            start = time.perf_counter()
            value = run()
            samples.append(((time.perf_counter() - start) * 1e3, value))
        return samples

    first = sample(CHECKED_STEPS, 0)
    sample(0, 0.75 * seconds)
    return {
        "ms": statistics.median(ms for ms, _ in sample(7, seconds)) / units,
        "first_step_ms": first[0][0],
        "values": [value for _, value in first],
    }

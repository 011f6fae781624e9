"""Whole loops as people write them, timed from first line to last. Each takes the torch module."""

import time
from collections.abc import Callable
from typing import Any

Torch = Any


def mnist_epoch(torch: Torch) -> float:
    """W2's network over all 60,000 images, through DataLoader and transforms."""
    from torchvision import datasets, transforms

    nn = torch.nn
    transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.1307,), (0.3081,))])
    data = datasets.MNIST("build/benchmark-data", train=True, transform=transform)
    features = [nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*features, nn.Flatten(), nn.Linear(9216, 128), nn.ReLU(), nn.Linear(128, 10))
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    total = 0.0
    for images, labels in torch.utils.data.DataLoader(data, batch_size=64, shuffle=True):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total / (len(data) / 64)


def generate(torch: Torch) -> float:
    """500 tokens from a network of W4's size, with a context that grows to 128."""
    nn, F = torch.nn, torch.nn.functional
    depth, heads, width, context, vocab = 4, 4, 128, 128, 65

    class Block(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.ln1, self.ln2 = nn.LayerNorm(width), nn.LayerNorm(width)
            self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
            self.register_buffer("mask", torch.tril(torch.ones(context, context)))

        def forward(self, x: Any) -> Any:
            b, t, c = x.shape
            q, k, v = (
                part.reshape(b, t, heads, -1).transpose(1, 2)
                for part in self.qkv(self.ln1(x)).split(c, dim=2)
            )
            scores = (q @ k.transpose(-2, -1)) * (c // heads) ** -0.5
            weights = F.softmax(scores.masked_fill(self.mask[:t, :t] == 0, float("-inf")), dim=-1)
            x = x + self.proj((weights @ v).transpose(1, 2).reshape(b, t, c))
            return x + self.mlp(self.ln2(x))

    tokens, positions = nn.Embedding(vocab, width), nn.Embedding(context, width)
    body = nn.Sequential(*(Block() for _ in range(depth)), nn.LayerNorm(width), nn.Linear(width, vocab))
    text = torch.zeros(1, 1, dtype=torch.long)
    with torch.no_grad():
        for _ in range(500):
            window = text[:, -context:]
            logits = body(tokens(window) + positions(torch.arange(window.shape[1])))
            text = torch.cat([text, torch.multinomial(F.softmax(logits[:, -1], dim=-1), 1)], dim=1)
    return text.float().mean().item()


def lstm(torch: Torch) -> float:
    """200 training steps of an LSTM, 256 wide at batch 64, on sequences of 20 to 99 tokens."""
    nn = torch.nn
    layers = nn.ModuleList([nn.Embedding(100, 64), nn.LSTM(64, 256, batch_first=True), nn.Linear(256, 10)])
    embed, recur, head = layers
    optimizer = torch.optim.Adam(layers.parameters(), lr=1e-3)
    for step in range(200):
        tokens = torch.randint(0, 100, (64, 20 + step * 37 % 80))
        loss = nn.functional.cross_entropy(head(recur(embed(tokens))[0][:, -1]), tokens[:, -1] % 10)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        last = loss.item()
    return last


def regression(torch: Torch) -> float:
    """2,000 steps of a one-variable regression that reads its loss each step."""
    x = torch.linspace(-1, 1, 100).unsqueeze(1)
    y = 3 * x - 0.5 + 0.1 * torch.randn(100, 1)
    model, criterion = torch.nn.Linear(1, 1), torch.nn.MSELoss()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(2000):
        loss = criterion(model(x), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        last = loss.item()
    return last


LOOPS: dict[str, Callable[[Torch], float]] = {
    loop.__name__: loop for loop in (mnist_epoch, generate, lstm, regression)
}


def timed(torch: Torch, name: str) -> tuple[float, float]:
    """Seconds, and the loop's result."""
    torch.manual_seed(0)
    start = time.perf_counter()
    result = LOOPS[name](torch)
    return time.perf_counter() - start, result

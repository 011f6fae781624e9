"""Six larger models, as courses write them. The same file runs in the tab and on real PyTorch."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from workloads import Workload


def _training(
    model: nn.Module, loss_of: Callable[[], Tensor], rule: type[torch.optim.Optimizer] = torch.optim.AdamW
) -> Workload:
    optimizer = rule(model.parameters(), lr=1e-3)

    def step() -> Tensor:
        loss = loss_of()
        optimizer.zero_grad(set_to_none=True)
        loss.backward()
        optimizer.step()
        return loss

    return Workload(step, ())


def _classifying(
    model: nn.Module, shape: tuple[int, ...], rule: type[torch.optim.Optimizer], device: str
) -> Workload:
    x, y = torch.randn(*shape).to(device), torch.randint(10, shape[:1]).to(device)
    return _training(model.to(device), lambda: F.cross_entropy(model(x), y), rule)


def _modelling(model: nn.Module, vocabulary: int, batch: int, length: int, device: str) -> Workload:
    x, y = torch.randint(vocabulary, (2, batch, length)).to(device)
    return _training(model.to(device), lambda: F.cross_entropy(model(x).flatten(0, 1), y.flatten()))


class CausalAttention(nn.Linear):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, 3 * width)
        self.heads = heads

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (t.unflatten(-1, (self.heads, -1)).transpose(1, 2) for t in super().forward(x).chunk(3, -1))
        return F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.LayerNorm(width), CausalAttention(width, heads), nn.Linear(width, width))
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mix(x)
        return x + self.think(x)


def transformer(vocabulary: int, width: int, heads: int, layers: int) -> nn.Module:
    blocks = [Block(width, heads) for _ in range(layers)]
    return nn.Sequential(
        nn.Embedding(vocabulary, width), *blocks, nn.LayerNorm(width), nn.Linear(width, vocabulary)
    )


def gpt_long_context(device: str) -> Workload:
    """Four layers of width 256, on 8 sequences of 2,048 characters."""
    return _modelling(transformer(65, 256, 4, 4), 65, 8, 2048, device)


def gpt2_finetune(device: str) -> Workload:
    """GPT-2's sizes, on 4 sequences of 256 tokens."""
    return _modelling(transformer(50257, 768, 12, 12), 50257, 4, 256, device)


def mobilenet(device: str) -> Workload:
    """Dropout is off, since CUDA would draw other masks from the same seed."""
    from torchvision.models import mobilenet_v2

    model = mobilenet_v2(num_classes=10, dropout=0.0)
    return _classifying(model, (32, 3, 128, 128), torch.optim.AdamW, device)


def resnet50(device: str) -> Workload:
    from torchvision import models

    return _classifying(models.resnet50(num_classes=10), (16, 3, 224, 224), torch.optim.SGD, device)


def llama_token(device: str) -> Workload:
    """One token of a 135 M model with a cache of 128."""
    width, hidden, heads, shared, size = 576, 1536, 9, 3, 64
    attending = [(width, width), (width, shared * size), (width, shared * size), (width, width)]
    sizes = [*attending, (width, hidden), (width, hidden), (hidden, width)]
    layers = nn.ModuleList(
        nn.ModuleList(nn.Linear(*pair, bias=False) for pair in sizes) for _ in range(30)
    ).to(device)
    table, gain = (torch.randn(49152, width) * 0.02).to(device), torch.ones(width).to(device)
    past, (cos, sin) = torch.randn(1, shared, 128, size).to(device), torch.rand(2, size).to(device)

    def norm(x: Tensor) -> Tensor:
        return gain * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5))

    def turn(x: Tensor) -> Tensor:
        return x * cos + torch.cat([-x[..., size // 2 :], x[..., : size // 2]], -1) * sin

    @torch.no_grad()
    def step() -> Tensor:
        x = table[torch.tensor([[7]]).to(device)]
        for query, key, value, out, gate, up, down in layers:
            h = norm(x)
            q, k, v = (f(h).view(1, 1, -1, size).transpose(1, 2) for f in (query, key, value))
            k, v = (torch.cat([past, t], 2).repeat_interleave(heads // shared, 1) for t in (turn(k), v))
            x = x + out(F.scaled_dot_product_attention(turn(q), k, v).transpose(1, 2).reshape(1, 1, width))
            h = norm(x)
            x = x + down(F.silu(gate(h)) * up(h))
        return (norm(x) @ table.T).max()

    return Workload(step, ())


def augmented_batch(device: str) -> Workload:
    """128 pictures through the usual augmentation, which PyTorch does on the CPU."""
    from torchvision import transforms as T

    pictures = [T.ToPILImage()(torch.rand(3, 32, 32)) for _ in range(128)]
    changes = [T.RandomCrop(32, 4), T.RandomHorizontalFlip(), T.ColorJitter(0.2, 0.2)]
    augment = T.Compose([*changes, T.ToTensor(), T.Normalize([0.5] * 3, [0.25] * 3)])
    return Workload(lambda: torch.stack([augment(picture) for picture in pictures]).to(device).mean(), ())


MODELS: dict[str, Callable[[str], Workload]] = {
    make.__name__: make
    for make in (gpt_long_context, gpt2_finetune, mobilenet, resnet50, llama_token, augmented_batch)
}
NEED_TORCHVISION = {"mobilenet", "resnet50", "augmented_batch"}

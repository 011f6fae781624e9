"""Training steps for the CPU back end. They run in the tab and on desktop PyTorch."""

from typing import Any

from workloads import Torch, Workload, cnn, measure, mlp


def encoder(torch: Torch, dropout: float = 0.1) -> Workload:
    """Two stock encoder layers of width 128 with 4 heads, on 32 sequences of 64 tokens, AdamW."""
    nn, vocabulary = torch.nn, 1000
    layer = nn.TransformerEncoderLayer(128, 4, 512, dropout, "gelu", batch_first=True)
    body = nn.Sequential(nn.Embedding(vocabulary, 128), nn.TransformerEncoder(layer, 2))
    head = nn.Linear(128, 10)
    optimizer = torch.optim.AdamW([*body.parameters(), *head.parameters()], lr=1e-3)

    def step(tokens: Any, labels: Any) -> Any:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(head(body(tokens).mean(1)), labels)
        loss.backward()
        optimizer.step()
        return loss

    return Workload(step, (torch.randint(vocabulary, (32, 64)), torch.randint(10, (32,))))


CPU_WORKLOADS: dict[str, Any] = {
    "mlp": mlp,
    "cnn": cnn,
    "encoder": encoder,
    "encoder_no_dropout": lambda torch: encoder(torch, 0.0),
}


def losses_and_time(torch: Torch, name: str) -> tuple[list[float], float]:
    """The first four losses, and the milliseconds of a later step."""
    torch.manual_seed(0)
    work = CPU_WORKLOADS[name](torch)
    losses = [work.step(*work.inputs).item() for _ in range(4)]
    return losses, measure(lambda: work.step(*work.inputs).item(), seconds=1)["ms"]

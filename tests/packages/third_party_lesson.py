"""The calls that the READMEs of einops, torchinfo and torchmetrics show. It runs in the kernel."""

import torch
import torch.nn.functional as F
from einops import einsum, pack, rearrange, reduce, repeat, unpack
from einops.layers.torch import Rearrange, Reduce
from torch import nn
from torchinfo import summary
from torchmetrics import Accuracy, ConfusionMatrix, F1Score, MeanSquaredError, MetricCollection

x = torch.arange(2 * 4 * 6 * 3.0).view(2, 4, 6, 3)
assert torch.equal(rearrange(x, "b h w c -> b c h w"), x.permute(0, 3, 1, 2))
assert torch.equal(
    reduce(x, "b (h h2) (w w2) c -> b c h w", "mean", h2=2, w2=2), F.avg_pool2d(x.permute(0, 3, 1, 2), 2)
)
assert torch.equal(repeat(x[0, :, :, 0], "h w -> h w c", c=3), x[0, :, :, :1].expand(-1, -1, 3))
assert torch.equal(
    einsum(x, x, "b t1 head c, b t2 head c -> b head t1 t2"), torch.einsum("bihc,bjhc->bhij", x, x)
)
packed, shapes = pack([x[:, 0, 0], x], "b * c")
assert packed.shape == (2, 25, 3) and torch.equal(unpack(packed, shapes, "b * c")[1], x)
layers = nn.Sequential(
    nn.Conv2d(4, 2, 1), Reduce("b c (h 2) w -> b c h w", "max"), Rearrange("b c h w -> b (c h w)")
)
layers(x).sum().backward()
assert layers[0].bias.grad.tolist() == [18, 18]

features = [nn.Conv2d(1, 10, 5), nn.MaxPool2d(2), nn.Conv2d(10, 20, 5), nn.Dropout2d(), nn.MaxPool2d(2)]
net = nn.Sequential(*features, nn.Flatten(), nn.Linear(320, 50), nn.Linear(50, 10))
print(summary(net, input_size=(16, 1, 28, 28)))


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.encoder = nn.Embedding(20, 8), nn.LSTM(8, 16, num_layers=2, batch_first=True)

    def forward(self, tokens):
        return self.encoder(self.embedding(tokens))


details = summary(
    Tagger(), (1, 10), dtypes=[torch.long], verbose=0, col_names=["kernel_size", "output_size", "mult_adds"]
)
assert details.total_params == sum(p.numel() for p in Tagger().parameters())

guesses, truth = torch.tensor([0, 2, 1, 2, 2]), torch.tensor([0, 1, 1, 2, 0])
three = {"task": "multiclass", "num_classes": 3}
assert ConfusionMatrix(**three)(guesses, truth).tolist() == [[1, 0, 1], [0, 1, 1], [0, 0, 1]]
scores = MetricCollection({"accuracy": Accuracy(**three), "f1": F1Score(**three, average="macro")}).to("cpu")
for part in (slice(2), slice(2, None)):
    scores(F.one_hot(guesses[part], 3).float(), truth[part])
torch.testing.assert_close(scores.compute(), {"accuracy": torch.tensor(0.6), "f1": torch.tensor(11 / 18)})
assert MeanSquaredError()(guesses.float(), truth.float()) == 1

"""Whole models, run at other sizes than the example's."""

import harness.desktop  # noqa: F401
import pytest
import torch
from harness.exported import File, in_tab, on_desktop

# Each defines `model`, and `example(batch, length)`. An axis is "batch" or "length" if it follows that argument.
GPT = """
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.qkv, self.merge = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 24)), nn.Linear(8, 8)
            self.think = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 32), nn.GELU(), nn.Linear(32, 8))
            self.register_buffer("future", torch.ones(16, 16).triu(1).bool())
        def forward(self, x):
            batch, length, _ = x.shape
            query, key, value = self.qkv(x).view(batch, length, 3, 4, -1).permute(2, 0, 3, 1, 4)
            scores = query @ key.transpose(-2, -1) / key.shape[-1] ** 0.5
            shares = scores.masked_fill(self.future[:length, :length], -torch.inf).softmax(dim=-1)
            self.shares = shares.detach()
            x = x + self.merge((shares @ value).transpose(1, 2).flatten(2))
            return x + self.think(x)
    model = unsettled(Of(
        lambda words, places, blocks, head, x: head(blocks(words(x) + places.weight[: x.shape[1]])),
        nn.Embedding(11, 8), nn.Embedding(16, 8), nn.Sequential(Block(), Block()), nn.Linear(8, 11),
    ))
    example = lambda batch, length: (torch.randint(11, (batch, length)),)
"""
NANO_GPT = """
    class GPT(nn.Module):
        def __init__(self):
            super().__init__()
            self.wte, self.wpe, self.qkv = nn.Embedding(11, 8), nn.Embedding(16, 8), nn.Linear(8, 24)
            self.head = nn.Linear(8, 11, bias=False)
            self.head.weight = self.wte.weight
        def forward(self, idx, targets=None):
            B, T = idx.size()
            assert T <= 16, f"Cannot forward sequence of length {T}"
            x = self.wte(idx) + self.wpe(torch.arange(0, T, dtype=torch.long, device=idx.device))
            q, k, v = (part.view(B, T, 4, 2).transpose(1, 2) for part in self.qkv(x).split(8, dim=2))
            y = F.scaled_dot_product_attention(q, k, v, dropout_p=0.1 if self.training else 0, is_causal=True)
            z = torch.bmm(q.reshape(B * 4, T, 2), k.reshape(B * 4, T, 2).mT) * (1.0 / math.sqrt(k.size(-1)))
            x = x + y.transpose(1, 2).contiguous().view(B, T, 8) + z.view(len(x), -1).mean(1)[:, None, None]
            return self.head(x[:, [-1], :]), x @ self.wte.weight.T, None
    model = GPT()
    example = lambda batch, length: (torch.randint(11, (batch, length)),)
"""
PADDING = "padding = lambda batch, length: torch.arange(length) > torch.randint(length, (batch, 1))"
MODELS = {
    "mlp": """
        model = unsettled(nn.Sequential(nn.Flatten(), nn.Linear(16, 4), nn.BatchNorm1d(4), nn.ReLU(True), nn.Dropout(), nn.Linear(4, 4), nn.LogSoftmax(1)))
        example = lambda batch, length: (torch.randn(batch, 4, 4),)
    """,
    "workbench": """
        class Normalize(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("mean", torch.rand(3, 1, 1))
                self.register_buffer("std", torch.rand(3, 1, 1) + 0.5)
            def forward(self, x):
                return (x - self.mean) / self.std
        layers = nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(1)
        model = unsettled(nn.Sequential(Normalize(), *layers, nn.Flatten(), nn.Dropout(), nn.Linear(4, 3), nn.Softmax(1)))
        example = lambda batch, length: (torch.randn(batch, 3, 2 * length, 8),)
    """,
    "lenet": """
        model = Of(lambda conv, head, x: head((y := F.max_pool2d(F.relu(conv(x)), 2)).view(y.size(0), -1)), nn.Conv2d(1, 4, 3), nn.Linear(16, 4))
        example = lambda batch, length: (torch.randn(batch, 1, 6, 6),)
    """,
    "unet": """
        def forward(down, up, head, x):
            small = down(x)
            grown = F.interpolate(small, size=x.shape[2:], mode="bilinear", align_corners=False)
            return head(torch.cat([x, up(small), grown], 1))
        model = unsettled(Of(forward, nn.Sequential(nn.Conv2d(1, 4, 3, 2, 1), nn.GroupNorm(2, 4), nn.SiLU()), nn.ConvTranspose2d(4, 2, 2, 2), nn.Conv2d(7, 1, 1)))
        example = lambda batch, length: (torch.randn(batch, 1, 2 * length, 4 * length),)
    """,
    "gpt": GPT,
    "nano gpt": NANO_GPT,
    "encoder": f"""
        {PADDING}
        encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 4, 16, batch_first=True), 2)
        model = unsettled(Of(lambda encoder, x, padded: encoder(x, src_key_padding_mask=padded), encoder))
        example = lambda batch, length: (torch.randn(batch, length, 8), padding(batch, length))
    """,
    "transformer": f"""
        {PADDING}
        def forward(net, source, target, padded):
            future = net.generate_square_subsequent_mask(len(target))
            return net(source, target, tgt_mask=future, src_key_padding_mask=padded, memory_key_padding_mask=padded)
        model = unsettled(Of(forward, nn.Transformer(8, 2, 1, 1, 16, activation="gelu", norm_first=True)))
        example = lambda batch, length: (torch.randn(length, batch, 8), torch.randn(length + 2, batch, 8), padding(batch, length))
    """,
    "own layer": """
        class Layer(nn.TransformerEncoderLayer):
            pass
        def forward(encoder, x):
            places, angles = torch.zeros(len(x), 1, 8), torch.arange(len(x))[:, None] * torch.logspace(0, -2, 4)
            places[:, 0, 0::2], places[:, 0, 1::2] = angles.sin(), angles.cos()
            return encoder(x + places, nn.Transformer.generate_square_subsequent_mask(len(x)))
        model = Of(forward, nn.TransformerEncoder(Layer(8, 4, 16), 1, enable_nested_tensor=False))
        example = lambda batch, length: (torch.randn(length, batch, 8),)
    """,
    "multihead": f"""
        {PADDING}
        def forward(own, cross, x, memory, padded):
            bias = x[..., :1].repeat_interleave(2, 0) * x[..., 0].repeat_interleave(2, 0)[:, None]
            return own(x, x, x, attn_mask=bias), own(x[0], x[0], x[0]), cross(x, memory, memory, padded, average_attn_weights=False)
        cross = nn.MultiheadAttention(8, 4, kdim=3, vdim=3, add_bias_kv=True, add_zero_attn=True, batch_first=True)
        model = Of(forward, nn.MultiheadAttention(8, 2, batch_first=True), cross)
        example = lambda batch, length: (torch.randn(batch, length, 8), torch.randn(batch, length, 3), padding(batch, length))
    """,
    "recurrent": """
        def forward(lstm, gru, rnn, cell, x):
            steps, (hidden, memory) = lstm(x)
            return steps[:, -1], hidden, memory, gru(steps, torch.ones(1, x.size(0), 5)), rnn(x[0]), cell(x[:, 0])
        lstm = nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True, dropout=0.5)
        model = Of(forward, lstm, nn.GRU(8, 5, batch_first=True), nn.RNN(3, 2, nonlinearity="relu", bias=False), nn.LSTMCell(3, 2))
        example = lambda batch, length: (torch.randn(batch, length, 3),)
    """,
}
# The dynamic axes are those that follow an argument, and each is named after how it does.
EXPORT = """
    def axes(small, wider, longer):
        sizes = enumerate(zip(small.shape, wider.shape, longer.shape))
        return {dim: "batch" if n != wide else f"length_{long}" for dim, (n, wide, long) in sizes if not n == wide == long}
    dynamic = list(map(axes, example(2, 2), example(3, 2), example(2, 3)))
    names = [f"in{place}" for place in range(len(dynamic))]
    exported(model, example(*sizes), input_names=names, dynamic_axes=dict(zip(names, dynamic)), opset_version=opset)
"""


# A batch of 1 broadcasts, and one of 4 equals the length and the number of heads or channels.
@pytest.mark.parametrize(("sizes", "opset"), [((1, 5), 11), ((4, 4), None)])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_runs_at_other_sizes(tab, name, sizes, opset):
    file = File(in_tab(tab, MODELS[name], EXPORT, sizes=sizes, opset=opset))
    desktop = on_desktop(MODELS[name])
    for other in ((1, 1), (3, 7), (8, 16)):
        file.check(desktop["model"].eval(), *desktop["example"](*other))


def test_weights_on_the_gpu_are_written(tab):
    source = MODELS["workbench"]
    trained = "model(*example(2, 4)); model.eval();"
    file = File(in_tab(tab, source, trained, EXPORT, backend="webgpu", sizes=(1, 4), opset=17))
    desktop = on_desktop(f"{source}\n        {trained}")
    file.check(desktop["model"], *desktop["example"](5, 3))


def test_initialisers_have_the_state_dicts_names_and_tied_ones_are_stored_once(tab):
    file = File(in_tab(tab, NANO_GPT, "exported(model, example(2, 5))"))
    weights = [
        tensor.name
        for tensor in file.proto.graph.initializer
        if len(tensor.raw_data) > 90 and tensor.data_type == 1
    ]
    assert sorted(weights) == ["qkv.bias", "qkv.weight", "wpe.weight", "wte.weight"]


FAMILIES = [
    "model = models.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1], 4)",
    "model = models.DenseNet(4, (2, 2), 4, num_classes=4)",
    "model = models.mobilenet_v2(width_mult=0.25, num_classes=4)",
    "model = models.VisionTransformer(64, 16, 2, 2, 8, 16, num_classes=4); nn.init.normal_(model.heads.head.weight)",
    *(
        pytest.param(f"model = models.{name}(num_classes=4)", marks=pytest.mark.long)
        for name in ("alexnet", "efficientnet_b0", "resnet18", "resnext50_32x4d", "vgg11_bn")
    ),
]


@pytest.mark.parametrize("source", FAMILIES)
def test_torchvisions_families(tab, source):
    source = f"from torchvision import models; {source}; unsettled(model)"
    export = "exported(model, torch.zeros(1, 3, 64, 64), input_names=['x'], dynamic_axes={'x': [0]}, export_params=False)"
    file, model = File(in_tab(tab, source, export)), on_desktop(source)["model"].eval()
    weights = [model.state_dict()[name] for name in list(file.inputs)[1:]]
    file.check(lambda images, weights: model(images), torch.randn(3, 3, 64, 64), weights)


@pytest.mark.parametrize("name", ["workbench", "encoder"])
def test_a_model_in_half_precision(tab, name):
    source = f"{MODELS[name]}\n        model.half().eval(); make = example"
    source += "\n        example = lambda *sizes: tuple(one.half() if one.is_floating_point() else one for one in make(*sizes))"
    file, desktop = File(in_tab(tab, source, EXPORT, sizes=(2, 3), opset=17)), on_desktop(source)
    # PyTorch rounds after each op and ONNX Runtime seldom does, so the oracle rounds once.
    args, model = desktop["example"](3, 5), desktop["model"].float()
    file.check(lambda x, *rest: model(x.float(), *rest).half(), *args)


def test_a_model_that_prepares_its_own_photos(tab):
    source = """
        from torchvision.transforms import v2
        steps = v2.ToDtype(torch.float32, scale=True), v2.Resize((5, 7)), v2.Normalize([0.5] * 3, [0.25] * 3)
        exported(nn.Sequential(*steps), torch.zeros(1, 3, 9, 9, dtype=torch.uint8), dynamic_axes={"input": [0, 2, 3]})
    """

    def prepared(photos):
        return (
            torch.nn.functional.interpolate(photos / 255, (5, 7), mode="bilinear", antialias=True) - 0.5
        ) * 4

    file = File(in_tab(tab, source))
    for size in ((2, 3, 40, 23), (3, 3, 5, 7)):
        file.check(prepared, torch.randint(256, size, dtype=torch.uint8))

"""Each rule of the translation table, exported with two dynamic axes and run at other sizes."""

import random
import re

import pytest
from harness.exported import File, in_tab, on_desktop

# `x` is (batch, 4, length, 6), `n` holds integers from -3 to 3 in that shape, and `w(...)` is a fixed weight.
SETUP = """
    def w(*shape):
        return torch.linspace(-1, 1.5, math.prod(shape)).mul(7).sin().view(shape)
    def assigned(target, index, value):
        target[index] = value
        return target
    def accumulated(target, value):
        target[:, 0] += value
        target[0][1].mul_(2)
        return target
    example = lambda batch, length: (torch.randn(batch, 4, length, 6), torch.randint(-3, 4, (batch, 4, length, 6)))
    def forward(x, n):
        B, C, T, W = x.shape
        return eval(f"({expression},)", {**globals(), **locals()})
    model = Of(forward)
"""
# An expression that begins with a range of opsets is refused in the others.
OPS = """
x.abs(), x.tanh().acos(), (x * x + 1.5).acosh(), x.tanh().asin(), x.asinh(), x.atan(), (x.tanh() / 2).atanh(), x.cos(), x.cosh(), x.erf()
x.exp(), x.log(), -x, x.reciprocal(), x.sigmoid(), x.sign(), x.sin(), x.sinh(), x.sqrt(), x.tanh().tan(), n.abs(), -n, n.sin(), n.sign()
x.rsqrt(), x.square(), x.exp2(), x.log2(), x.log10(), (x * 1e-9).log1p() * 1e9, x.log1p(), (x * 1e-9).expm1() * 1e9, x.expm1(), +x
(3 * x).trunc(), (3 * x).frac(), x.floor(), x.ceil(), (n / 2).round(), n.floor(), (n / n).isnan(), (x / n).isinf(), (x / n).isfinite(), (n / n.flip(1)).nan_to_num(2.0)
x.lerp(n.float(), 0.3), x.addcmul(x, x, value=2), x.addcdiv(x, x.exp()), x.masked_fill(n > 0, -math.inf), n.masked_fill(x[0] > 0, 7), (n > 0).masked_fill(x > 0, True)
x + n, x.add(n, alpha=2), 1 - x, 2 - n, torch.rsub(x, 3), x.subtract(n, alpha=3), x.multiply(2), n * 2.5, (n > 0) + (x > 0), (n > 0) * x, n.byte() * 100, n.int() + 1, x.double() + x
n / 2, 2 / x, x.divide(3), x.true_divide(n), n // 2, n // -2, 7 // (n + 4), x // 0.7, n.div(2, rounding_mode="trunc"), x.div(0.3, rounding_mode="trunc"), n.div(-2, rounding_mode="floor")
n % 3, n % -2, x % 0.7, x % -0.7, 5 % (n + 4), x.fmod(0.7), n.fmod(2), x ** 2, 2 ** x, x.abs() ** x, n ** 0.5
opset 12 to 23: n ** 2, 2 ** n.abs()
x == n, n != 1, x < n, n > 0.5, n <= 1, 1 <= n, n.not_equal(0), n.less(1), n.greater(1), n.less_equal(1), n.greater_equal(1), (x > 0) == (n > 0), (x > 0) >= (n > 0), n < T
(x > 0) & (n > 0), (x > 0) | (n > 0), (x > 0) ^ (n > 0), ~(x > 0), True & (x > 0), False | (x > 0), True ^ (x > 0), x.logical_and(n), x.logical_or(n), n.logical_xor(x), n.logical_not()
opset 18 to 23: n & 2, n | 1, n ^ n.flip(1), ~n
torch.where(x > 0, x, n), torch.where(x > 0, 1, 0), x.where(n > 0, 2.0), torch.where(x > 0, n > 0, n < 0), x.maximum(n), n.minimum(n.flip(1)), torch.max(x, -x), torch.min(x, other=-x)
x.clamp(-0.5, 0.5), x.clamp(min=0), x.clip(max=x[:1]), n.clamp(-1, 2), n.clamp(0.5), x.clamp_min(0.1), x.clamp_max(0.1), x.clamp(1, -1), n.clamp(max=T - 2)
x.relu(), n.relu(), F.relu(x + 1, inplace=True), F.relu6(5 * x), F.hardtanh(x), F.silu(x), F.mish(x), F.hardswish(3 * x), F.hardsigmoid(3 * x), F.logsigmoid(30 * x), F.selu(x), F.softsign(x)
F.tanhshrink(x), F.hardshrink(x), F.softshrink(x), F.threshold(x, 0.1, 2), F.leaky_relu(x, 0.2), F.elu(x, 0.5), F.celu(x, 0.5), F.prelu(x, w(4)), F.prelu(x, w(1)), F.softplus(x, 2, 1), F.gelu(x), F.gelu(x, approximate="tanh"), F.glu(x, 1)
F.dropout(x, 0.5, False), torch.dropout(x, 0.5, False), F.dropout1d(x[0], 0.5, False), F.dropout2d(x, 0.5, False), F.dropout3d(x, 0), F.alpha_dropout(x), F.feature_alpha_dropout(x)
opset 11 to 21: F.dropout(x, 1), torch.rand(B, 2) < 2, torch.rand_like(x) >= 0, torch.randn(3) * 0, torch.randn_like(x) * 0, x.new_empty(B).uniform_(2, 3).floor(), torch.empty(3).normal_(5, 1e-9)
x.clone(), x.mT.contiguous(), x.detach(), x.data, x.cpu(), x.to("cpu", torch.float64), x.to(n), n.type_as(x), x.to(int), x.type(torch.int32), x.bool(), n.byte(), n.char(), n.short(), x.int(), x.long(), x.half(), x.half() / 1e5 * 1e4, n.float(), x.double()
torch.zeros(B, T), torch.ones((T, 2), dtype=torch.bool), torch.empty(B).fill_(2), torch.full((B,), T), x.new_zeros(B, 2), n.new_ones(size=(T,)), x.new_empty(T).zero_(), x.new_full((T,), 1.5), torch.scalar_tensor(T)
torch.zeros_like(n), torch.ones_like(x, dtype=torch.long), torch.empty_like(x).copy_(n[0]), torch.full_like(x, 2), torch.tensor(T), torch.tensor([[B, 2], [T, 3]]), torch.as_tensor(T / 2), x.new_tensor([T, 1]), n.new([T, 1]), x.new(B, 2).fill_(1), torch.Tensor(x.size()).zero_(), torch.tensor([x.sum(), x.max()])
torch.arange(T), torch.arange(1, 2 * T, 3), torch.arange(T, 0, -1).float(), torch.arange(0, T, 0.5), torch.arange(end=B, dtype=torch.int32), torch.linspace(-1, 1, T), torch.eye(T), torch.eye(B, T)
x.tril(), n.triu(1), torch.ones(T, T, dtype=torch.bool).tril(-1), x.triu(diagonal=T - 3)
x * T ** -0.5, x / (B * T), x + (T - 5) // 2, x + (T - 5) % 3, x + math.ceil(T / 4), x + round(T / 2), x + 2 ** B, x + abs(3 - T), x + T / 2 // 0.7, x + T % 1.5, x + x.numel(), x + len(x), T, x.shape[2] / 2, x + T * np.float32(2)
x.view(B, -1), x.view(B * C, T, W), x.reshape(shape=(-1, W)), x.reshape(x.shape[:2] + (-1,)), x.view_as(n), x.reshape_as(n.mT), x.ravel(), x.flatten(), x.flatten(1), x.flatten(0, 2), x.flatten(-2), x.unflatten(3, (2, -1)), x.sum().flatten()
x.unsqueeze(-1), x[:, :1].squeeze(1), x[:, :1, :, :1].squeeze((1, 3)), x.squeeze(1), x[0, :1, 0].squeeze(), x.permute(3, 0, 2, 1), torch.permute(x, (1, 0, 2, 3)), x.transpose(0, -1), x.swapdims(1, 2), x.swapaxes(1, 2), x[0, 0].t(), x[0, 0].T, x.movedim((0, 1), (-1, 0)), x.moveaxis(1, 3)
x[:, :1].expand(-1, 3, -1, W), w(1, 6).expand(B, T, -1), x[:1].broadcast_to((2, B, 4, T, 6)), x[:, :1].expand_as(n), torch.broadcast_tensors(x[:1], n[:, :1], torch.tensor(2.0)), torch.meshgrid(x[:, 0, 0, 0], x[0, 0, :, 0], indexing="ij"), torch.meshgrid([x[0, 0, 0], x[0, 0, :, 0]], indexing="xy")
x.repeat(2, 1, 1, 1, 2), w(6).repeat(B, 1), x.tile((2,)), x.repeat_interleave(2), x.repeat_interleave(B, dim=-1), torch.cat([x, n], 2), torch.concat((x, x)), torch.concatenate([torch.tensor([]), x], axis=1), torch.stack([x, x], -1), torch.hstack([x, n]), torch.hstack([x.sum(), x[0, 0, 0]]), torch.vstack([x[0, 0, 0], x[0, 0]]), torch.stack([x.sum(), torch.tensor(1.0)])
x.narrow(2, 1, T - 1), x.narrow(3, -2, 2), x.select(2, -1), x.unbind(1), x.split(4, 3), x.split([1, T - 1], 2), x.split_with_sizes([1, 3], 1), x.chunk(4, -1), torch.cat([x, n], 2).chunk(2, 2), [row for row in x[0]]
x.flip(0, 2), x.flip([-1]), x.roll(2), x.roll((1, -2), (0, 2)), x.unfold(2, 2, 1), x.unfold(3, 3, 2), x.diff(), n.diff(2, 2, prepend=n[:, :, :1])
F.pad(x, (1, 2)), F.pad(n, (-1, 0, 0, -T % 4), value=3), F.pad(x, (2, 1, 1, 0), "reflect"), F.pad(x, (2, 1, 1, 0), "replicate"), F.pad(x, (2, 1, 1, 0), "circular"), F.pad(x > 0, (1, 0))
x[0], x[:, -1], x[..., 1:4], x[:, None, :, ::2], x[..., None], x[:, :, T // 2], x[:, :, -3:], x[:, :, :3].size(2), x[:, :, : T - 1, 0], x[None, 0, ..., None, 1], x[:, :, ::16].size(2), x[n[0, 0, 0, 0] * 0]
x[:, [2, 0]], x[:, n[0, 0]], x[torch.arange(B), n[:, 0, 0, 0]], x[:, n[0, 0, 0], :, n[0, 1, 0]], x[:, :, [[0], [-1]], n[0, 0, 0]], x[0, :, :, [1, 2]], w(7, 2)[n], x[:, w(4) > 0], x[:, np.array([1, 1])], x[:, None, [1, 2], 0, [0, 3]], x[:, 1, None, :, [1, 2]]
assigned(x.clone(), (slice(None), 0), 1), assigned(x.clone(), (..., slice(0, None, 2)), x[..., 1::2]), assigned(x.clone(), n > 0, 0.5), assigned(n.clone(), x[:, :, 0, 0] > 0, 9), assigned(x.clone(), (torch.arange(B), n[:, 0, 0, 0]), x[:1, 0])
assigned(torch.zeros(B, 3), (slice(None), 1), x[:, 0, 0, 0]), assigned(torch.zeros(3, 6), 1, x[0, 0, 0]), accumulated(x * 2, x[:, 1]), accumulated(torch.ones(6, 2), x[0, 0, 0]), torch.zeros(6).add_(x[0, 0, 0]), (x + 1).unsqueeze_(0), (x + 1).transpose_(1, 2), (x + 1).add_(x.double())
F.embedding(n + 3, w(7, 2)), F.embedding(n.int() + 3, w(7, 2), padding_idx=0), x.index_select(3, n[0, 0, 0].abs()), x.gather(1, n.abs()[:, :2, :, :3]), x.scatter(3, n.abs()[..., :1], 2.0), x.scatter(1, n.abs()[:, :1], -x), F.one_hot(n + 3, 7)
F.embedding_bag(n[:, 0, :, 0] + 3, w(7, 2)), F.embedding_bag(n[:, 0, :, 0].flatten() + 3, w(7, 2), (torch.arange(B + 1) * T - 3).clamp(min=0), padding_idx=-2), F.embedding_bag(n[0, 0, 0] + 3, w(7, 2), torch.tensor([0, 0, 2]), mode="sum", per_sample_weights=x[0, 0, 0])
opset 16 to 23: x.scatter_add(3, n.abs()[..., :4], x), torch.zeros(7, 6).index_add_(0, n[:, 0, 0, 0] + 3, x[:, 0, 0]), x.index_add(-2, n[0, 0, :, 0].abs() % T, x, alpha=2)
torch.cdist(x[0], w(3, 6)), torch.cdist(x[:, 0], x[:, 1], 1), F.pairwise_distance(x, x[:1]), F.pairwise_distance(x, -x, 1, keepdim=True), torch.distributions.Normal(x, x.exp()).log_prob(n), torch.distributions.Categorical(logits=x).probs
x.sum(), x.sum((0, 2), keepdim=True), (x > 0).sum(-1), n.int().sum(axis=1), x.sum(1, dtype=torch.float64), x.mean(), x.mean([2, 3]), x.prod(1), x.amax((1, 2)), n.amin(1), x.logsumexp(2), (n > 2).any(1), (n > -3).all(-1, True), n.any(), n.count_nonzero(2), x.sum().sum()
x.max(), x.min(2), x.max(1, keepdim=True).values, n.max(3), x.argmax(), x.argmin(keepdim=True), n.argmax(-1), x.topk(2), x.topk(T, 2, largest=False), x.sort(2), x.argsort(descending=True), n.sort(stable=True), x.cumsum(2), (n > 0).cumsum(1)
x.var(), x.var(False), x.var(2, keepdim=True), x.std((0, 3), correction=0), torch.var_mean(x, 2, keepdim=True), torch.std_mean(x, False), x.norm(), x.norm(1, 2), x.norm(3, dim=(1, 3)), x.norm(math.inf, 1), n.float().norm(0, 1), torch.linalg.norm(x, dim=-1), torch.linalg.vector_norm(x, 1), F.normalize(x), F.cosine_similarity(x, x[:1], 3)
x.softmax(1), x.softmax(-1), x.log_softmax(2), F.softmax(x), F.softmin(x, 2), F.log_softmax(x[0], dim=0), F.softmax(x, -1, dtype=torch.float64)
x @ x.mT, x @ w(6), w(4) @ x[:, :, 0], n @ n.mT, x[0, 0].mm(w(6, 2)), x[0].bmm(x[0].mT), x[0, 0].mv(w(6)), x.flatten().dot(x.flatten().sign()), x[0, 0, 0].outer(x[:, 0, 0, 0]), F.linear(x, w(3, 6), w(3)), F.linear(x[0, 0], w(3, 6)), F.linear(x[0, 0, 0], w(3, 6))
torch.addmm(w(2), x[0, 0], w(6, 2), beta=0.5, alpha=2), torch.baddbmm(w(1) / 0, x[0], x[0].mT, beta=0)
opset 12 to 23: torch.einsum("bhqd, bhkd -> bhqk", x, x), torch.einsum("...ij,jk", [x, w(6, 2)]), torch.einsum("bcTw->Tb", x)
F.conv1d(x[:, :, 0], w(2, 4, 3), w(2), 2, 1), F.conv2d(x, w(4, 2, 2, 3), None, (1, 2), (1, 0), (1, 2), 2), F.conv2d(x, w(2, 4, 2, 4), padding="same"), F.conv2d(x[0], w(2, 4, 1, 1), padding="valid"), F.conv3d(x[:, None], w(2, 1, 2, 2, 2))
F.conv_transpose1d(x[0], w(1, 2, 3).expand(T, 2, 3)), F.conv_transpose2d(x, w(4, 1, 3, 3), w(2), 2, 1, 1, 2), F.conv_transpose3d(x[None, :1], w(1, 2, 2, 2, 2), dilation=2)
F.max_pool1d(x[0], 2), F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 2, ceil_mode=True), F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.max_pool2d(x, (1, 2), 1, dilation=2), F.max_pool3d(x, 2), F.max_pool1d(x[..., 0], T)
F.avg_pool1d(x[0], 2), F.avg_pool2d(x, 3, 2, 1), F.avg_pool2d(x, 3, 2, 1, count_include_pad=False), F.avg_pool2d(x, 3, 2, 1, True), F.avg_pool2d(x, 2, ceil_mode=True), F.avg_pool3d(x, 2), F.avg_pool2d(x, x.shape[2:])
F.adaptive_avg_pool1d(x[0], 3), F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, (3, 4)), F.adaptive_avg_pool2d(x, (None, 1)), F.adaptive_avg_pool3d(x, 2), F.adaptive_max_pool1d(x[0], 2), F.adaptive_max_pool2d(x, 1), F.adaptive_max_pool2d(x, (3, 7)), F.adaptive_max_pool3d(x, 1)
F.batch_norm(x, w(4), w(4) + 2), F.batch_norm(x, None, None, w(4), w(4), True), F.instance_norm(x, weight=w(4)), F.instance_norm(x, w(4), w(4) + 2, use_input_stats=False), F.group_norm(x, 2, w(4), w(4)), F.layer_norm(x, (6,), w(6), w(6)), F.layer_norm(x, x.shape[2:]), F.rms_norm(x, [6], w(6)), F.local_response_norm(x, 2, 0.5)
F.pixel_shuffle(x, 2), F.pixel_unshuffle(torch.cat([x, -x], 2), 2), F.channel_shuffle(x, 2), F.unfold(x, (2, 3), (1, 2), 1, 2)
F.interpolate(x, scale_factor=2), F.interpolate(x, scale_factor=3), F.interpolate(x, scale_factor=1.7), F.interpolate(x, (13, 5)), F.interpolate(x, (T + 3, 9), mode="nearest-exact"), F.interpolate(x, 3, mode="area"), F.upsample(x[0], scale_factor=2.0, mode="linear")
F.interpolate(x, (5, 1), mode="bilinear"), F.interpolate(x, scale_factor=1.5, mode="bilinear"), F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True), F.interpolate(x, scale_factor=0.7, mode="bilinear", recompute_scale_factor=True), F.interpolate(x, (7, 9), mode="bicubic"), F.interpolate(x[:, None], scale_factor=2, mode="trilinear")
F.upsample_nearest(x, scale_factor=2), F.upsample_bilinear(x, (5, 8))
opset 18 to 23: F.interpolate(x, (3, 4), mode="bilinear", antialias=True), F.interpolate(x, (7, 11), mode="bilinear", antialias=True), F.interpolate(x, (5, 6), mode="bilinear", antialias=True), F.interpolate(x, 1, mode="bilinear", antialias=True)
F.scaled_dot_product_attention(x, x, x, n[..., :1] > 0), F.scaled_dot_product_attention(x, x, x, x[..., 0:1].mT, scale=0.1), F.scaled_dot_product_attention(x[:, :, :2], x[:, :2], x[:, 2:], is_causal=True, enable_gqa=True)
""".strip().splitlines()
OPSETS = range(11, 24)
EXPORT = """
    def attempt(opset):
        try:
            return exported(model, example(*sizes), input_names=["x", "n"], dynamic_shapes=[{0: "batch", 2: "length"}] * 2, opset_version=opset)
        except torch.onnx.OnnxExporterError as error:
            return str(error)
    list(map(attempt, opsets))
"""


def split(line):
    least, most, expression = re.fullmatch(r"(?:opset (\d+) to (\d+): )?(.*)", line).groups()
    return range(int(least), int(most) + 1) if least else OPSETS, expression


def check(tab, line, opsets, sizes):
    allowed, expression = split(line)
    source = f"{SETUP}    expression = {expression!r}"
    desktop = on_desktop(source)
    for opset, content in zip(opsets, in_tab(tab, source, EXPORT, opsets=opsets, sizes=sizes), strict=True):
        if opset not in allowed:
            assert f"needs opset_version={allowed[0 if opset < allowed[0] else -1]}" in content
            continue
        assert isinstance(content, bytes), content
        file = File(content)
        assert [entry.version for entry in file.proto.opset_import] == [opset]
        for other in ((1, 2), (3, 7), (2, 19)):
            file.check(desktop["model"], *desktop["example"](*other))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("line", OPS, ids=lambda line: line[:30])
def test_ops_in_a_seeded_opset(tab, line):
    draw = random.Random(line)
    check(tab, line, [draw.choice(split(line)[0])], draw.choice([(1, 4), (4, 6), (2, 3)]))


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("line", OPS, ids=lambda line: line[:30])
def test_ops_in_every_opset(tab, line):
    check(tab, line, list(OPSETS), (2, 3))


@pytest.mark.long
def test_every_rule_has_an_expression(tab):
    source = """
        from unittest import mock
        from borch_onnx import rules, tracer
        with mock.patch.object(tracer, "rule_for", wraps=tracer.rule_for) as heard:
            for expression in expressions:
                exported(model, example(2, 3), dynamic_shapes=[{0: "batch", 2: "length"}] * 2)
        used = {rules.rule_for(*call.args).function for call in heard.call_args_list}
        {name for name, rule in rules.table.RULES.items() if rule.function not in used}
    """
    unused = in_tab(tab, SETUP, source, expressions=[split(line)[1] for line in OPS])
    # Only modules call these, and test_models.py has them.
    assert unused == {"additive_mask", "multi_head_attention_forward", "recurrent_cell", "recurrent_layers"}

"""What a graph cannot repeat raises, with the op and the user's line. What only looks like it is exported."""

import pytest
import torch
from harness import RemoteError
from harness.exported import File, in_tab, on_desktop

# The body of `forward` is the case, and `x` is (batch, 6).
MODEL = """
    import linecache
    source = f'''
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear, self.hidden = nn.Linear(6, 6), torch.ones(6)
            self.register_buffer("total", torch.ones(9, 6))
        def forward(self, x):
            {body}
    '''
    linecache.cache["lesson.py"] = (len(source), None, source.splitlines(True), "lesson.py")
    exec(compile(source, "lesson.py", "exec"))
    model = Model()
"""
EXPORT = "exported(model, torch.ones(batch, 6), dynamic_shapes=({0: 'batch'},))"
ANOTHER_WAY = "the model does something else"
REFUSED = [
    ("return x if x.sum() > 0 else -x", "`item`"),
    ("return x / x.max().item()", "`item`"),
    ("return torch.tensor(x.tolist())", "`tolist`"),
    ("return torch.from_numpy(np.tanh(x))", "`numpy`"),
    ("return x * torch.equal(x, x.flip(1))", "`equal`"),
    ("return x[:, : x.argmax()]", "`tensor[index]`"),
    ("return x[x > 0]", "`tensor[index]`: a mask"),
    ("return F.one_hot(x.long())", "`F.one_hot`"),
    ("return x.nonzero()", "`nonzero`: it has no translation"),
    ("return torch.fft.rfft(x).abs()", "`fft.rfft`: it has no translation"),
    ("return x.bfloat16().float()", "`bfloat16`"),
    ("return x.view(torch.int32)", "`view`"),
    ("return torch.add(x, 1, out=x)", "`add`: `out=`"),
    ("return x[:, torch.randperm(6)]", "`randperm`"),
    ("return x + torch.randn(6, generator=torch.Generator())", "`randn`"),
    ("return F.max_pool1d(x, 2, return_indices=True)", "`F.max_pool1d`: `return_indices`"),
    ("return torch.autocast('cpu')(self.linear)(x)", "autocast"),
    ("return x.as_subclass(nn.Parameter)", "as_subclass`"),
    ("return nn.utils.rnn.pad_sequence([x, x])", "`pad_sequence`"),
    ("self.linear.bias.data = x[0]; return x", "`Tensor.data`"),
    (
        "y = x + 1; y.view(-1).relu_(); return y * 2",
        "`mul`: one of its tensors was changed by an in-place write",
    ),
    ("y = x + 1; z = y[0]; y += 1; return z * 2", "in-place write"),
    ("y = torch.zeros(6); z = y.view(2, 3); y += x[0]; return z * 2", "in-place write"),
    ("y = torch.zeros(9, 6); z = y[: len(x)]; y += 1; return z * 2", "in-place write"),
    ("y = torch.zeros(9, 6); y[: len(x)].copy_(x); return y * 2", "in-place write"),
    ("self.total += x[0]; return x", "it writes to `total`"),
    ("return self.total[: len(x)].add_(x)", "it writes to `total`"),
    ("return x * 2 if len(x) > 4 else x", ANOTHER_WAY),
    ("return x * 2 if 3 * len(x) == 57 else x", "when batch is 19"),
    ("return x * 2 if len(x) > 10**6 else x", ANOTHER_WAY),
    ("print(x.shape); return x * 2 if len(x) > 1 else x", "a comparison"),
    ("return x if len(x) < 9 else x * (len(x) << 1)", ANOTHER_WAY),
    ("return F.max_pool1d(x.repeat(len(x), len(x)), len(x))", "an attribute"),
    ("return x[: min(len(x), 4)]", ANOTHER_WAY),
    ("return sum(x[i] for i in range(len(x)))", "as `range` does"),
    ("return torch.stack([row * 2 for row in x])", "`unbind`"),
    ("return x / math.sqrt(len(x))", "`math`"),
    ("return x / int(x.size(0))", "`int()`"),
    ("return x / np.prod(x.shape)", "NumPy"),
    ("return x / len(str(x.shape))", "text"),
    ("return x[:, :1].squeeze()", "give it a `dim`"),
]


@pytest.mark.parametrize(("body", "words"), REFUSED)
def test_the_error_names_the_cause_and_the_line(tab, body, words):
    for batch in (1, 3):
        with pytest.raises(RemoteError) as caught:
            in_tab(tab, MODEL, EXPORT, body=body, batch=batch)
        assert caught.value.kinds[:2] == ["OnnxExporterError", "RuntimeError"], caught.value
        assert words in caught.value.message
        assert caught.value.message.endswith(f"lesson.py, line 8\n    {body}")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return x.view(3, 6)", "takes no size but 3 there. When batch is 4: shape '[3, 6]' is invalid"),
        ("assert len(x) == 3; return x", "takes no size but 3"),
        ("self.total += 1; return x + self.total[0]", "reads and changes `total`"),
        ("self.hidden = self.hidden + x[0]; return self.hidden", "reads and changes `hidden`"),
        (
            "import contextlib\n        with contextlib.suppress(Exception): x = x * x.sum().item()\n        return x",
            "`item`",
        ),
        (
            "self.linear.bias.data = self.linear.bias * 2; return self.linear(x)",
            "reads and changes `linear.bias`",
        ),
        ("self.hidden = self.hidden + 1; return x + self.hidden", "reads and changes `hidden`"),
        ("self.hidden += 1; return x + self.hidden * 2", "reads and changes a tensor that outlives"),
        ("return x, object()", "object is among them"),
        ("return None", "no tensor among them"),
    ],
)
def test_a_model_that_is_no_function_of_its_inputs_is_refused(tab, body, words):
    with pytest.raises(RemoteError) as caught:
        in_tab(tab, MODEL, EXPORT, body=body, batch=3)
    assert words in caught.value.message


@pytest.mark.parametrize(
    "body",
    [
        "print(x.shape, f'{len(x)}', x); return x",
        "assert 0 < len(x) < 10 and isinstance(len(x), int); return x, x",
        "return x if len(x) > 1 else x.clone(), self.total, self.linear.weight",
        "return x * self.total.sum().item() if self.total[0, 0] > 0 else x",
        "return x * torch.hann_window(6) * self.linear.weight.det()",
        "self.total += 1; self.kept = x; return x",
        "self.total *= 2; y = x + self.total[0]; self.total /= 2; return y + self.total[1]",
        "self.total.data *= torch.ones(6); self.hidden = self.hidden.abs(); return x + self.total[0] + self.hidden",
        "y = torch.zeros(6); z = x + y; y += 1; return z + y",
        "w = self.linear.weight * 2; w[0] = 0; return x @ w",
        "y = self.linear(x).view(-1, 2, 3); y.relu_(); y[:, 0] *= 2; return y",
        "return torch.inference_mode()(lambda: self.linear(x).relu_())()",
        "return torch.utils.checkpoint.checkpoint(self.linear, x, use_reentrant=False)",
        "y = x.repeat(40, 1)[35:][:8]; return y.sum(0) / len(y)",
    ],
)
def test_what_only_looks_like_a_branch_or_a_write_is_exported(tab, body):
    setup = "import torch.utils.checkpoint"
    file = File(in_tab(tab, setup, MODEL, EXPORT, body=body, batch=3))
    model = on_desktop(f"\n    {setup}; body = {body!r}{MODEL}")["model"]
    for batch in (1, 7):
        file.check(model, torch.randn(batch, 6))


@pytest.mark.parametrize(
    ("condition", "example"), [("B > 1 and T > 8", (1, 4)), ("B == 1 and T > 8", (3, 4))]
)
def test_a_branch_on_two_axes_is_refused(tab, condition, example):
    source = f"""
        model = Of(lambda x: (lambda B, T: x * 2 if {condition} else x)(*x.shape))
        exported(model, torch.ones({example}), input_names=["x"], dynamic_axes={{"x": [0, 1]}})
    """
    with pytest.raises(RemoteError, match=ANOTHER_WAY):
        in_tab(tab, source)

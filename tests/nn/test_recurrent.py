import io

import pytest
import torch
from harness import Case, assert_same

SETUP = """\
from torch.nn.utils.rnn import *
torch.manual_seed(0)
z = torch.zeros
def flat(*parts):
    return torch.cat([flat(*p) if isinstance(p, tuple) else p.flatten() for p in parts])
"""


def case(name, source, **options):
    return Case(name, SETUP + source, **options)


def layer(name, module, input, *states, check="grads"):
    hx = "None" if not states else "s[0]" if len(states) == 1 else "tuple(s)"
    return case(
        name,
        f"m = nn.{module}; a = x{input}; s = [x(*shape) for shape in {states}]; out = m(a, {hx})\n"
        f"repr(m), list(m.state_dict()), out, {check}(flat(out), a, *s, *m.parameters())",
    )


def packed(name, module, *states, check="grads"):
    return case(
        name,
        f"m = nn.{module}; a = x(5, 4, 3); s = tuple(x(*shape) for shape in {states})\n"
        "out, last = m(pack_padded_sequence(a, [2, 5, 1, 2], enforce_sorted=False), s if s[1:] else s[0])\n"
        f"{check}(flat(pad_packed_sequence(out)[0], last), a, *s, *m.parameters())",
    )


CASES = [
    layer(
        "lstm-deep", "LSTM(3, 5, 2, bidirectional=True, batch_first=True)", (2, 7, 3), (4, 2, 5), (4, 2, 5)
    ),
    layer("lstm-wide", "LSTM(9, 70)", (3, 5, 9)),
    layer(
        "lstm-projected", "LSTM(3, 5, 2, proj_size=2, bidirectional=True)", (4, 3, 3), (4, 3, 2), (4, 3, 5)
    ),
    layer("lstm-unbatched", "LSTM(3, 5, bias=False)", (4, 3), (1, 5), (1, 5)),
    layer("lstm-seeded-dropout", "LSTM(3, 5, 3, dropout=0.4, batch_first=True)", (2, 4, 3)),
    layer("gru-deep", "GRU(3, 5, 2, bidirectional=True, dropout=0.3)", (4, 2, 3), (4, 2, 5)),
    layer("gru-no-bias", "GRU(3, 5, bias=False, batch_first=True)", (4, 3)),
    layer("rnn-tanh", "RNN(3, 5, 2)", (4, 2, 3), (2, 2, 5)),
    layer("rnn-relu", "RNN(3, 5, 1, 'relu', bidirectional=True)", (4, 2, 3)),
    layer("empty-batch", "GRU(3, 5)", (4, 0, 3)),
    layer("lstm-cell", "LSTMCell(3, 5)", (2, 3), (2, 5), (2, 5)),
    layer("gru-cell-unbatched", "GRUCell(3, 5)", (3,), (5,)),
    layer("rnn-cell", "RNNCell(3, 5, False, 'relu')", (2, 3)),
    layer("lstm-second-derivative", "LSTM(2, 3)", (3, 2, 2), (1, 2, 3), (1, 2, 3), check="second_grads"),
    packed("packed-lstm", "LSTM(3, 4, 2, bidirectional=True)", (4, 4, 4), (4, 4, 4)),
    packed("packed-projected", "LSTM(3, 4, proj_size=2, bidirectional=True)", (2, 4, 2), (2, 4, 4)),
    packed("packed-gru", "GRU(3, 4, bidirectional=True)", (2, 4, 4)),
    packed("packed-second-derivative", "GRU(3, 2, bidirectional=True)", (2, 4, 2), check="second_grads"),
    case("only-the-cell-state-is-used", "m = nn.LSTM(3, 4); a = x(5, 2, 3); grads(m(a)[1][1], a)"),
    case("saturated-gates", "m = nn.LSTM(3, 4); a = x(5, 2, 3); grads(m(a * 1e4)[0], m.bias_hh_l0)"),
    case("float64", "m = nn.GRU(3, 4).double(); a = x(5, 2, 3, dtype=torch.float64); grads(m(a)[0], a)"),
    case(
        "output-is-overwritten", "m = nn.GRU(3, 4); a = x(5, 2, 3); grads(m(a)[0].relu_(), a, m.weight_hh_l0)"
    ),
    case(
        "backward-twice",
        "a = x(5, 2, 3); y = nn.LSTM(3, 4)(a)[0].sum(); y.backward(retain_graph=True); y.backward(); a.grad",
    ),
    case(
        "states-detach-in-place",
        "[s.detach_() for s in (*nn.LSTMCell(3, 4)(x(2, 3)), *nn.LSTM(3, 4)(x(2, 2, 3))[1])]",
    ),
    case(
        "node-names",
        "[o.grad_fn.name() for m in (nn.RNN(3, 4), nn.GRU(3, 4, batch_first=True)) for o in m(z(2, 2, 3))]",
    ),
    case(
        "pack-and-pad",
        "a = x(4, 5, 2, 3); p = pack_padded_sequence(a, torch.tensor([2, 4, 2, 1]), True, False)\n"
        "out, lengths = pad_packed_sequence(p, True, -1.5, 6); tuple(p), lengths, grads(out, a), out.is_contiguous()",
    ),
    case(
        "pack-ties", "tuple(pack_padded_sequence(x(3, 16), [1 + i * i % 3 for i in range(16)], False, False))"
    ),
    case(
        "lists-of-sequences",
        "s = [x(n, 2) for n in (3, 1, 2)]\n"
        "grads(pad_sequence(s, True, 7, 'left'), *s), unpack_sequence(pack_sequence(s, False)), "
        "unpad_sequence(pad_sequence(s), torch.tensor([3, 1, 2])), pad_sequence([torch.arange(2), torch.arange(3)], False, -1)",
    ),
    *(
        case(name, source, raises=words)
        for name, source, words in [
            ("wrong-features", "nn.LSTM(3, 4)(z(2, 2, 5))", True),
            ("wrong-rank", "nn.RNN(3, 4)(z(3))", True),
            ("wrong-dtype", "nn.GRU(3, 4)(z(2, 2, 3).long())", True),
            ("wrong-state-size", "nn.LSTM(3, 4)(z(2, 2, 3), (z(1, 2, 4), z(1, 3, 4)))", True),
            ("wrong-state-rank", "nn.LSTM(3, 4)(z(2, 3), (z(1, 2, 4), z(1, 2, 4)))", True),
            ("no-steps", "nn.GRU(3, 4)(z(0, 2, 3))", True),
            ("projected-gru", "nn.GRU(3, 4, proj_size=2)", True),
            ("cell-batch", "nn.GRUCell(3, 4)(z(2, 3), z(3, 4))", True),
            ("cell-rank", "nn.LSTMCell(3, 4)(z(2, 3), (z(1, 2, 4), z(2, 4)))", True),
            ("unsorted-lengths", "pack_padded_sequence(z(3, 2), [1, 2])", 12),
            ("zero-length", "pack_padded_sequence(z(3, 2), [2, 0])", True),
            ("short-total-length", "pad_packed_sequence(pack_sequence([z(2)]), total_length=1)", True),
        ]
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


def test_a_step_costs_four_dispatches_and_a_new_length_no_shader(tab):
    short, long, leaked = tab.run(
        """
        from torch._core.forwarding import runtime
        lstm = nn.LSTM(8, 16)
        def train(length):
            before = runtime.statistics()
            lstm(torch.ones(length, 3, 8))[0].sum().backward()
            runtime.synchronize()
            return [runtime.statistics()[name] - before[name] for name in ("dispatches", "pipelines")]
        train(4), train(4)
        held = torch.memory()["tensors"]
        train(5), train(15), torch.memory()["tensors"] - held
        """,
        "webgpu",
    )
    assert long[0] - short[0] == 4 * 10
    assert short[1] == long[1] == leaked == 0


@pytest.mark.parametrize("sizes", [(3, 40, 128), (40, 9, 70)], ids=["projection-on-gpu", "steps-on-gpu"])
def test_the_loop_may_straddle_both_back_ends(sizes, tab):
    batch, length, hidden = sizes
    source = (
        f"m = nn.LSTM(20, {hidden}); a = x({length}, {batch}, 20); grads(m(a)[0] / 8, a, *m.parameters())"
    )
    case("auto", source).check(tab, "auto")


def test_whole_models_make_the_trip_to_pytorch_and_back(tab):
    torch.manual_seed(0)
    encoder = torch.nn.TransformerEncoderLayer(4, 2, 6, activation="gelu")
    sent, input = io.BytesIO(), torch.randn(5, 2, 3)
    model = torch.nn.ModuleList([torch.nn.LSTM(3, 4), encoder]).eval()
    torch.save(model, sent)
    output, returned = tab.run(
        """
        import io
        lstm, encoder = torch.load(io.BytesIO(sent), weights_only=False)
        own = nn.ModuleList([nn.LSTM(3, 4), nn.TransformerEncoderLayer(4, 2, 6, activation="gelu")]).eval()
        own.load_state_dict(nn.ModuleList([lstm, encoder]).state_dict())
        torch.save(own, returned := io.BytesIO())
        encoder(lstm(input)[0]), returned.getvalue()
        """,
        sent=sent.getvalue(),
        input=input,
    )
    for lstm, encoder in (model, torch.load(io.BytesIO(returned), weights_only=False)):
        assert_same(output, encoder(lstm(input)[0]))

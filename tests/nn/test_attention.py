import pytest
from harness import Case

SETUP = """\
torch.manual_seed(0)
z, sdpa = torch.zeros, F.scaled_dot_product_attention
padding = torch.tensor([[0, 0, 0, 1, 1], [0, 0, 0, 0, 1], [0, 0, 0, 0, 0]]).bool()
causal = nn.Transformer.generate_square_subsequent_mask(5)
"""


def case(name, source, **options):
    return Case(name, SETUP + source, **options)


def attention(name, arguments, heads=3, check="grads"):
    return case(
        name,
        f"q, k, v, m = x(2, 6, 5, 4), x(2, {heads}, 7, 4), x(2, {heads}, 7, 4), x(5, 7)\n"
        f"{check}(sdpa(q, k, v, {arguments}, enable_gqa=True), q, k, v, m)",
    )


def multihead(name, settings, inputs, arguments=""):
    return case(
        name,
        f"m = nn.MultiheadAttention(6, 2, {settings}); inputs = {inputs}; out, weights = m(*inputs, {arguments})\n"
        "repr(m), list(m.state_dict()), weights, grads(out, *inputs, *m.parameters())",
    )


CASES = [
    attention("causal", "is_causal=True"),
    attention("learned-mask-and-scale", "m, scale=0.3", heads=6),
    attention("row-that-is-all-masked", "(m > 0) & (torch.arange(5) != 2)[:, None]"),
    attention("infinite-mask", "torch.full((5, 7), -torch.inf).triu(-1)"),
    attention("mask-and-causal", "m.detach(), is_causal=True"),
    attention("seeded-dropout", "dropout_p=0.3"),
    attention("second-derivative", "m", check="second_grads"),
    case(
        "heads-can-be-viewed-back",
        "q = x(2, 5, 3, 4).transpose(1, 2); sdpa(q, q, q).transpose(1, 2).view(2, 5, 12)",
    ),
    multihead("self-attention", "batch_first=True", "[x(3, 5, 6)] * 3", "padding, attn_mask=causal.isinf()"),
    multihead(
        "cross-attention",
        "0.2",
        "[x(4, 3, 6), *[x(5, 3, 6)] * 2]",
        "attn_mask=x(6, 4, 5), average_attn_weights=False",
    ),
    multihead("own-sizes", "0, True, True, True, 3, 4", "x(4, 3, 6), x(5, 3, 3), x(5, 3, 4)", "padding"),
    multihead("unbatched", "bias=False", "x(4, 6), x(5, 6), x(5, 6)", "padding[0], attn_mask=x(2, 4, 5) > 1"),
    multihead("causal-hint", "", "[x(5, 3, 6)] * 3", "None, False, causal, is_causal=True"),
    case(
        "all-padding",
        "m = nn.MultiheadAttention(4, 2); [m(*[x(2, 1, 4)] * 3, z(1, 2) == 0, need) for need in (True, False)]",
    ),
    case(
        "transformer-with-seeded-dropout",
        "m = nn.Transformer(6, 2, 2, 1, 7, batch_first=True); a, b = x(3, 5, 6), x(3, 5, 6)\n"
        "out = m(a, b, tgt_mask=causal, src_key_padding_mask=padding, memory_key_padding_mask=padding)\n"
        "repr(m), list(m.state_dict()), grads(out, a, b, *m.parameters())",
    ),
    case(
        "norm-first",
        "m = nn.TransformerDecoderLayer(6, 3, 7, 0, nn.GELU(), norm_first=True, bias=False); a, b = x(5, 2, 6), x(4, 2, 6)\n"
        "repr(m), grads(m(a, b, causal, tgt_is_causal=True), a, b)",
    ),
    case(
        "inference-zeroes-trailing-padding",
        "m = nn.TransformerEncoder(nn.TransformerEncoderLayer(6, 2, 7, batch_first=True), 2).eval(); a = x(3, 5, 6)\n"
        "[run(a, None, mask) for run in (m, torch.no_grad()(m.forward)) for mask in (padding, padding.flip(1))]",
    ),
    *(
        case(name, source, raises=words)
        for name, source, words in [
            ("mixed-dtypes", "sdpa(z(2, 3), z(2, 3), z(2, 3).double())", True),
            ("mask-too-large", "sdpa(z(2, 3), z(2, 3), z(2, 3), z(4, 2, 2))", True),
            ("mask-of-one-dimension", "sdpa(*[z(1, 2, 3, 4)] * 3, z(3))", 4),
            ("the-same-with-wide-values", "sdpa(*[z(1, 2, 3, 4)] * 2, z(1, 2, 3, 5), z(3))", 4),
            ("the-same-with-no-batch", "sdpa(*[z(0, 2, 3, 4)] * 3, z(3))", False),
            ("the-same-with-no-heads", "sdpa(*[z(2, 3, 4)] * 3, z(3))", False),
            ("indivisible-heads", "nn.MultiheadAttention(5, 2)", True),
            ("wrong-features", "nn.MultiheadAttention(4, 2)(z(2, 1, 3), z(2, 1, 4), z(2, 1, 4))", True),
            ("wrong-mask", "nn.MultiheadAttention(4, 2)(*[z(2, 1, 4)] * 3, attn_mask=z(3, 3))", True),
            ("wrong-padding", "nn.MultiheadAttention(4, 2)(*[z(2, 1, 4)] * 3, z(2, 1).bool())", True),
            ("integer-mask", "nn.MultiheadAttention(4, 2)(*[z(2, 1, 4)] * 3, z(1, 2).long())", True),
            ("hint-without-mask", "nn.MultiheadAttention(4, 2)(*[z(2, 1, 4)] * 3, is_causal=True)", 7),
        ]
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)

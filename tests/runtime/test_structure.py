"""What op_db's samples leave out: large sizes, in-place twins, second derivatives, layouts and errors."""

import pytest
from harness import Case

SETUP = "a = x(4, 5); T = torch.tensor; i = T([[0, 3, 3], [2, 0, 1]]); "


def case(name, source):
    return Case(name, SETUP + source)


def refused(source, words=True):
    return Case(source, SETUP + source, raises=words)


CASES = [
    case(
        "large-embedding",
        "w = x(67, 33); j = (torch.arange(3001) * 31 % 67).view(1, -1); grads(F.embedding(j, w) / 9, w)",
    ),
    case(
        "embedding-options",
        "grads(F.embedding(i, a, padding_idx=-1), a), grads(F.embedding(i, a, scale_grad_by_freq=True), a)",
    ),
    case(
        "embedding-max-norm",
        "e = nn.Embedding.from_pretrained(x(5, 3, grad=False), False, max_norm=1.0); grads(e(i), e.weight), e.weight",
    ),
    case("embedding-of-one-and-none", "grads(F.embedding(T(2), a), a), grads(F.embedding(i[:0], a), a)"),
    case("embedding-twice", "second_grads(F.embedding(i, a, padding_idx=0) ** 3, a)"),
    case(
        "bags",
        "[grads(F.embedding_bag(i.flatten(), a, T([0, 2, 2]), mode=m, padding_idx=1), a) for m in ('sum', 'mean', 'max')]",
    ),
    case("bags-as-rows", "w = x(2, 3); grads(F.embedding_bag(i, a, mode='sum', per_sample_weights=w), a, w)"),
    case("one-hot", "F.one_hot(i * 1), F.one_hot(i, 7), F.one_hot(T(1), num_classes=2), F.one_hot(i[:0], 2)"),
    case(
        "large-rearrangements",
        "b = x(3, 151, 157); grads(b.flip(0, 2).roll(5, 1).tril(3).repeat(1, 1, 2), b)",
    ),
    case(
        "large-padding",
        "b = x(3, 151, 157); [grads(F.pad(b, (3, -2, 0, 5), m), b) for m in ('constant', 'reflect', 'replicate', 'circular')]",
    ),
    case(
        "padding-layers",
        "b = x(1, 2, 4, 5); nn.ZeroPad2d((1, 0, 2, 1))(b), nn.ReplicationPad3d(1)(b), nn.ConstantPad1d(2, -1.0)(b)",
    ),
    case(
        "flip-of-shared-memory",
        "n = np.arange(12.0, dtype='f').reshape(3, 4); torch.from_numpy(n)[1:].flip(0, 1), i.flip(1), (i > 1).fliplr()",
    ),
    case(
        "scatters-in-place",
        "b = a * 1; s = x(2, 3); b.scatter_add_(0, i, s).scatter_(1, i[:, :1], 2.0).index_add_(0, i[0], x(3, 5)); grads(b, a, s)",
    ),
    case(
        "fills-in-place",
        "b = a * 1; b.index_fill_(1, i[0], 3).triu_(-1).fill_diagonal_(9); b.t().index_copy_(0, i[1], x(3, 4)); grads(b, a)",
    ),
    case(
        "wrapped-diagonal",
        "torch.zeros(7, 3).fill_diagonal_(1, wrap=True), torch.zeros(2, 2, 2).fill_diagonal_(2)",
    ),
    case(
        "counting",
        "n = torch.zeros(4, 4, dtype=torch.long) * 1; n.index_put_((i[0], i[0]), T(1), accumulate=True); n",
    ),
    case(
        "twice-through-gather",
        "second_grads(a.gather(1, i).flip(1).repeat(2, 1).cumsum(0) ** 3 + F.pad(a, (-1, -1)).tril() ** 2, a)",
    ),
    case(
        "batch-of-cpu-samples",
        "s = [x(3, 37) for _ in range(9)]; [grads(join(s, d), s[2]) for join in (torch.stack, torch.cat) for d in (0, -1)]",
    ),
    case(
        "batch-of-gpu-slices",
        "b = x(70, 33, 31) * 2; [grads(torch.stack([b[k].t() for k in (69, 3, 3, 0)], d), b) for d in (0, 2)]",
    ),
    case(
        "join-promotes",
        "torch.cat([i[0], a[0], i[1] > 0]), torch.stack([T(1), T(2.5)]), torch.cat([T([]), i]), torch.stack([i[:0]] * 3)",
    ),
    case(
        "layouts",
        "b = x(2, 3, 4, 5).to(memory_format=torch.channels_last); b, b.stride(), b.is_contiguous(), b.clone().stride(), b.is_contiguous(memory_format=torch.channels_last), torch.zeros_like(b, memory_format=torch.contiguous_format).stride()",
    ),
    case(
        "resize",
        "t = torch.arange(6); u = t[:]; u.resize_(2, 2).add_(1); t, u.clone(), u.resize_(3, 3).view(-1)[:6], t.resize(3, 2)",
    ),
    case(
        "set",
        "t, u = torch.empty(0), torch.arange(6.0); t.set_(u).mul_(2); u, t.is_set_to(u), t.clone().set_().shape",
    ),
    case(
        "bytes-as-another-dtype",
        "b = a.detach() * 2; b.view(torch.int32), b.view(torch.uint8).view(torch.float32), b.bfloat16().view(torch.int16)",
    ),
    case(
        "windows",
        "[w(n, p) for w in (torch.hann_window, torch.hamming_window, torch.blackman_window, torch.bartlett_window, torch.kaiser_window) for n in (0, 1, 8) for p in (True, False)]",
    ),
    case(
        "exact-linspace",
        "torch.linspace(-1, 1, 7).tolist() == [-v for v in torch.linspace(1, -1, 7).tolist()], torch.linspace(0, 10, 4, dtype=torch.long)",
    ),
    case(
        "complex",
        "c = torch.view_as_complex(x(3, 3, 2, grad=False)); c.tril(), c.flip(0), c.repeat(2, 1), c.gather(0, i % 3), torch.stack([c, c]), c.nonzero(), torch.eye(2, dtype=c.dtype)",
    ),
    case(
        "coordinates",
        "(a > 0).nonzero(as_tuple=True), torch.where(a > 0), (a > 9).nonzero(as_tuple=False), T(1).nonzero()",
    ),
    case(
        "keyword-spellings",
        "a.split(split_size=2), torch.split(a, split_size_or_sections=2), torch.split(a, [1, 4], dim=1), a.flip(dims=[0]), a.repeat((1, 2)), torch.cat([a, a], axis=1), a.view(size=(20,)), torch.empty(size=(0,)), torch.arange(end=3), torch.arange(0, 3, step=1, dtype=torch.int8), a.swapaxes(0, 1)",
    ),
    refused("F.embedding(i + 1, a)"),
    refused("F.embedding(i - 1, a)"),
    refused("F.embedding(i.float(), a)"),
    refused("F.one_hot(i * 1, 3)"),
    refused("F.one_hot(i - 1, 9)"),
    refused("F.one_hot(i.float())"),
    refused("a.gather(0, i + 1)"),
    refused("a.gather(0, i[0])"),
    refused("a.gather(0, i.float())"),
    refused("a.gather(1, i.repeat(3, 1))"),
    refused("a.scatter(0, i + 1, 1.0)"),
    refused("a.scatter(0, i, i)"),
    refused("a.scatter(0, i, a[:1])"),
    refused("a.index_select(0, i[0] + 1)"),
    refused("a.index_select(0, i)"),
    refused("a.repeat(2)"),
    refused("a.unflatten(1, (2, 2))"),
    refused("a[0].tril()"),
    refused("a[0].mT"),
    refused("a.view(3, 7)"),
    refused("a.t().view(-1)"),
    refused("a.view(2.0, 10)", 1),
    refused("a.expand(3, 5)"),
    refused("torch.cat([a, a.t()])"),
    refused("torch.cat(a, a)", 1),
    refused("torch.stack([a, a[1:]])"),
    refused("torch.stack([1, 2])"),
    refused("torch.full(3, 1.0)"),
    refused("torch.ones(2, -1)"),
    refused("F.pad(a, (1,))"),
    refused("F.pad(a, (5, 5), 'reflect')"),
    refused("F.pad(a, (1, 1, 1, 1), 'reflect')"),
    refused("a.resize_(2)"),
    refused("torch.zeros(2.0)"),
    refused("torch.zeros((2, 3), torch.float)"),
    refused("torch.full((2,), 1e99)"),
    refused("a.half().masked_fill(a > 0, -1e9)"),
    case(
        "results-of-a-transpose-can-be-viewed",
        "t, first, ones = a.t(), T([0]), torch.ones(4)\n"
        "results = [t.masked_fill(t > 0, 0), t.scatter(1, i, 2), t.scatter_add(1, i, t[:2, :3]), t.index_add(0, first, t[:1]),"
        " t.renorm(2, 0, 1), t.rot90(0), F.batch_norm(t, ones, ones), torch.normal(t, t * 0)]\n"
        "grads(torch.cat([result.view(-1) for result in results]), a)",
    ),
    case(
        "old-spellings",
        "torch.range(0, 3), torch.embedding(a, i), T([2]).is_nonzero(), a.swapaxes(axis0=0, axis1=1), torch.cfloat.to_real(), torch.double.to_complex()",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)

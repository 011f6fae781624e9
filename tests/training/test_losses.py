import pytest
from harness import Case

LABELS = "a, t, w = x(5, 7), torch.tensor([0, 6, 3, 3, 1]), x(7, grad=False).abs()\n"
EACH = "for r in ('none', 'mean', 'sum')"

CASES = [
    Case("cross-entropy", LABELS + f"[grads(F.cross_entropy(a, t, reduction=r), a) {EACH}]"),
    Case(
        "weighted-smoothed-ignoring",
        LABELS
        + f"[grads(F.cross_entropy(a, t, w, ignore_index=3, reduction=r, label_smoothing=.2), a) {EACH}]",
    ),
    Case("nll", LABELS + f"[grads(F.nll_loss(a, t, w, ignore_index=3, reduction=r), a) {EACH}]"),
    Case(
        "probabilities",
        LABELS
        + f"p = x(5, 7); [grads(F.cross_entropy(a, p, w, reduction=r, label_smoothing=.1), a, p) {EACH}]",
    ),
    Case(
        "extra-dimensions",
        f"a = x(2, 3, 5, 4); t = torch.arange(40).view(2, 5, 4) % 3; [grads(F.cross_entropy(a, t, torch.tensor([1., 2, 3]), reduction=r), a) {EACH}]",
    ),
    Case("one-sample", LABELS + f"[grads(F.cross_entropy(a[0], t[1], reduction=r), a) {EACH}]"),
    Case(
        "masked-and-huge-logits",
        "a = torch.tensor([[1e4, -math.inf, 1e4 + 1], [0, 1, -math.inf]], requires_grad=True); grads(F.cross_entropy(a, torch.tensor([0, 1])), a)",
    ),
    Case("everything-ignored", "a = x(2, 3); grads(F.cross_entropy(a, torch.tensor([-100, -100])), a)"),
    Case(
        "second-derivatives",
        LABELS
        + "b = x(5, 7); second_grads(F.cross_entropy(a, t, w, label_smoothing=.1), a), second_grads(F.mse_loss(a, b), a, b), second_grads(F.binary_cross_entropy_with_logits(a * 0 + (a - a.detach()), w.expand(5, 7) / 9), a)",
    ),
    Case(
        "loss-divided-in-place",
        LABELS
        + "loss = nn.CrossEntropyLoss()(a, t); name = loss.grad_fn.name(); loss /= 4; loss.backward(); a.grad, name",
    ),
    Case("mse-broadcasts", f"a, b = x(9, 1), x(9); [grads(F.mse_loss(a, b, reduction=r), a, b) {EACH}]"),
    Case("long-mse", "a, b = x(70001), x(70001); grads(nn.MSELoss()(a, b), a)"),
    Case(
        "bce-at-the-ends",
        "a = torch.tensor([0., 1, 0, 1, .3], requires_grad=True); grads(F.binary_cross_entropy(a, torch.tensor([0., 1, 1, 0, .5]), reduction='none'), a)",
    ),
    Case(
        "bce-with-huge-logits",
        "a = torch.tensor([-200., 200, 0], requires_grad=True); grads(nn.BCEWithLogitsLoss(pos_weight=torch.tensor([3.]))(a, torch.tensor([1., 0, 1])), a)",
    ),
    Case(
        "legacy-reduction", LABELS + "nn.NLLLoss(size_average=False)(a, t), F.l1_loss(a, a * 2, reduce=False)"
    ),
    Case("weights-are-buffers", LABELS + "m = nn.CrossEntropyLoss(w); repr(m), dict(m.state_dict())"),
    Case(
        "ctc-in-double",
        """
a, labels = x(9, 3, 4, dtype=torch.float64), torch.tensor([1, 1, 2, 3, 3, 3])
[grads(F.ctc_loss(a.log_softmax(2), labels, (9, 5, 4), (3, 0, 3), reduction=r, zero_infinity=True), a) for r in ('none', 'mean')]""",
    ),
    Case(
        "broadcast-warns",
        """
import warnings
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter('always')
    nn.MSELoss()(x(3, 1), x(3))
[str(warning.message) for warning in caught]""",
    ),
    Case(
        "modules-pass-their-options",
        """
a, b, c, signs, labels = x(4, 3), x(4, 3), x(4, 3), torch.tensor([1., -1, -1, 1]), torch.tensor([0, 2, 1, 1])
w = torch.tensor([1., 2, 3])
(nn.SmoothL1Loss(beta=.4)(a, b), nn.HuberLoss('sum', .4)(a, b), nn.BCELoss(w)(a.sigmoid(), b.sigmoid()),
 nn.KLDivLoss(reduction='batchmean', log_target=True)(a, b), nn.PoissonNLLLoss(False, True)(a.exp(), b.exp()),
 nn.GaussianNLLLoss(full=True, eps=.3)(a, b, c.abs()), nn.SoftMarginLoss()(a[:, 0], signs),
 nn.HingeEmbeddingLoss(2)(a[:, 0], signs), nn.MarginRankingLoss(.5)(a[:, 0], b[:, 0], signs),
 nn.CosineEmbeddingLoss(-.5)(a, b, signs), nn.MultiMarginLoss(2, .5, w)(a, labels),
 nn.MultiLabelMarginLoss()(a[0], torch.tensor([2, -1, 0])), nn.MultiLabelSoftMarginLoss(w)(a, (b > 0).long()),
 nn.TripletMarginLoss(2, 1, swap=True)(a, b, c), nn.TripletMarginWithDistanceLoss(distance_function=nn.CosineSimilarity())(a, b, c),
 nn.PairwiseDistance(3, keepdim=True)(a, b), nn.CTCLoss(2)(a.log_softmax(1), labels[2:], (4,), (2,)))""",
    ),
    Case(
        "linear-cross-entropy-module",
        "torch.manual_seed(0); m = nn.LinearCrossEntropyLoss(3, 4, out_features=(2,), bias=True); repr(m), grads(m(x(2, 3), torch.tensor([[0, 3], [1, 1]])), *m.parameters())",
    ),
    Case("label-too-large", LABELS + "F.cross_entropy(a, t + 1)", raises=True),
    Case("label-negative", LABELS + "F.nll_loss(a, t - 1)", raises=True),
    Case("labels-are-float", LABELS + "F.cross_entropy(a, t.float())", raises=True),
    Case("labels-are-a-column", LABELS + "F.cross_entropy(a, t[:, None])", raises=True),
    Case("batch-sizes-differ", LABELS + "F.cross_entropy(a, t[:3])", raises=True),
    Case("bce-given-logits", "F.binary_cross_entropy(x(9) * 9, torch.ones(9))", raises=True),
    Case("bce-given-a-column", "F.binary_cross_entropy(torch.ones(3, 1), torch.ones(3))", raises=True),
    Case("bce-given-integers", "F.binary_cross_entropy(torch.ones(3), torch.ones(3).long())", raises=True),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


@pytest.mark.parametrize(
    "call",
    ["F.cross_entropy(a, i)", "F.multi_margin_loss(a, i)", "F.one_hot(i)", "a.take(i)", "a.index_copy(0, i, a)",
     "a.index_fill(0, i, 1)", "a.take_along_dim(i[None], 0)", "a.long().index_put((i,), i)"],
)  # fmt: skip
def test_int32_labels_are_refused_where_pytorch_refuses_them(call, tab):
    Case(call, f"a, i = torch.ones(2, 2), torch.arange(2).int()\n{call}", raises=True).check(tab, "cpu")

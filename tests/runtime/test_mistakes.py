"""Calls that students get wrong, and the first line that they then search for."""

import pytest
from harness import Case

MISTAKES = {
    "method-counts-no-self": "x(2, 3).transpose(1, 0, 2)",
    "method-positions-count-no-self": "x(2, 3).unsqueeze(0.5)",
    "method-overloads-list-no-self": "x(4).view(2.0, 2)",
    "method-takes-nothing": "x(2).relu(0)",
    "only-functional-takes-inplace": "torch.relu(x(2), inplace=True)",
    "only-functional-takes-it-by-position": "torch.selu(x(2), True)",
    "an-in-place-form-takes-no-inplace": "F.relu_(x(2), inplace=False)",
    "two-missing": "x(2, 3).transpose()",
    "softmax-needs-dim": "torch.softmax(x(2))",
    "log-softmax-needs-dim": "torch.log_softmax(x(2))",
    "fractional-width": "nn.Linear(28 * 28 / 4, 10)",
    "fractional-first-size": "torch.zeros((2.0, 3))",
    "all-of-an-lstms-result": "nn.Linear(2, 2)(nn.LSTM(3, 2)(x(2, 2, 3)))",
    "a-list-is-no-tuple": "F.linear([1.0], x(1, 1))",
    "all-of-maxs-result": "torch.sum(x(2, 2).max(0))",
    "a-shape-for-a-tensor": "torch.zeros_like(x(2).shape)",
    "a-tuple-among-tensors": "torch.cat([x(2), (1, 2)])",
    "a-list-among-tensors": "torch.cat((x(2), [1, 2]))",
    "labels-in-a-list": "F.cross_entropy(x(2, 3), [0, 1])",
    "labels-in-an-array": "F.nll_loss(x(2, 3), np.array([0, 1]))",
    "predictions-for-scores": "F.cross_entropy(x(2, 3).argmax(1), torch.tensor([0, 1]))",
    "tokens-in-a-list": "nn.Embedding(3, 2)([1])",
    "inverting-floats": "~x(2)",
    "calling-shape": "x(2).shape()",
    "calling-dtype": "x(2).dtype()",
    "calling-device": "x(2).device()",
    "item-of-maxs-result": "x(2).max(0).item()",
    "adding-to-maxs-result": "1 + x(2).max(0)",
}
CASES = [
    *(Case(name, source, raises=True) for name, source in MISTAKES.items()),
    Case(
        "classes-keep-their-short-names",
        "[(type(v).__name__, repr(type(v))) for v in (x(2).shape, torch.float, x(2).device, x(2).max(0))]",
    ),
    Case("only-functional-guesses-dim", "F.softmax(x(2, 3)), F.log_softmax(x(2, 3, 2)), nn.Softmin()(x(3))"),
    Case(
        "in-place-forms-agree",
        "[f(x(3).requires_grad_() * 1).grad_fn.name() for f in (F.leaky_relu_, nn.LeakyReLU(inplace=True))]",
    ),
    Case("linalg-calls-its-matrix-a", "torch.linalg.det(A=x(2, 2))"),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab):
    case.check(tab, "auto")

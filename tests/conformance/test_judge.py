"""The judge is given PyTorch's own answers with one thing changed, and must excuse only what it says it does."""

import collections

import pytest
import torch
from harness import portable

from conformance import op_call, ops
from conformance.differences import DIFFERENCES
from conformance.samples import Sample, samples_of


def sample_of(name, *args, **keywords):
    encoded = portable.dumps((args, keywords))
    answer = op_call.run_sample(op_call.resolve(name, name), lambda: portable.loads(encoded), portable.dumps)
    return Sample(name, name, encoded, "", answer, draws=False)


def verdict_on(sample, function=None, gradient=None):
    """If we were `function`, and then made `gradient` of the first gradient."""
    answer = sample.answer_of(function or sample.function)
    if gradient:
        answer["gradients"] = [gradient(answer["gradients"][0]), *answer["gradients"][1:]]
    return ops.judge(sample, ("value", portable.dumps(answer)))[0]


def leaf(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).requires_grad_()


@pytest.mark.parametrize("part", ["result", "gradients"])
@pytest.mark.parametrize("label", DIFFERENCES)
def test_a_wrong_value_in_a_listed_entry_is_reported(label, part):
    (info,) = [info for info in ops.all_entries() if ops.label_of(info) == label]
    verdicts = []
    for sample in samples_of(info, "wide", 12):
        answer = portable.loads(sample.answer[1])
        for tensor in [t for t in op_call.tensors_in(answer[part]) if t.numel()][:1]:
            first = tensor.detach()[(0,) * tensor.dim()]
            first.copy_(first == 0 if first.dtype == torch.bool else first.nan_to_num(0, 0, 0).abs() * 2 + 1)
            verdicts.append(ops.judge(sample, ("value", portable.dumps(answer)))[0])
    assert set(verdicts) == (set() if (label, part) == ("argsort", "gradients") else {"silent"})


def picking(*indices):
    return lambda source, *args, **keywords: (source[list(indices)], torch.tensor(indices))


def test_only_ties_may_be_resolved_otherwise():
    source = torch.tensor([2.0, 1.0, 2.0, 3.0], requires_grad=True)
    sample = sample_of("sort", source)
    assert verdict_on(sample, picking(1, 0, 2, 3)) == "agrees"
    assert verdict_on(sample, picking(1, 2, 0, 3)) == "listed"
    assert verdict_on(sample, picking(1, 2, 2, 3)) == "silent"
    assert verdict_on(sample, picking(2, 1, 0, 3)) == "silent"
    assert verdict_on(sample, picking(1, 2, 0, 3), lambda grad: grad[[2, 1, 0, 3]]) == "silent"
    assert verdict_on(sample_of("sort", source, stable=True), picking(1, 2, 0, 3)) == "silent"
    assert verdict_on(sample_of("msort", source), gradient=lambda grad: grad[[2, 1, 0, 3]]) == "listed"
    assert verdict_on(sample_of("msort", source), gradient=lambda grad: grad[[1, 0, 2, 3]]) == "silent"


def test_singular_vectors_may_only_be_negated_in_pairs():
    def scaled(left, right):
        def svd(source):
            u, s, vh = torch.linalg.svd(source)
            return u * torch.tensor(left), s, vh * torch.tensor(right)[:, None]

        return svd

    sample = sample_of("linalg.svd", leaf(3, 2))
    assert verdict_on(sample, scaled([-1, 1, 1], [-1, 1])) == "listed"
    assert verdict_on(sample, scaled([1, 1, -1], [1, 1])) == "listed"
    assert verdict_on(sample, scaled([-1, 1, 1], [1, 1])) == "silent"
    assert verdict_on(sample, scaled([1, 1, 2], [1, 1])) == "silent"


def test_rounding_is_excused_within_its_bound_and_where_it_applies():
    by_product, direct = (
        sample_of("cdist", leaf(4, 3), leaf(5, 3) + 1, 2.0, mode)
        for mode in ("use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist")
    )
    assert verdict_on(by_product, gradient=lambda grad: grad * 1.00025) == "listed"
    assert verdict_on(by_product, gradient=lambda grad: grad * 1.001) == "silent"
    assert verdict_on(direct, gradient=lambda grad: grad * 1.00025) == "silent"
    assert verdict_on(by_product, lambda *args: torch.cdist(*args) * 1.00025) == "silent"


def test_half_precision_may_only_be_nearer_to_the_exact_answer():
    # PyTorch rounds two large products to bfloat16 before it subtracts them.
    first, second = torch.tensor([[256.0], [255.0]], dtype=torch.bfloat16)
    sample = sample_of("nn.functional.kl_div", first.log(), second, reduction="none")
    exact = sample.answer_in_float64()["result"]
    stray = portable.loads(sample.answer[1])["result"] - exact
    assert verdict_on(sample, lambda *args, **keywords: exact.bfloat16()) == "as exact"
    assert verdict_on(sample, lambda *args, **keywords: (exact - 2 * stray).bfloat16()) == "silent"
    assert verdict_on(sample, lambda *args, **keywords: exact.float()) == "silent"


def test_an_error_must_be_of_the_type_that_pytorch_raises():
    refused, answered = sample_of("sum", leaf(2), 3), sample_of("sum", leaf(2), 0)
    assert ops.judge(refused, ("error", "", ["IndexError", "Exception"]))[0] == "agrees"
    assert ops.judge(refused, ("error", "", ["RuntimeError", "Exception"]))[0] == "raises"
    assert ops.judge(refused, answered.answer)[0] == "accepts"
    assert ops.judge(answered, refused.answer)[0] == "raises"
    assert ops.faults_in(collections.Counter(agrees=10_000, raises=1)) == {"raises": 1}


def test_a_sparse_result_is_compared_by_its_layout_and_values():
    sample = sample_of("to_sparse", leaf(2, 2))
    assert verdict_on(sample) == "agrees"
    assert verdict_on(sample, lambda source: (source * 2).to_sparse()) == "silent"
    assert verdict_on(sample, lambda source: source * 1) == "silent"


def test_an_excuse_that_nothing_needed_is_named():
    entries = [info for info in ops.all_entries() if ops.label_of(info) in ("sort", "topk", "add")]
    assert ops.unused_excuses(entries, {"sort"}) == ["topk"]

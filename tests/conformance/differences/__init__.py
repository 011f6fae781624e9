"""The entries of `op_db` that may differ from PyTorch, each with what may differ and why."""

from .excuses import ExactGradients, Oracle, Rounding, Signs, TiedGradients, Ties

UNSTABLE = "Our sort is always stable; without `stable=True` PyTorch may order equal values otherwise."
FREE_SIGNS = (
    "The sign of each pair of singular vectors is free, and so is the basis of what they do not span."
)
ONE_ELEMENT = "Over a single element the input's gradient is exactly 0 here; PyTorch leaves rounding error."


def _by_a_product(first, second, p, mode):
    is_large = max(first.size(-2), second.size(-2)) > 25
    return p == 2 and (mode == "use_mm_for_euclid_dist" or (mode.endswith("if_necessary") and is_large))


def _written_through_a_view(base, source, size, stride, storage_offset=None):
    result = base.clone()
    result.as_strided(size, stride, storage_offset).copy_(source)
    return result


DIFFERENCES = {
    "sort": Ties(UNSTABLE, dim_position=1),
    "argsort": Ties(UNSTABLE, dim_position=1),
    "msort": TiedGradients(UNSTABLE),
    "topk": Ties("Of equal values we give the first; PyTorch's choice is unspecified.", dim_position=2),
    "kthvalue": Ties(
        "We give the index that a stable sort puts there; PyTorch's is unspecified.", dim_position=2
    ),
    "mode": Ties("We give the last index of the mode; PyTorch's choice is unspecified.", dim_position=1),
    "svd": Signs(FREE_SIGNS, right_is_transposed=False),
    "linalg.svd": Signs(FREE_SIGNS, right_is_transposed=True),
    "cdist": Rounding(
        "By a matrix product, the distance of near rows is a small difference of large float32 terms, "
        "here as in PyTorch, and the two round apart.",
        relative=3e-4,
        applies=_by_a_product,
    ),
    "logcumsumexp": Rounding(
        "The gradient exponentiates a difference of float32 values near 10,000, so each rounding moves it "
        "by up to 0.1 %. PyTorch scans in float64, which the GPU lacks.",
        relative=2e-3,
        applies=lambda source, dim: bool((source.abs() > 1000).any()),
    ),
    "native_layer_norm": ExactGradients(ONE_ELEMENT),
    "nn.functional.layer_norm": ExactGradients(ONE_ELEMENT),
    "nn.functional.ctc_loss": ExactGradients("PyTorch runs the recurrence in float32, and we in float64."),
    "as_strided_scatter": Oracle(
        "PyTorch's gradient for `input` fails its own gradcheck.", _written_through_a_view
    ),
}

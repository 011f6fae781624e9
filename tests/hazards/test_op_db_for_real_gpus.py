"""Part of `op_db` on the kernels for real GPUs, which a software adapter otherwise avoids."""

import pytest
from conformance import ops

# For each family: the samples to take of an entry, few where each compiles shaders of its own, and the entries.
FAMILIES = {
    "products": (6, "addmm bmm matmul mv einsum nn.functional.linear"),
    "convolutions": (
        1,
        "nn.functional.conv1d nn.functional.conv2d nn.functional.conv3d nn.functional.conv_transpose2d",
    ),
    "attention": (3, "nn.functional.scaled_dot_product_attention"),
    "reductions": (3, "sum prod amax argmin var logsumexp softmax log_softmax linalg.vector_norm"),
    "norms": (
        2,
        "nn.functional.batch_norm nn.functional.layer_norm nn.functional.group_norm nn.functional.rms_norm",
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_seeded_subset_agrees(family, hardware_tab):
    most, labels = FAMILIES[family]
    by_label = {ops.label_of(info): info for info in ops.all_entries()}
    totals = ops.report(hardware_tab, [by_label[label] for label in labels.split()], ["webgpu"], most)
    assert totals["agrees"] > 0 and set(totals) <= {"agrees", "listed"}
    runs = hardware_tab.javascript("return borch.variantRuns()")
    assert not [name for name, count in runs.items() if count and "barrier-free" in name]

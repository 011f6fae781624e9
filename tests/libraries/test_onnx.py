"""Hugging Face's models, exported in the real kernel, which fetches the exporter when it is first used."""

import pytest
import torch
from harness.exported import File, in_tab, on_desktop
from harness.tiny_models import MODELS

EXPORT = """
axes = dict.fromkeys(["input_ids", "attention_mask"], {0: "batch", 1: "length"})
exported(model, (), kwargs={"input_ids": ids, "attention_mask": mask}, dynamic_axes=axes, output_names=["logits"])
"""


@pytest.mark.parametrize("name", ["bert", "gpt2", pytest.param("llama", marks=pytest.mark.long)])
def test_a_tiny_model_runs_at_other_sizes(kernel, name):
    source = f"{MODELS}model = {name}().eval(); model.config.use_cache = False"
    file, model = File(in_tab(kernel, source, EXPORT)), on_desktop(source)["model"]
    for batch, length in ((1, 1), (3, 11)):
        mask = (torch.arange(length) <= torch.randint(length, (batch, 1))).long()
        file.check(
            lambda ids, mask: model(ids, attention_mask=mask).logits,
            torch.randint(3, 40, (batch, length)),
            mask,
        )

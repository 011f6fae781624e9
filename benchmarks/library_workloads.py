"""transformers and peft as a course uses them, on a model of SmolLM2-135M's shape with seeded weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from workloads import Workload

SHAPE = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}
NEW_TOKENS = 32


def _language_model(dtype: torch.dtype) -> Any:
    from transformers import LlamaConfig, LlamaForCausalLM

    return LlamaForCausalLM(LlamaConfig(**SHAPE)).to(dtype)


def lora_step(device: str, dtype: torch.dtype) -> Workload:
    """Rank 8 on the queries and the values, which is peft's default, with AdamW on 8 sequences of 128 tokens."""
    from peft import LoraConfig, get_peft_model

    model = get_peft_model(_language_model(dtype), LoraConfig(task_type="CAUSAL_LM")).to(device).train()
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=1e-3)

    def step(tokens: torch.Tensor) -> torch.Tensor:
        optimizer.zero_grad()
        loss = model(input_ids=tokens, attention_mask=torch.ones_like(tokens), labels=tokens).loss
        loss.backward()
        optimizer.step()
        return loss

    return Workload(step, (torch.randint(SHAPE["vocab_size"], (8, 128)).to(device),))


def generate_token(device: str, dtype: torch.dtype) -> Workload:
    """Greedy `generate` after a prompt of 32 tokens. Its result is the mean logit of the tokens that it chose."""
    model = _language_model(dtype).to(device).eval()

    def step(prompt: torch.Tensor) -> torch.Tensor:
        written = model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            min_new_tokens=NEW_TOKENS,
            max_new_tokens=NEW_TOKENS,
            pad_token_id=0,
            output_logits=True,
            return_dict_in_generate=True,
        )
        return torch.cat(written.logits).amax(-1).mean()

    return Workload(step, (torch.randint(SHAPE["vocab_size"], (1, 32)).to(device),), NEW_TOKENS)


WORKLOADS: dict[str, Callable[[str], Workload]] = {
    f"{workload.__name__}{suffix}": partial(workload, dtype=dtype)
    for workload in (lora_step, generate_token)
    for suffix, dtype in (("", torch.float32), ("_bf16", torch.bfloat16))
}

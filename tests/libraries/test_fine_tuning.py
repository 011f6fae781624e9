"""`Trainer`, accelerate and peft, against the same libraries on desktop PyTorch."""

import peft
import transformers
from harness import assert_same
from harness.tiny_models import MODELS

TRAINER = f"""{MODELS}
words = tokenizer()
texts = [" ".join(f"w{{n}}" for n in range(20 + row, 23 + row + row % 3)) for row in range(12)]
rows = [dict(words(text), label=row % 2) for row, text in enumerate(texts)]
def trainer_in(folder, **options):
    torch.manual_seed(0)
    arguments = transformers.TrainingArguments(
        folder, per_device_train_batch_size=2, gradient_accumulation_steps=2, num_train_epochs=2, learning_rate=0.01,
        adam_epsilon=1e-3, warmup_steps=1, weight_decay=0.1, logging_steps=1, **options
    )
    return transformers.Trainer(
        bert(), arguments, transformers.DataCollatorWithPadding(words), rows, rows[:5], words,
        compute_metrics=lambda found: {{"right": float((found.predictions.argmax(1) == found.label_ids).mean())}},
    )
def history(trainer):
    timed = ("runtime", "per_second")
    return [{{key: value for key, value in row.items() if not key.endswith(timed)}} for row in trainer.state.log_history]
"""
LORA = f"""{MODELS}
import peft
model = peft.get_peft_model(llama(), peft.LoraConfig(r=2, target_modules="all-linear", lora_dropout=0.1))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
losses = []
for _ in range(2):
    optimizer.zero_grad()
    losses.append(model(ids, labels=ids).loss)
    losses[-1].backward()
    optimizer.step()
model.eval()
"""


def test_trainer_evaluates_saves_and_resumes(agree):
    logs, whole, resumed, *_ = agree(f"""{TRAINER}
options = dict(eval_strategy="epoch", save_steps=4)
first, second = trainer_in("first", **options), trainer_in("second", **options)
first.train()
second.train(resume_from_checkpoint="first/checkpoint-4")
(
    history(first), first.model.state_dict(), second.model.state_dict(),
    first.predict(rows).predictions, sorted(files_in("first/checkpoint-4")),
)""")
    assert sum("eval_right" in row for row in logs) == 2
    assert_same(resumed, whole)


def test_trainer_checkpoints_gradients_and_keeps_the_best_model(agree):
    agree(f"""{TRAINER}
trainer = trainer_in(
    "best", gradient_checkpointing=True, eval_strategy="epoch", save_strategy="epoch", load_best_model_at_end=True,
    save_total_limit=1,
)
trainer.train()
history(trainer), trainer.state.best_model_checkpoint, trainer.model.state_dict()""")


def test_trainer_shows_its_progress_in_the_notebook(kernel):
    kernel.shown.clear()
    kernel.run(f"{TRAINER}\ntrainer_in('shown', max_steps=2, disable_tqdm=False).train().global_step")
    last = [
        bundle["data"]["text/html"] for _, bundle in kernel.shown if "text/html" in bundle.get("data", {})
    ]
    assert any("<progress value='2' max='2'" in page and "Training Loss" in page for page in last)


def test_a_loop_under_an_accelerator(agree):
    agree(f"""{MODELS}
import accelerate
accelerator, model = accelerate.Accelerator(gradient_accumulation_steps=2), gpt2()
loader = torch.utils.data.DataLoader(torch.randint(3, 40, (8, 6)), 2, shuffle=True)
model, optimizer, loader = accelerator.prepare(model, torch.optim.SGD(model.parameters(), 0.1), loader)
for batch in loader:
    with accelerator.accumulate(model):
        accelerator.backward(model(batch, labels=batch).loss)
        optimizer.step()
        optimizer.zero_grad()
accelerator.save_state("state"), accelerator.load_state("state")
str(accelerator.device), accelerator.gather_for_metrics(batch), model.state_dict()""")


def test_lora_trains_only_its_adapter_and_merges_it(agree, backend):
    _, adapted, plain, merged, *_ = agree(
        f"""{LORA}
adapted, adapter = model(ids).logits.detach(), peft.get_peft_model_state_dict(model)
with model.disable_adapter():
    plain = model(ids).logits
counts, merged = model.get_nb_trainable_parameters(), model.merge_and_unload()
losses, adapted, plain, merged(ids).logits, adapter, counts, merged.state_dict()""",
        backend,
    )
    assert_same(merged, adapted)
    assert not plain.allclose(adapted, atol=0.01)


def test_an_adapter_saved_here_loads_here_and_on_the_desktop(kernel, tmp_path):
    files, ids, logits, reloaded = kernel.run(f"""{LORA}
logits = model(ids).logits.detach()
model.save_pretrained("adapter")
model.unload().save_pretrained("base")
again = peft.PeftModel.from_pretrained(transformers.AutoModelForCausalLM.from_pretrained("base"), "adapter")
{{folder: files_in(folder) for folder in ("base", "adapter")}}, ids, logits, again(ids).logits""")
    for folder, contents in files.items():
        (tmp_path / folder).mkdir()
        for name, content in contents.items():
            (tmp_path / folder / name).write_bytes(content)
    base = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "base")
    assert_same(reloaded, logits)
    assert_same(logits, peft.PeftModel.from_pretrained(base, tmp_path / "adapter")(ids).logits)

"""What students are likely to answer, and what each exercise's check must say to it."""

from typing import NamedTuple

SOLVED = "✓ Solved."


class Answer(NamedTuple):
    """The whole cell, or with `old` the text that replaces it in the solution. `undo` mends what it spoils."""

    text: str
    verdict: str
    old: str = ""
    undo: str = ""


def edits(old, *pairs):
    return [Answer(text, verdict, old) for text, verdict in pairs]


def cells(*pairs):
    return edits("", *pairs)


HIDDEN_LAYER = "nn.Sequential(nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))"
CLEARING = "optimizer.zero_grad()  # gradients add up unless they are cleared\n    loss.backward()\n    optimizer.step()"
SQUEEZED = "((model(x).squeeze(1).sigmoid() - is_zero) ** 2).mean()"

# By lesson, for each exercise: what its starting code is told, and other answers.
ANSWERS = {
    "01-quick-start": [
        (
            "A tensor of booleans",
            cells(
                ("mistakes = examples[guesses == answers]", "the ones that it gets right"),
                ("mistakes = guesses != answers", "should be pictures"),
                ("mistakes = examples[(guesses != answers).nonzero()]", "should be pictures"),
                ("mistakes = [e for e, g, a in zip(examples, guesses, answers) if g != a]", "should be pictures"),
                ("mistakes = examples[:0]", "A tensor of booleans"),
                ("del mistakes", "`mistakes` is not defined"),
                ("mistakes = examples[(guesses != answers).nonzero()[:, 0]]", SOLVED),
            )
            + [
                Answer("kept, guesses = guesses, answers; mistakes = examples[guesses != answers]", "out of date", undo="guesses = kept"),
                Answer("kept, w = guesses, guesses != answers; mistakes, guesses = examples[w], guesses[w]", SOLVED, undo="guesses = kept"),
            ],
        )
    ],
    "02-tensors": [
        (
            "keepdim=True",
            cells(
                ("centred = pixels.mean(dim=(1, 2), keepdim=True) - pixels", "sign is wrong"),
                ("centred = pixels - pixels.mean()", "one mean of its own"),
                ("centred = pixels - pixels.mean(dim=0)", "one mean of its own"),
                ("centred = pixels - pixels.mean(dim=2, keepdim=True)", "one mean of its own"),
                ("centred = (pixels - pixels.mean(dim=(1, 2), keepdim=True)).flip(2)", "one mean of its own"),
                ("centred = pixels.mean(dim=(1, 2))", "the shape of `pixels`"),
                ("centred = digits - digits.float().mean(dim=(1, 2), keepdim=True)", "not from `digits`"),
                ("centred = None", "keepdim=True"),
                ("centred = torch.stack([image - image.mean() for image in pixels])", SOLVED),
            )
            + [Answer("centred = pixels; centred -= pixels.mean(dim=(1, 2), keepdim=True)", "changed in place", undo="pixels = digits.float() / 255")],
        )
    ],
    "03-autograd": [
        (
            "requires_grad=True",
            edits(
                "slope = x.grad",
                ("slope = x * x.sin()", "the function's value"),
                ("(x * x.sin()).backward(); slope = x.grad", "Gradients add up"),
                ("slope = x.grad_fn", "requires_grad=True"),
                ("slope = xs.grad", "requires_grad=True"),
                ("slope = x.grad.item()", SOLVED),
            )
            + [Answer("3.0", "another slope", old="2.0"), Answer("x.sin()", "another slope", old="(x * x.sin())")],
        )
    ],
    "04-training-loop": [
        (
            "nn.Sequential chains",
            edits(
                HIDDEN_LAYER,
                (HIDDEN_LAYER.replace("128", "4"), "Widen the hidden one"),
                (HIDDEN_LAYER.replace(" nn.ReLU(),", ""), "Put nn.ReLU() between"),
                ("nn.Sequential(nn.ReLU(), nn.Linear(784, 16), nn.Dropout(), nn.Linear(16, 10))", "Put nn.ReLU() between"),
                ("nn.Sequential(nn.Linear(784, 10), nn.ReLU())", "no hidden layer"),
                (HIDDEN_LAYER[:-1] + ", nn.Softmax(dim=1))", "raw scores"),
                (HIDDEN_LAYER.replace("10)", "12)"), "10 scores, one for each"),
                (HIDDEN_LAYER.replace("128", "64"), SOLVED),
            )
            + cells(
                (f"model = {HIDDEN_LAYER}", "Train it with fit(model)"),
                (f"model = {HIDDEN_LAYER.replace('784, 128', '784, 64')}", "must fit the one before"),
                (f"model = {HIDDEN_LAYER}; STEPS = 30; fit(model); STEPS = 400", "more STEPS"),
            ),
        )
    ],
    "05-find-the-bug": [
        (
            "What is in .grad",
            edits(
                CLEARING,
                ("loss.backward(); optimizer.zero_grad(); optimizer.step()", "The order matters"),
                ("optimizer.param_groups[0]['lr'] = 0.01; loss.backward(); optimizer.step()", "What is in .grad"),
                ("optimizer.zero_grad; loss.backward(); optimizer.step()", "What is in .grad"),
                ("optimizer.zero_grad(); (-loss).backward(); optimizer.step()", "no longer learns"),
                ("loss.backward(); optimizer.step(); model.zero_grad()", SOLVED),
            ),
        ),
        (
            "What does cross_entropy expect",
            edits(
                "F.cross_entropy(model(x), y)",
                ("F.cross_entropy(model(x).sigmoid(), y)", "What does cross_entropy expect"),
                ("F.cross_entropy(model(x).softmax(dim=0), y)", "What does cross_entropy expect"),
                ("F.nll_loss(model(x).softmax(dim=1), y)", "What does cross_entropy expect"),
                ("F.nll_loss(model(x).log_softmax(dim=1), y)", SOLVED),
            ),
        ),
        (
            "show(*shuffled())",
            edits(
                "x[order], y[order]",
                ("x[order], y", "show(*shuffled())"),
                ("x, y[order]", "show(*shuffled())"),
                ("x[:10], y[:10]", "all the pictures"),
                ("x, y", SOLVED),
            ),
        ),
        (
            "Print the shape",
            edits(
                SQUEEZED,
                ("((model(x).sigmoid() - (y != 0).float()) ** 2).mean()", "Print the shape"),
                ("((model(x).sigmoid() - is_zero[None]) ** 2).mean()", "Print the shape"),
                (SQUEEZED.replace("is_zero", "(y != 0).float()"), "the opposite question"),
                (SQUEEZED.replace("is_zero", "(y <= 1).float()"), "yes to the zeros"),
                ("((model(x).sigmoid() - is_zero[:, None]) ** 2).mean()", SOLVED),
                ("F.binary_cross_entropy_with_logits(model(x)[:, 0], is_zero)", SOLVED),
            ),
        ),
        (
            "Which layer is random",
            edits(
                "model.eval()",
                ("torch.manual_seed(0)", "not those of the whole model"),
                ("model.requires_grad_(False)", "Which layer is random"),
                ("model[2].p = 0", "Do not change the layer"),
                ("return y", "not those of the whole model"),
                ("model.train(False)", SOLVED),
            )
            + [Answer("model.eval(); loss =", "Keep dropout on", old="loss =")],
        ),
    ],
    "06-memory": [
        (
            "without its history",
            edits(
                "total + weight.exp().mean().item()",
                ("weight.exp().mean().item()", "the sum of every step"),
                ("total + 3", "the sum of every step"),
                ("torch.as_tensor(total).detach() + weight.exp().mean()", "without its history"),
                ("total + weight.exp().mean().detach()", SOLVED),
            )
            + [
                Answer("\n    in_use.append(megabytes())\ntotal = total.item()", "while the loop runs", old=".item()\n    in_use.append(megabytes())"),
                Answer("weight.requires_grad_(False).exp()", "needing its gradient", old="weight.exp()", undo="weight.requires_grad_();"),
            ],
        )
    ],
    "07-two-surfaces": [
        (
            "The slope at 2 should be 12, but is 2.",
            edits(
                "grad * 3 * input * input",
                ("grad * 6 * input", "The slope at -1.5 should be 6.75, but is -9."),
                ("grad * 12", "The slope at -1.5"),
                ("3 * input * input", "chain rule"),
                ("input * input * grad * 3", SOLVED),
            )
            + [Answer('"input * input"', "The formula was right", old='"input * input * input"')],
        )
    ],
    "08-mnist-cnn": [
        (
            "numel()",
            cells(
                ("size = len(list(model.parameters()))", "counts the tensors"),
                ("size = sum(t.numel() for t in model.state_dict().values())", "running statistics"),
                ("size = sum(m.weight.numel() for m in model.modules() if hasattr(m, 'weight'))", "Biases"),
                ("size = [p.numel() for p in model.parameters()]", "numel()"),
                ("size = 61_834", SOLVED),
            )
            + [Answer("kept, model, size = model, nn.Linear(3, 2), 8", SOLVED, undo="model = kept")],
        )
    ],
    "09-resnet": [
        (
            "The last BatchNorm2d",
            cells(
                ("block = nn.Identity()", "Keep the block's layers"),
                ("block = Block(4)\nfor p in block.parameters(): nn.init.zeros_(p)", "One parameter is enough"),
                ("block = Block(4); nn.init.zeros_(block.correction[-1].bias)", "The last BatchNorm2d"),
                ("block = Block(8); block.correction[3].weight.data.zero_()", SOLVED),
            ),
        )
    ],
    "10-vae": [
        (
            "Go from means[0] to means[1]",
            edits(
                "torch.linspace(0, 1, 10)",
                ("torch.linspace(1, 0, 10)", "backwards"),
                ("(torch.arange(10) / 10)", "Go from means[0] to means[1]"),
                ("(torch.linspace(0, 1, 10) ** 2)", "steps between them equal"),
                ("(torch.arange(10) / 9)", SOLVED),
            )
            + cells(
                ("path = means[:2]", "shape (10, 2)"),
                ("path = [means[0].lerp(means[1], i / 9) for i in range(10)]", "should be a tensor"),
            ),
        )
    ],
    "11-diffusion": [
        (
            "needs five",
            cells(
                ("labels = torch.tensor([1, 4, 1, 5, 9])", "Begin with the 3"),
                ("labels = torch.tensor([3, 1, 4, 1, 6])", "do not round"),
                ("labels = torch.tensor([31415])", "needs five"),
                ("labels = [3, 1, 4, 1, 5]", "a tensor of integers"),
                ("labels = torch.Tensor([3, 1, 4, 1, 5])", "a tensor of integers"),
            ),
        )
    ],
    "12-char-lstm": [
        (
            "from the argument `loss`",
            edits(
                "math.exp(loss)",
                ("2**loss", "natural logarithm"),
                ("math.exp(-loss)", "Turn it over"),
                ("math.exp(test_loss)", "from the argument `loss`"),
                ("math.log(loss)", "The loss is its logarithm"),
                ("torch.tensor(loss).exp()", SOLVED),
            ),
        )
    ],
    "13-char-gpt": [
        (
            "too far back",
            edits("-3", ("-2", "hides too much"), ("-4", "too far back"))
            + edits(".bool()", ("", "booleans"), (" == 0", "inside out"), (".bool().T", "looks forwards"), (" > 0", SOLVED))
            + cells(
                ("mask = torch.ones(6, 6).tril(-3).bool()", "future must stay hidden"),
                ("i = torch.arange(8); mask = (i[:, None] < i) | (i[:, None] > i + 2)", "shape (6, 6)"),
            ),
        )
    ],
    "14-adversarial": [
        (
            "negative epsilon",
            edits(
                "attack(plain, pictures, threes, -EPSILON)",
                ("attack(plain, pictures, threes)", "negative epsilon"),
                ("attack(plain, pictures, answers)", "negative epsilon"),
                ("(pictures + EPSILON * torch.randn_like(pictures).sign()).clamp(0, 1)", "negative epsilon"),
                ("pictures * (1 - EPSILON)", "negative epsilon"),
                ("attack(plain, pictures, threes, -1)", "more than EPSILON"),
                ("attack(plain, pictures, threes, -EPSILON / 10)", "Use all of EPSILON"),
                ("pictures - EPSILON", "between 0 and 1"),
                ("attack(plain, pictures[:10], threes[:10], -EPSILON)", "the shape of `pictures`"),
                ("attack(plain, attack(plain, pictures, threes, -EPSILON / 2), threes, -EPSILON / 2)", SOLVED),
            ),
        )
    ],
    "15-save-and-resume": [
        (
            "still changes with the model",
            edits(
                "{name: tensor.clone() for name, tensor in model.state_dict().items()}",
                ("model.state_dict().copy()", "still changes with the model"),
                ("{name: tensor.detach() for name, tensor in model.state_dict().items()}", "still changes with the model"),
                ("{'1.weight': model[1].weight.clone()}", "all of state_dict()'s keys"),
                ("build()[0].state_dict()", "the weights of the `model`"),
                ("model.state_dict().clone()", "a dict of tensors"),
                ("__import__('copy').deepcopy(model.state_dict())", SOLVED),
            ),
        )
    ],
    "16-transfer-learning": [
        (
            "Nothing is frozen",
            edits(
                "backbone.requires_grad_(False)",
                ("pass", "Nothing is frozen"),
                ("backbone.requires_grad = False", "Nothing is frozen"),
                ("backbone.layer1.requires_grad_(False)", "`conv1.weight` is not frozen"),
                ("backbone.freeze()", "Call the method"),
                ("for p in backbone.parameters(): p.requires_grad = False", SOLVED),
            )
            + [Answer("backbone.layer4.requires_grad = True", "should go on learning", old="backbone.layer4.requires_grad_(True)")],
        )
    ],
    "18-fine-tune-distilbert": [
        (
            "takes `padding`",
            edits(
                'padding=True, return_tensors="pt"',
                ("padding=True", "takes `return_tensors`"),
                ("truncation=True, max_length=2, return_tensors='pt'", "both sentences whole"),
                ("padding='max_length', max_length=30, return_tensors='pt'", SOLVED),
            )
            + [Answer('"pt")["input_ids"]', "all that the tokenizer returns", old='"pt")')],
        )
    ],
    "19-lora": [
        (
            "Add the matrix product",
            edits(
                "W + 2 * B @ A",
                ("W + B @ A", "lora_alpha / r"),
                ("2 * B @ A", "only the change"),
                ("2 * (W + B @ A)", "Add the matrix product"),
                ("torch.addmm(W, B, A, alpha=2)", SOLVED),
            )
            + cells(("def merge(W, A, B): return W.add_(2 * B @ A)", "leave W as it is")),
        )
    ],
    "20-cartpole": [
        (
            "Where the pole is going",
            edits(
                "int(angle + spin > 0)",
                ("int(angle + spin < 0)", "Push towards the side"),
                ("1", "Push towards the side"),
                ("1 if angle + spin > 0 else -1", "return 0 or 1, and not -1"),
                ("policy(torch.tensor([position, speed, angle, spin])).argmax().item()", "without the network"),
                ("angle + 0.5 * spin > 0", SOLVED),
            ),
        )
    ],
}  # fmt: skip

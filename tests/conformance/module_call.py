"""Source that both sides run, after `op_call.py`: builds one module and calls it on one sample."""

import torch


def build(name, args, keywords, training):
    """The seed gives both sides one state. Weights are then moved off 0 and 1, which would hide mistakes."""
    module = getattr(torch.nn, name)(*args, **keywords).float().train(training)
    with torch.no_grad():
        for weight in module.parameters():
            if not isinstance(weight, torch.nn.parameter.UninitializedParameter):
                weight += torch.tensor([(i * 5 % 7 - 3) / 32 for i in range(weight.numel())]).view(
                    weight.shape
                )
    return module


def run_module(name, sample, gradients, dumps):
    constructor, (args, keywords), training = sample
    try:
        torch.manual_seed(42)
        module = build(name, *constructor, training)
        result = module(*args, **keywords)
        found = gradients(result, (args, keywords, list(module.parameters())))
        return "value", dumps(
            {"result": result, "gradients": found, "state": dict(module.state_dict()), "repr": repr(module)}
        )
    except Exception as error:
        return "error", f"{type(error).__name__}: {str(error)[:300]}"

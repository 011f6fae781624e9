"""Every architecture that transformers' `Auto` classes know, with inputs for it."""

import contextlib

import torch
import transformers
from transformers.models.auto import modeling_auto

from . import Trial
from .transformers_inputs import calls_of
from .transformers_sizes import tiny_models

transformers.logging.set_verbosity(transformers.logging.CRITICAL)

SOURCE = """
import pickle, transformers
transformers.logging.set_verbosity_error()
model = getattr(transformers, class_name)(pickle.loads(config))
"""


def _classes():
    """An architecture's bare model, or if it has none, its first with a head."""
    tables = [
        table
        for name, table in vars(modeling_auto).items()
        if name.endswith("_MAPPING_NAMES") and "MODEL" in name
    ]
    found = {}
    for table in (modeling_auto.MODEL_MAPPING_NAMES, *tables):
        for name, classes in table.items():
            found.setdefault(name, classes if isinstance(classes, str) else classes[0])
    return found


def names():
    return sorted(_classes())


def _runs(model, inputs):
    with contextlib.suppress(Exception), torch.no_grad():
        return model(**inputs) is not None


def trials(name):
    """Most guesses fail, which the model at hand shows quickest. The first of those comes last, to say why."""
    class_name, failed = _classes()[name], []
    if not hasattr(transformers, class_name):
        return
    for config, model in tiny_models(name, getattr(transformers, class_name)):
        for inputs in calls_of(name, model):
            variables = {"class_name": class_name, "config": config, "inputs": inputs}
            trial = Trial(SOURCE, variables, f"given {', '.join(inputs)}")
            if _runs(model, inputs):
                yield trial
            elif not failed:
                failed.append(trial)
    yield from failed

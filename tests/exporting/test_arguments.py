"""The arguments of `torch.onnx.export`, and what it leaves behind."""

import warnings

import pytest
import torch
from harness import RemoteError
from harness.exported import File, in_tab, on_desktop

PAIR = """
    class Pair(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(3, 2)
        def forward(self, x, shift=None, scale=None, **flags):
            y = self.linear(x) if shift is None else self.linear(x + shift)
            return {"y": y * (1 + flags.get("twice", 0)), "total": (y if scale is None else y * scale).sum(1)}
    model, x, Dim = Pair(), torch.ones(4, 3), torch.export.Dim
"""
BATCH = {"y": ["n", 2], "total": ["n"]}


@pytest.mark.parametrize(
    ("arguments", "inputs", "outputs"),
    [
        ("x", {"x": [4, 3]}, {"output": [4, 2], "output_1": [4]}),
        (
            "(x,), input_names=['a'], output_names=['y', 'total'], dynamic_axes={'a': {0: 'n'}}",
            {"a": ["n", 3]},
            BATCH,
        ),
        (
            "x, output_names=['y'], dynamic_axes={'x': [-2], 'y': {0: 'rows'}}, do_constant_folding=False",
            {"x": ["x_dynamic_axes_1", 3]},
            {"y": ["rows", 2], "output_1": ["x_dynamic_axes_1"]},
        ),
        (
            "(x, x), output_names=['y', 'total'], dynamic_shapes={'x': {0: (n := Dim('n', max=64))}, 'shift': [n, Dim.STATIC]}",
            {"x": ["n", 3], "shift": ["n", 3]},
            BATCH,
        ),
        (
            "x, dynamic_shapes=({0: Dim.AUTO, 1: Dim.AUTO},)",
            {"x": ["x_0", 3]},
            {"output": ["x_0", 2], "output_1": ["x_0"]},
        ),
        (
            "x, kwargs={'scale': x[0, :2], 'twice': True, 'shift': x}",
            {"x": [4, 3], "scale": [2], "shift": [4, 3]},
            None,
        ),
        (
            "(x, {'scale': x[0, :2], 'shift': x}), dynamo=False",
            {"x": [4, 3], "shift": [4, 3], "scale": [2]},
            None,
        ),
        ("x, export_params=False", {"x": [4, 3], "linear.weight": [2, 3], "linear.bias": [2]}, None),
    ],
)
def test_inputs_and_outputs(tab, arguments, inputs, outputs):
    file = File(in_tab(tab, PAIR, f"exported(model, {arguments})"))
    assert list(file.inputs.items()) == list(inputs.items())
    assert outputs in (None, file.outputs)


def test_a_call_means_what_it_does_to_pytorchs_exporter(tab):
    call = """
    exported(model, (x, {"scale": x[0, :2], "shift": x}), input_names=["a", "b", "c"], output_names=["y", "total"], dynamo=False,
        dynamic_axes={"a": {0: "n"}, "b": {0: "n"}, "y": {0: "n"}, "total": {0: "n"}}, opset_version=12, keep_initializers_as_inputs=True)
    """
    with warnings.catch_warnings(action="ignore"):
        theirs = File(on_desktop(f"{PAIR}    content = {call.strip()}")["content"])
    ours = File(in_tab(tab, PAIR, call))
    assert (ours.inputs, ours.outputs) == (theirs.inputs, theirs.outputs)
    assert [port.name for port in ours.proto.graph.input] == [port.name for port in theirs.proto.graph.input]
    assert ours.proto.ir_version == theirs.proto.ir_version
    ours.check(theirs, torch.randn(5, 3), torch.randn(5, 3), torch.randn(2))


def test_a_program_saves_to_a_path_with_its_metadata(tab, capsys):
    content, returned = in_tab(
        tab,
        PAIR,
        """
        import pathlib, tempfile
        path = pathlib.Path(tempfile.mkdtemp(), "pair.onnx")
        returned = torch.onnx.export(model, x, str(path), dynamo=False, verbose=True)
        program = torch.onnx.export(model, (x,))
        program.model.metadata_props["classes"] = "고양이"
        program.save(path)
        path.read_bytes(), returned
        """,
    )
    assert returned is None
    assert "output = Mul(" in capsys.readouterr().out
    assert {entry.key: entry.value for entry in File(content).proto.metadata_props} == {"classes": "고양이"}


def test_an_older_opset_is_written_as_the_oldest_that_is_offered_with_a_warning(tab):
    source = """
        import warnings
        with warnings.catch_warnings(record=True, action="always") as heard:
            content = exported(model, x, opset_version=10)
        content, str(heard[0].message)
    """
    content, warning = in_tab(tab, PAIR, source)
    assert File(content).proto.opset_import[0].version == 11
    assert "has opset 11" in warning


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        ("model, x, opset_version=99", "ValueError", "from 11 to 23"),
        ("model, x.numpy()", "TypeError", "ndarray"),
        ("model.forward, x", "TypeError", "nn.Module"),
        ("model, x[:, :2]", "RuntimeError", "cannot be multiplied"),
        ("model, x, input_names='a'", "TypeError", "list of names"),
        ("model, x, input_names=list('abcd')", "RuntimeError", "exceeded number of inputs"),
        ("model, x, input_names=['a'], output_names=['a']", "ValueError", "'a' is given to 2"),
        ("model, x, dynamic_axes={'input': [0]}", "ValueError", "inputs are ['x']"),
        ("model, x, dynamic_axes={'x': [2]}", "ValueError", "has 2 dimensions"),
        ("model, x, dynamic_shapes={'input': {0: 'n'}}", "ValueError", "arguments are ['x']"),
        ("model, x, dynamic_shapes=({0: Dim('n', max=3)},)", "ValueError", "outside the range"),
        ("model, x, dynamic_shapes=({0: 'n'},), dynamo=False", "ValueError", "dynamic_axes"),
        ("model, x, dynamic_shapes=({0: 'n', 1: 'n'},)", "ValueError", "Two dynamic axes"),
        ("model, x, training=False", "TypeError", "TrainingMode"),
        ("model, x, verify=True", "NotImplementedError", "`verify`"),
        ("model, x, example_outputs=x", "TypeError", "example_outputs"),
        ("nn.LazyLinear(2), x", "ValueError", "Call it once"),
        (
            "Of(lambda own, x: x * own.linear.weight.mT.matmul(own.linear.weight).det(), model), x, export_params=False",
            "OnnxExporterError",
            "values of a weight",
        ),
    ],
)
def test_bad_arguments_say_what_is_wrong(tab, call, kind, words):
    with pytest.raises(RemoteError) as caught:
        in_tab(tab, PAIR, f"exported({call})")
    assert caught.value.kinds[0] == kind and words in caught.value.message, caught.value


def test_a_model_past_the_limit_is_refused_and_the_old_file_stays(tab):
    source = """
        import os, tempfile
        model = nn.Embedding(1, 1)
        model.weight = nn.Parameter(torch.zeros(1, 1).expand(2**20, 2**9))
        path = os.path.join(folder := tempfile.mkdtemp(), "model.onnx")
        with open(path, "w") as file:
            file.write("older")
        try:
            torch.onnx.export(model, torch.zeros(1).long(), path)
        except RuntimeError as error:
            message = str(error)
        message, open(path).read(), os.listdir(folder)
    """
    message, *left = in_tab(tab, source)
    assert "a model of 2.00 GiB" in message
    assert left == ["older", ["model.onnx"]]


TRAINING = """
    import random
    class Counting(nn.Sequential):
        def forward(self, x):
            self.calls += 1
            self.history.append(x)
            random.random(), np.random.rand()
            return finish(super().forward(x))
    model = unsettled(Counting(nn.Linear(3, 64), nn.BatchNorm1d(64), nn.ReLU(True), nn.Dropout(0.25)))
    model.calls, model.history, model[2].training = 0, [], False
    finish = lambda y: y
"""


@pytest.mark.parametrize("mode", ["EVAL", "PRESERVE", "TRAINING"])
@pytest.mark.parametrize("fails", [False, True])
def test_the_model_and_the_session_are_as_they_were(tab, mode, fails):
    source = """
        import builtins
        def state():
            tensors = [one.tolist() for one in (*model.state_dict().values(), torch.get_rng_state())]
            modes = [one.training for one in model.modules()], torch.is_grad_enabled(), torch.jit.is_tracing(), torch.onnx.is_in_onnx_export()
            return tensors, modes, model.calls, len(model.history), random.getstate(), np.random.get_state()[2], id(builtins.len)
        if fails:
            finish = torch.nonzero
        before, failed = state(), False
        try:
            exported(model, torch.ones(4, 3), dynamic_axes={"x": [0]}, training=torch.onnx.TrainingMode[mode])
        except torch.onnx.OnnxExporterError:
            failed = True
        failed, state() == before
    """
    assert in_tab(tab, TRAINING, source, mode=mode, fails=fails) == (fails, True)


def test_training_mode_measures_the_batch_and_drops_out(tab):
    file = File(
        in_tab(tab, TRAINING, "exported(model, torch.ones(99, 3), training=torch.onnx.TrainingMode.TRAINING)")
    )
    model, x = on_desktop(TRAINING)["model"], torch.randn(99, 3)
    [first], [second], whole = file(x), file(x), model[2](model[1](model[0](x))).detach()
    torch.testing.assert_close(first, whole * (first != 0) / 0.75, rtol=1e-4, atol=1e-5)
    assert 0.7 < (first != 0).sum() / (whole != 0).sum() < 0.8
    assert not first.equal(second)


def test_a_tensor_that_a_hook_kept_says_where_it_is_from(tab):
    source = "kept = []; model.linear.register_forward_hook(lambda *call: kept.append(call[2])); exported(model, x); kept[0] + 1"
    with pytest.raises(RemoteError, match="made while torch.onnx.export traced"):
        in_tab(tab, PAIR, source)


@pytest.mark.parametrize(
    "wrapped",
    [
        "torch.compile(model)",
        "torch.jit.script(model)",
        "torch.jit.trace(model, x)",
        "nn.DataParallel(model)",
    ],
)
def test_wrapped_models(tab, wrapped):
    source = "model, x = nn.Sequential(nn.utils.parametrizations.weight_norm(nn.Linear(3, 2)), nn.ReLU(True)), torch.ones(4, 3)"
    export = f"wrapped = {wrapped}\nwith torch.inference_mode(): content = exported(wrapped, x, input_names=['x'], dynamic_axes={{'x': [0]}})\ncontent"
    File(in_tab(tab, source, export)).check(on_desktop(source)["model"], torch.randn(7, 3))


def test_names_for_the_weights_are_passed_over_with_a_warning(tab):
    source = """
        import warnings
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always")
            content = exported(model, x, input_names=["actual", "learned_0", "learned_1"])
        content, [str(one.message) for one in heard]
    """
    content, [message] = in_tab(tab, PAIR, source)
    assert File(content).inputs == {"actual": [4, 3]} and "['learned_0', 'learned_1']" in message

"""Event files, held to the desktop's SummaryWriter and read by TensorBoard's own reader."""

import base64
import html
import io
import re

import numpy as np
import pytest
from google.protobuf import json_format, text_format
from harness import assert_same, reference
from harness.folders import fetch, send
from PIL import Image, ImageSequence
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.plugins.projector.projector_config_pb2 import ProjectorConfig
from torch.utils.tensorboard import SummaryWriter

PRELUDE = "from pathlib import Path; from torch.utils.tensorboard import SummaryWriter\n"
LOGGED = {
    "scalars": """
for step, value in enumerate([1, 0.5, torch.tensor([[2.5]]), np.float32(3), True, -math.inf, 1e300, torch.ones(()).bfloat16()]):
    writer.add_scalar("loss/훈련", value, step)
writer.add_scalar("no step", torch.ones(1, requires_grad=True) * 2)
writer.add_scalar("far", 1, 2**40); writer.add_scalar("back", 1, -3); writer.add_scalar("tensor step", 1, torch.tensor(7))
writer.add_scalar("new", 0.1, 1, new_style=True); writer.add_scalar("double", 0.1, 1, new_style=True, double_precision=True)
for step in range(2): writer.add_scalars("both/loss", {"train": step, "test": step / 4}, step)
writer.add_custom_scalars({"a": {"lines": ["Multiline", ["x", "y"]], "band": ["Margin", ["x", "y", "z"]]}})
""",
    "text and hparams": """
writer.add_text("note", "**두** lines\\n🙂", 3)
writer.add_hparams({"lr": 0.1, "opt": "sgd", "bn": True, "none": None, "n": 3}, {"hparam/accuracy": 0.9}, {"opt": ["sgd", "adam"]}, "one", 2)
""",
    "histograms": """
values = torch.linspace(-2, 3, 500) ** 3
writer.add_histogram("default", values, 1); writer.add_histogram("zeros", torch.zeros(4), 1)
writer.add_histogram("auto", values.numpy(), 1, bins="auto"); writer.add_histogram("few", values, 1, bins=23, max_bins=5)
writer.add_histogram("integers", torch.arange(5), 1, bins=[0, 1, 2, 9])
writer.add_histogram_raw("raw", 0, 2, 3, 3, 5, [1, 2], [1, 2], 4)
""",
    "images and sound": """
pixels = torch.rand(10, 3, 4, 5) * 1.2 - 0.1
writer.add_image("chw", pixels[0], 1); writer.add_image("hw", pixels[0, 0], 1, dataformats="HW")
writer.add_image("bytes", (pixels[0].clamp(0, 1) * 255).byte().permute(1, 2, 0).numpy(), dataformats="HWC")
writer.add_image("alpha", torch.rand(4, 2, 2)); writer.add_images("batch", pixels, 2); writer.add_images("grey", pixels[:3, :1])
writer.add_audio("tone", torch.linspace(-1, 1, 9)[None], 1, 8000)
""",
    "pr curves": """
labels, scores = torch.rand(200) > 0.5, torch.rand(200)
writer.add_pr_curve("plain", labels, scores, 1); writer.add_pr_curve("weighted", labels.numpy(), scores.numpy(), 1, 11, np.arange(200.0))
writer.add_pr_curve_raw("raw", [2, 1], [2, 0], [0, 2], [0, 1], [0.5, 1], [1, 0.5], 1, 2)
""",
    "embeddings": """
writer.add_embedding(torch.rand(5, 3), list("abc한e"), torch.rand(5, 1, 4, 4), 7, 'a/"말"')
writer.add_embedding(np.eye(2), [["x", 1], ["y", 2]], metadata_header=["name", "n"])
""",
}


def pixels_of(content):
    return np.array(Image.open(io.BytesIO(content)))


def described(event):
    """With what is encoded twice decoded, since one picture or message has many encodings."""
    fields = json_format.MessageToDict(event)
    for value, shown in zip(event.summary.value, fields["summary"]["value"], strict=True):
        if value.HasField("image"):
            shown["image"]["encodedImageString"] = pixels_of(value.image.encoded_image_string)
        if value.metadata.plugin_data.plugin_name == "hparams":
            content = json_format.MessageToDict(
                HParamsPluginData.FromString(value.metadata.plugin_data.content)
            )
            settings = content.get("sessionStartInfo", {})
            settings["hparams"] = sorted(settings.get("hparams", {}).items())
            shown["metadata"]["pluginData"]["content"] = content
    return event.step, fields["summary"]


def contents(folder):
    found = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        name = str(path.relative_to(folder))
        if "tfevents" in name:
            first, *events = LegacyEventFileLoader(str(path)).Load()
            assert first.file_version == "brain.Event:2"
            found[name.partition("events.")[0]] = [described(event) for event in events]
        elif path.suffix == ".pbtxt":
            found[name] = text_format.Parse(path.read_text(), ProjectorConfig())
        else:
            found[name] = pixels_of(path.read_bytes()) if path.suffix == ".png" else path.read_text()
    return found


@pytest.mark.parametrize("kind", LOGGED)
def test_tensorboard_reads_what_the_desktop_would_have_written(kind, kernel, tmp_path):
    source = f"{PRELUDE}torch.manual_seed(0); writer = SummaryWriter(Path(folder)){LOGGED[kind]}"
    assert "error" not in reference(f"{source}writer.close()", folder=str(tmp_path / "theirs"))
    kernel.run(source, folder=f"logged/{kind}")
    assert_same(contents(fetch(kernel, f"logged/{kind}", tmp_path / "ours")), contents(tmp_path / "theirs"))


def test_figures_boxes_and_videos_are_pictures(kernel, tmp_path):
    source = """import matplotlib.pyplot as plt
writer = SummaryWriter("pictures")
writer.add_figure("figure", plt.figure(figsize=(1, 0.5), dpi=40, facecolor="blue"))
writer.add_image_with_boxes("boxes", torch.zeros(3, 40, 40), torch.tensor([[2, 2, 30, 30]]), labels=["cat"])
writer.add_video("video", torch.tensor([0.0, 1.0]).view(1, 2, 1, 1, 1).expand(2, 2, 3, 4, 4))
plt.get_fignums()"""
    assert kernel.run(PRELUDE + source) == []
    events = EventAccumulator(str(fetch(kernel, "pictures", tmp_path))).Reload()
    figure, boxes, video = (
        events.Images(tag)[0].encoded_image_string for tag in ("figure", "boxes", "video")
    )
    assert pixels_of(figure).tolist() == [[[0, 0, 255]] * 40] * 20
    assert pixels_of(boxes)[[2, 8], 15].tolist() == [[255, 0, 0], [0, 0, 0]]
    frames = [
        np.array(frame.convert("L")).tolist()
        for frame in ImageSequence.Iterator(Image.open(io.BytesIO(video)))
    ]
    assert frames == [[[0] * 8] * 4, [[255] * 8] * 4]


def test_nothing_is_lost_with_no_close_in_a_cell_that_fails(kernel, tmp_path):
    source = """
writer = SummaryWriter("/drive/unclosed")
writer.add_scalar("cleared", 0)
!rm -rf /drive/unclosed
for step in range(3000): writer.add_scalar("x", step, step)
1 / 0"""
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        kernel.cell(PRELUDE + source)
    events = EventAccumulator(str(fetch(kernel, "/drive/unclosed", tmp_path))).Reload()
    assert events.Tags()["scalars"] == ["x"] and [one.value for one in events.Scalars("x")] == list(
        range(3000)
    )


def test_a_resumed_run_purges_its_later_steps(kernel, tmp_path):
    source = """
for purge, steps in (None, range(5)), (2, [2]):
    with SummaryWriter("purged", purge_step=purge) as writer:
        for step in steps: writer.add_scalar("x", step + (purge or 0), step)"""
    kernel.run(PRELUDE + source)
    events = EventAccumulator(str(fetch(kernel, "purged", tmp_path))).Reload()
    assert [one.value for one in events.Scalars("x")] == [0, 1, 4]


@pytest.mark.parametrize(
    "call",
    [
        "add_scalar('x', torch.ones(2))",
        "add_scalar('x', [1])",
        "add_scalar(1, 1)",
        "add_image('x', torch.ones(2, 3, 4, 4))",
        "add_histogram('x', torch.ones(0))",
        "add_histogram('x', torch.tensor([math.nan]))",
        "add_hparams({'a': [1]}, {})",
        "add_embedding(torch.ones(3, 2), ['a'])",
    ],
)
def test_mistakes_raise_what_they_do_on_the_desktop(call, kernel, tmp_path):
    source = f"{PRELUDE}with SummaryWriter(folder) as writer: writer.{call}"
    theirs = reference(source, folder=str(tmp_path))["error"][0][0]
    assert kernel.execute(source, folder="mistakes")["error"][0][0] == theirs


def test_a_graph_warns_and_a_mesh_raises(kernel):
    source = f"{PRELUDE}import warnings; warnings.simplefilter('error'); SummaryWriter('mistakes')"
    assert kernel.execute(f"{source}.add_graph(nn.ReLU(), torch.ones(1))")["error"][0][0] == "UserWarning"
    assert (
        kernel.execute(f"{source}.add_mesh('x', torch.ones(1, 1, 3))")["error"][0][0] == "NotImplementedError"
    )


def board(kernel):
    """The caption and the charts' descriptions in the last display, and the id of that display."""
    bundle = next(bundle for kind, bundle in reversed(kernel.shown) if kind.endswith("display_data"))
    page = bundle["data"]["text/html"]
    assert set(re.findall(r"<(\w+)", page)) <= {"div", "img"}
    for picture in re.findall(r'base64,([^"]+)', page):
        assert b"<script" not in base64.b64decode(picture)
    charts = [html.unescape(text) for text in re.findall('alt="([^"]*)"', page)]
    return html.unescape(re.search(">(.*?)</div>", page)[1]), charts, bundle["transient"]["display_id"]


def test_a_board_that_was_opened_before_training_follows_it(kernel):
    kernel.cell(
        "%pip install tensorboard\nassert _exit_code == 0\n%load_ext tensorboard\n%tensorboard --logdir=live --port 6006"
    )
    caption, charts, display = board(kernel)
    assert caption.startswith("No scalars in live yet") and not charts
    kernel.cell(f"""{PRELUDE}writer = SummaryWriter("live/<b>run")
for step in range(500): writer.add_scalar("<script>$a$", step, step)
writer.add_scalars("loss", {{"train": 1, "test": float("nan")}})
SummaryWriter("lively").add_scalar("elsewhere", 1)""")
    expected = ["<script>$a$: <b>run: 499", "loss: <b>run/loss_train: 1, <b>run/loss_test: nan"]
    assert board(kernel)[1:] == (expected, display)
    with pytest.raises(AssertionError, match="required: --logdir"):
        kernel.cell("%tensorboard")


def test_a_board_shows_the_desktops_files_as_far_as_they_are_whole(kernel, tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_image("picture", np.random.rand(3, 100, 100))
        writer.add_text("text", "1")
        writer.add_scalar("double", 0.25, 1, new_style=True, double_precision=True)
        for step in range(4):
            writer.add_scalar("x", step, step)
    whole = next(tmp_path.iterdir()).read_bytes()
    files = {"whole": whole, "cut": whole[:-5], "damaged": whole[:-50] + b"?" + whole[-49:]}
    for run, content in files.items():
        (tmp_path / "runs" / run).mkdir(parents=True)
        (tmp_path / "runs" / run / f"{run}.tfevents").write_bytes(content)
    send(kernel, tmp_path / "runs", "theirs")
    kernel.cell("%reload_ext tensorboard\n%tensorboard --logdir theirs")
    caption, charts, _ = board(kernel)
    assert charts == ["double: cut: 0.25, damaged: 0.25, whole: 0.25", "x: cut: 2, damaged: 1, whole: 3"]
    assert re.findall(r"(\S+) is damaged", caption) == ["damaged/damaged.tfevents"]

"""Lightning's and torchmetrics' published wheels, held to the same on desktop PyTorch."""

import re
import textwrap
from pathlib import Path

import pytest
import rich
from harness import assert_same, portable, reference
from harness.folders import send

MODEL = """
import importlib, pathlib, torchmetrics
from torch.utils.data import DataLoader, TensorDataset
L = importlib.import_module(globals().get("package", "lightning.pytorch"))

class Classifier(L.LightningModule):
    def __init__(self, width=8, lr=0.05):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(nn.Linear(4, width), nn.Tanh(), nn.Dropout(0.1), nn.Linear(width, 3))
        self.accuracy = torchmetrics.Accuracy("multiclass", num_classes=3)
        self.example_input_array = torch.zeros(2, 4)
        self.dtypes = set()
    def forward(self, x):
        return self.net(x)
    def training_step(self, batch, index):
        scores = self(batch[0])
        self.dtypes.add(scores.dtype)
        loss = F.cross_entropy(scores, batch[1])
        self.log("loss", loss, prog_bar=True, on_epoch=True)
        return loss
    def validation_step(self, batch, index):
        scores = self(batch[0])
        self.accuracy(scores, batch[1])
        self.log_dict({"val_loss": F.cross_entropy(scores, batch[1]), "accuracy": self.accuracy}, prog_bar=True)
    test_step = validation_step
    def predict_step(self, batch, index):
        return self(batch[0])
    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), self.hparams.lr)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)]

L.seed_everything(0, workers=True, verbose=False)
points = torch.randn(48, 4)
data = TensorDataset(points, points[:, :3].argmax(1))
train, validation = DataLoader(data, 16, shuffle=True), DataLoader(data, 24)
model = Classifier()
QUIET = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
def state(model):
    return dict(model.state_dict())
"""


def program(source):
    return MODEL + textwrap.dedent(source)


@pytest.mark.parametrize(
    ("package", "backend"), [("lightning.pytorch", "webgpu"), ("pytorch_lightning", "cpu")]
)
def test_a_fit_with_validation_callbacks_and_loggers(package, backend, agree):
    source = """
        best = L.callbacks.ModelCheckpoint(monitor="val_loss", filename="{epoch}-{val_loss:.2f}", save_last=True)
        early = L.callbacks.EarlyStopping("val_loss", min_delta=10, patience=2)
        trainer = L.Trainer(
            max_epochs=9, log_every_n_steps=1, gradient_clip_val=0.5, accumulate_grad_batches=2, enable_progress_bar=False,
            logger=[L.loggers.CSVLogger(package), L.loggers.TensorBoardLogger(package, "board")],
            callbacks=[best, early, L.callbacks.LearningRateMonitor()],
        )
        trainer.fit(model, train, validation)
        tested = trainer.test(model, validation, ckpt_path="best", verbose=False)
        table = np.genfromtxt(f"{trainer.logger.log_dir}/metrics.csv", delimiter=",", names=True)
        files = sorted(str(path).partition("events.")[0] for path in pathlib.Path(package).rglob("*.*"))
        summary = str(L.utilities.model_summary.ModelSummary(model, max_depth=-1))
        state(model), tested, trainer.predict(model, validation), {name: table[name].astype("float32") for name in table.dtype.names}, files, summary
    """
    agree(program(source), backend, package=package)


def test_bf16_mixed_precision(kernel):
    source = program("""
        L.Trainer(max_epochs=1, precision="bf16-mixed", **QUIET).fit(model, train, validation)
        model.dtypes, [weight.dtype for weight in model.parameters()], model(points).bfloat16()
    """)
    ours = kernel.run(source)
    assert str(ours[0]) == "{torch.bfloat16}"
    assert_same(ours, portable.loads(reference(source)["value"]))


def test_a_checkpoint_resumes_on_either_side(agree, kernel):
    save = program("""
        trainer = L.Trainer(max_epochs=1, **QUIET)
        trainer.fit(Classifier(width=5), train, validation)
        trainer.save_checkpoint("saved.ckpt")
        pathlib.Path("saved.ckpt").read_bytes()
    """)
    resume = program("""
        pathlib.Path("given.ckpt").write_bytes(checkpoint)
        loaded, trainer = Classifier.load_from_checkpoint("given.ckpt"), L.Trainer(max_epochs=3, **QUIET)
        model = Classifier(width=5)
        trainer.fit(model, train, validation, ckpt_path="given.ckpt")
        dict(loaded.hparams), state(loaded), state(model), trainer.global_step, trainer.optimizers[0].param_groups[0]["lr"]
    """)
    from_here = agree(resume, checkpoint=kernel.run(save))
    assert_same(from_here, agree(resume, checkpoint=portable.loads(reference(save)["value"])))


def test_manual_optimisation_weight_averaging_and_the_rate_finder(agree):
    source = """
        class Manual(Classifier):
            automatic_optimization = False
            def training_step(self, batch, index):
                self.optimizers().zero_grad()
                self.manual_backward(super().training_step(batch, index))
                self.optimizers().step()
        manual, tuned = Manual(), Classifier()
        L.Trainer(max_epochs=1, deterministic=False, **QUIET).fit(manual, train)
        L.Trainer(max_epochs=3, callbacks=[L.callbacks.StochasticWeightAveraging(0.01, 2)], **QUIET).fit(model, train)
        found = L.tuner.Tuner(L.Trainer(**QUIET)).lr_find(tuned, train, num_training=8, update_attr=False)
        state(manual), state(model), found.results["loss"]
    """
    agree(program(source))


def test_a_compiled_model_under_the_profiler(kernel):
    source = """
        L.Trainer(max_epochs=1, profiler=(profiler := L.profilers.PyTorchProfiler("traces")), **QUIET).fit(torch.compile(model), DataLoader(data, 6))
        calls = {event.key: event.count for event in profiler.function_events}
        calls["tanh"], len(list(pathlib.Path("traces").iterdir()))
    """
    # Its schedule records three steps.
    assert kernel.run(program(source)) == (3, 1)


def test_a_default_fit_shows_its_progress_and_stop_keeps_its_work(kernel):
    source = """
        import asyncio, borch_kernel
        class PressStop(L.Callback):
            def on_train_epoch_start(self, trainer, model):
                if trainer.current_epoch == 2:
                    asyncio.get_event_loop().call_soon(borch_kernel.interrupt)
        trainer = L.Trainer(max_epochs=10_000, default_root_dir="stopped", callbacks=PressStop())
        trainer.fit(model, train, validation)
    """
    kernel.cell("import numpy as np, torch, torch.nn.functional as F; from torch import nn")
    kernel.cell("%load_ext tensorboard\n%tensorboard --logdir stopped")
    kernel.shown.clear()
    with pytest.raises(AssertionError, match="SystemExit"):
        kernel.cell(program(source))
    shown = str(kernel.shown)
    assert "Detected KeyboardInterrupt" in shown and re.search(r"67\s+Trainable params", shown)
    assert "val_loss: lightning_logs/version_0" in shown
    kernel.cell("""
        label, _, figures = trainer.progress_bar_callback.train_progress_bar.container.children
        assert trainer.interrupted and label.value.startswith("Epoch") and "val_loss=" in figures.value
        again = L.Trainer(max_epochs=trainer.current_epoch + 1, **QUIET)
        again.fit(model, train, ckpt_path=trainer.checkpoint_callback.best_model_path)
        assert again.global_step == 3 * again.max_epochs
    """)


def test_richs_progress_bar_needs_no_thread(kernel):
    """Lightning draws with rich wherever that is installed."""
    send(kernel, Path(rich.__file__).parent, "/tmp/borrowed/rich")
    kernel.shown.clear()
    kernel.run("""
        import sys
        sys.path.append("/tmp/borrowed")
        try:
            from rich.progress import Progress
            with Progress() as progress:
                progress.update(progress.add_task("fitting", total=4), advance=1)
                progress.tasks[0].completed = 4
        finally:
            sys.path.remove("/tmp/borrowed")
            for name in [name for name in sys.modules if name.partition(".")[0] == "rich"]:
                del sys.modules[name]
    """)
    assert "25%" in str(kernel.shown) and "100%" in str(kernel.shown)


def test_torchmetrics(agree):
    agree("""
        import torchmetrics as M
        torch.manual_seed(0)
        scores, labels, values = torch.randn(60, 4).softmax(1), torch.randint(4, (60,)), torch.rand(2, 60)
        names = "Accuracy Precision Recall F1Score AUROC AveragePrecision ConfusionMatrix CohenKappa MatthewsCorrCoef JaccardIndex CalibrationError"
        classes = M.MetricCollection([getattr(M, name)(task="multiclass", num_classes=4) for name in names.split()])
        numbers = M.MetricCollection([M.MeanSquaredError(), M.R2Score(), M.PearsonCorrCoef(), M.SpearmanCorrCoef(), M.ExplainedVariance()])
        for part in slice(25), slice(25, None):
            classes(scores[part], labels[part])
            numbers.update(*values[:, part])
        images = torch.rand(2, 2, 1, 16, 16)
        (
            classes.compute(), numbers.compute(), M.MeanMetric()(values[0]),
            M.functional.roc(values[0], labels % 2, "binary"), M.functional.accuracy(scores, labels, "multiclass", num_classes=4, top_k=2, average="macro"),
            M.image.StructuralSimilarityIndexMeasure(data_range=1.0)(*images), M.image.PeakSignalNoiseRatio(1.0)(*images),
            M.text.Perplexity()(scores[None], labels[None]), M.text.BLEUScore(2)(["the cat sat down"], [["the cat sat"]]),
        )
    """)

"""`SummaryWriter`, and the writer of one folder that it uses."""

import importlib
import itertools
import socket
import time
import weakref
from pathlib import Path
from typing import Any, NoReturn, Self

from tensorboard._messages import Message
from tensorboard._writing import EventFile

from ..._core.calls import warn
from . import summary

_SESSION_START = 1
_sessions = itertools.count()
Step = int | None
Time = float | None


def _media() -> Any:
    return importlib.import_module("._media", __package__)


class FileWriter:
    """Events are stored as they come, or in short batches, so `max_queue` and `flush_secs` have nothing to bound."""

    def __init__(
        self, log_dir: Any, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str = ""
    ) -> None:
        self._log_dir = str(log_dir)
        if "://" in self._log_dir:
            raise ValueError(f"A browser tab can log only to its own files, and not to {log_dir}")
        self._file = EventFile(self._log_dir, filename_suffix)
        weakref.finalize(self, self._file.flush)

    def get_logdir(self) -> str:
        return self._log_dir

    def add_event(self, event: Message, step: Step = None, walltime: Time = None) -> None:
        self._file.add({"wall_time": time.time() if walltime is None else walltime, "step": step, **event})

    def add_summary(self, summary: Message, global_step: Step = None, walltime: Time = None) -> None:
        self.add_event({"summary": summary}, global_step, walltime)

    def flush(self) -> None:
        self._file.flush()

    close = flush


class SummaryWriter:
    """Writes event files into `log_dir`, which is `runs/<date and time>` by default."""

    def __init__(
        self,
        log_dir: Any = None,
        comment: str = "",
        purge_step: Step = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        self.log_dir = log_dir or f"runs/{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}"
        self.max_queue, self.flush_secs, self.filename_suffix = max_queue, flush_secs, filename_suffix
        self.all_writers: dict[str, FileWriter] = {}
        self._embeddings: list[str] = []
        writer = self._get_file_writer()
        if purge_step is not None:
            writer.add_event({"session_log": {"status": _SESSION_START}}, purge_step)

    def _get_file_writer(self, run: str | None = None) -> FileWriter:
        folder = str(self.log_dir) if run is None else f"{self.log_dir}/{run}"
        if folder not in self.all_writers:
            self.all_writers[folder] = FileWriter(folder, filename_suffix=self.filename_suffix)
        return self.all_writers[folder]

    file_writer = property(_get_file_writer)

    def _add(self, value: Message, step: Step = None, walltime: Time = None) -> None:
        self.file_writer.add_summary(value, step, walltime)

    def get_logdir(self) -> Any:
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Step = None,
        walltime: Time = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        self._add(summary.scalar(tag, scalar_value, None, new_style, double_precision), global_step, walltime)

    def add_scalars(
        self, main_tag: str, tag_scalar_dict: dict[str, Any], global_step: Step = None, walltime: Time = None
    ) -> None:
        """Each name is a run of its own, so that they share one chart."""
        for name, value in tag_scalar_dict.items():
            writer = self._get_file_writer(main_tag.replace("/", "_") + "_" + name)
            writer.add_summary(summary.scalar(main_tag, value), global_step, walltime)

    def add_text(self, tag: str, text_string: str, global_step: Step = None, walltime: Time = None) -> None:
        self._add(summary.text(tag, text_string), global_step, walltime)

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: Any = None,
        run_name: str | None = None,
        global_step: Step = None,
    ) -> None:
        parts = summary.hparams(hparam_dict, metric_dict, hparam_domain_discrete)
        metrics = [summary.scalar(tag, value) for tag, value in metric_dict.items()]
        # A browser's clock is too coarse to tell two calls apart.
        name = run_name or f"{time.time():.3f}{next(_sessions):04}"
        writer = self._get_file_writer(name)
        for part in (*parts, *metrics):
            writer.add_summary(part, global_step)
        writer.flush()

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: Step = None,
        bins: Any = "tensorflow",
        walltime: Time = None,
        max_bins: int | None = None,
    ) -> None:
        self._add(_media().histogram(tag, values, bins, max_bins), global_step, walltime)

    def add_histogram_raw(
        self,
        tag: str,
        min: float,
        max: float,
        num: int,
        sum: float,
        sum_squares: float,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: Step = None,
        walltime: Time = None,
    ) -> None:
        value = summary.histogram_raw(tag, min, max, num, sum, sum_squares, bucket_limits, bucket_counts)
        self._add(value, global_step, walltime)

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Step = None,
        walltime: Time = None,
        dataformats: str = "CHW",
    ) -> None:
        self._add(_media().image(tag, img_tensor, dataformats), global_step, walltime)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Step = None,
        walltime: Time = None,
        dataformats: str = "NCHW",
    ) -> None:
        self.add_image(tag, img_tensor, global_step, walltime, dataformats)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Step = None,
        walltime: Time = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: Any = None,
    ) -> None:
        names = [labels] if isinstance(labels, str) else labels
        names = names if names is not None and len(names) == len(box_tensor) else None
        value = _media().image(tag, img_tensor, dataformats, box_tensor, names, rescale)
        self._add(value, global_step, walltime)

    def add_figure(
        self, tag: str, figure: Any, global_step: Step = None, close: bool = True, walltime: Time = None
    ) -> None:
        from ._arrays import rendered

        pixels = rendered(figure if isinstance(figure, list) else [figure], close)
        self.add_image(tag, pixels, global_step, walltime, "NHWC")

    def add_video(
        self, tag: str, vid_tensor: Any, global_step: Step = None, fps: float = 4, walltime: Time = None
    ) -> None:
        self._add(_media().video(tag, vid_tensor, fps), global_step, walltime)

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: Step = None,
        sample_rate: int = 44100,
        walltime: Time = None,
    ) -> None:
        self._add(_media().audio(tag, snd_tensor, sample_rate), global_step, walltime)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: Step = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Time = None,
    ) -> None:
        self._add(_media().pr_curve(tag, labels, predictions, num_thresholds, weights), global_step, walltime)

    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: Step = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Time = None,
    ) -> None:
        counts = [true_positive_counts, false_positive_counts, true_negative_counts, false_negative_counts]
        value = _media().pr_curve_raw(tag, [*counts, precision, recall], num_thresholds)
        self._add(value, global_step, walltime)

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: Step = None,
        tag: str = "default",
        metadata_header: Any = None,
    ) -> None:
        from ._projector import write_embedding

        entry = write_embedding(
            self.log_dir, tag, global_step or 0, mat, metadata, metadata_header, label_img
        )
        self._embeddings.append(entry)
        Path(self.log_dir, "projector_config.pbtxt").write_text("".join(self._embeddings), encoding="utf-8")

    def add_custom_scalars(self, layout: dict[str, dict[str, Any]]) -> None:
        self._add(summary.custom_scalars(layout))

    def add_custom_scalars_multilinechart(
        self, tags: list[str], category: str = "default", title: str = "untitled"
    ) -> None:
        self.add_custom_scalars({category: {title: ["Multiline", tags]}})

    def add_custom_scalars_marginchart(
        self, tags: list[str], category: str = "default", title: str = "untitled"
    ) -> None:
        self.add_custom_scalars({category: {title: ["Margin", tags]}})

    def add_graph(
        self, model: Any, input_to_model: Any = None, verbose: bool = False, use_strict_trace: bool = True
    ) -> None:
        """Warns and goes on, since courses call it just before they train, and nothing depends on it."""
        warn(
            "add_graph wrote nothing: it needs a TorchScript graph, and a browser tab has none. "
            "Everything else is still logged. print(model) shows the layers."
        )

    def _unavailable(self, *args: Any, **keywords: Any) -> NoReturn:
        raise NotImplementedError(
            "SummaryWriter cannot log meshes, raw tensors or ONNX graphs here. Keep them with torch.save."
        )

    add_mesh = add_tensor = add_onnx_graph = _unavailable

    def flush(self) -> None:
        for writer in self.all_writers.values():
            writer.flush()

    def close(self) -> None:
        """What is logged after this goes into new files."""
        self.flush()
        self.all_writers = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

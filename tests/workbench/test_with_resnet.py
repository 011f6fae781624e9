"""On a site that carries ResNet-18: in Korean, in the single view, on a phone."""

import re
from pathlib import Path

import pytest
import torch
from borch_notebook.build import build
from harness.host import Host
from harness.workbench import Workbench, drawing, in_onnx_runtime, on_the_desktop, rows_of, written
from huggingface_hub import hf_hub_download
from playwright.sync_api import expect


@pytest.mark.long
def test_the_sample_is_learned_and_the_whole_network_goes_home(browse, tmp_path, capsys):
    weights = Path(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")).parent
    build(tmp_path / "site", extras=[f"resnet18={weights}"])
    host = Host(tmp_path / "site")
    with browse(host.url, locale="ko-KR", viewport={"width": 390, "height": 800}) as lab:
        lab.page.goto(f"{host.url}notebooks/index.html?path=ko/17-workbench.ipynb")
        expect(lab.page.locator("#borch-compute")).to_contain_text("MB")
        lab.menu("실행", "모든 셀 실행$")
        bench = Workbench(lab)
        bench.press("예제로 해 보기")
        bench.press("학습")
        score = bench.step(2).locator(".wb-score")
        expect(score).to_contain_text("240장 중")
        assert int(re.search(r"중 (\d+)장", score.inner_text())[1]) >= 220
        assert bench.app.evaluate("app => app.scrollWidth <= app.clientWidth && app.clientWidth > 300")
        photos = written(tmp_path, {"a.jpg": drawing("ellipse", 1), "b.jpg": drawing("rectangle", 2)})
        bench.step(4).get_by_label("파일 선택").set_input_files(photos)
        shown = [
            (answer, pytest.approx(float(chance), abs=1e-3))
            for _, answer, chance in rows_of(bench.download("sorted.csv", tmp_path))[1:]
        ]
        example, checkpoint, exported = (
            bench.download(f"sorter.{kind}", tmp_path) for kind in ("py", "pt", "onnx")
        )
    host.stop()
    assert torch.load(checkpoint)["network"] == "resnet18"
    assert on_the_desktop(example, checkpoint, photos, capsys) == shown
    assert in_onnx_runtime(example, exported, photos) == shown

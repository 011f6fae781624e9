"""The build finds what a course needs. Nothing here is fetched but one small package."""

import shlex
import textwrap

import pytest
from borch_notebook import contents, course_kernel, survey
from harness.lab import write_notebook

HOST = "https://files.example"


def course(folder, files):
    for name, text in files.items():
        if name.endswith(".ipynb"):
            write_notebook(folder / name, *text)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(textwrap.dedent(text))
    return contents.gather([folder])


def needs_of(folder, *cells):
    return survey.survey(course(folder, {"lesson.ipynb": cells}))[0]


@pytest.mark.parametrize(
    "cell",
    [
        "import os, torch, einops.layers as layers",
        "def later():\n    from einops import rearrange",
        "%matplotlib inline\nfiles = !ls\nif True:\n    !echo it's \\\n  long\nimport einops",
        "%%time\nimport einops",
        "%time import einops",
        "%%writefile model.py\nimport einops",
        "import asyncio, einops\nawait asyncio.sleep(0)",
        "from einops import (  # for later\n    rearrange,\n)\nanswer = ???",
        "rest = (7\n% len('ab'))\nimport einops",
        "try:\n    import einops, apex\nexcept ImportError:\n    pass",
        "%pip install -q 'Einops>=0.7' torch -i index > /dev/null",
        "import sys\n!{sys.executable} -m pip install einops[extra]==0.8 && echo done",
        "pip install einops",
        "%%bash\ncd data; pip install -U einops git+https://files.example/a.git ./local",
        "from importlib.metadata import version\nfor name in ['torch', 'einops']:\n    print(f'{version(name)}')",
        "import importlib\nimportlib.import_module('einops')",
    ],
)
def test_a_package_is_found_however_a_cell_names_it(tmp_path, cell):
    needs = needs_of(tmp_path, "def broken(:", cell)
    assert (set(needs.known), set(needs.unknown)) == ({"einops"}, set())


@pytest.mark.parametrize(
    "odd",
    [
        "%%writefile /content/utils.py\npass",
        "%%writefile ../../utils.py\npass",
        f"name = 'a' + 0x{'f' * 5000}",
        f"total = {' + '.join('x' * 900)}",
        f"x = {'-' * 9000}1",
        "__import__('/a/b'); __import__(''); __import__('...')",
    ],
    ids=lambda cell: cell[:20],
)
def test_odd_code_hides_nothing_else(tmp_path, odd):
    files = {"lesson.ipynb": [odd, "import utils, einops"], "odd.py": "# coding: hex"}
    assert set(survey.survey(course(tmp_path, files))[0].known) == {"einops"}


def test_a_survey_that_breaks_fails_no_build(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(course_kernel, "survey", lambda contents: 1 / 0)
    course_kernel.write({}, tmp_path, [], "source", False)
    assert (tmp_path / "borch/run.js").exists() and "could not be read" in capsys.readouterr().err


def test_text_and_comments_name_nothing(tmp_path):
    cells = "# !pip install einops\n'''\nimport einops\n!pip install seaborn\n'''", "%%html\nimport einops"
    assert (
        needs_of(tmp_path, *cells, "from google.colab import drive", "%load_ext autoreload") == survey.Needs()
    )


def test_a_typo_is_never_added(tmp_path):
    needs = needs_of(tmp_path, "import einpos, sklearn\n!pip install seabron")
    assert (set(needs.known), set(needs.unknown)) == ({"scikit-learn"}, {"einpos", "seabron"})


@pytest.mark.parametrize(
    ("cell", "extras"),
    [
        ("import torchvision.datasets as dsets; dsets.CIFAR10('data')", {"cifar10"}),
        ("from torchvision.datasets import FashionMNIST as F, CIFAR10; load(F)", {"fashion-mnist"}),
        ("from torchvision import *; datasets.CIFAR10('data'); datasets.MNIST('data')", {"cifar10"}),
        ("import tokenizers; from tiktoken import get_encoding", {"tiktoken"}),
        ("class CIFAR10: ...\nCIFAR10()", set()),
        ("from helper import *; datasets.CIFAR10('data'); SVHN('data')", {"cifar10", "svhn"}),
        ("%run helper.py\ndatasets.CIFAR100('data')", {"cifar100"}),
        ("data = d2l.FashionMNIST(batch_size=8)", {"fashion-mnist"}),
        ("models.resnet18(pretrained=True)", {"resnet18"}),
        ("def make(trained=True): return models.resnet18(trained)", {"resnet18"}),
        ("chosen = 'DEFAULT'; models.get_model('resnet18', weights=chosen)", {"resnet18"}),
        ("chosen = models.ResNet18_Weights.DEFAULT", {"resnet18"}),
        ("models.get_weight('ResNet18_Weights.IMAGENET1K_V1')", {"resnet18"}),
        ("models.resnet18(); models.resnet18(weights=None); models.resnet18(False, num_classes=2)", set()),
    ],
)
def test_data_sets_and_weights_are_found(tmp_path, cell, extras):
    assert set(needs_of(tmp_path, "from torchvision import models", cell).known) == extras


def test_the_courses_own_files_count_when_a_lesson_reaches_them(tmp_path):
    files = {
        "one/lesson.ipynb": [
            "import helpers, tabulate, regex, written, fetched\nfrom kit.models import net",
            "%%writefile written.py\npass",
            f"!wget {HOST}/fetched.py\n!python tools/train.py --fast\n%pip install -r ../requirements.txt",
        ],
        "one/helpers.py": "import einops, helpers",
        "one/tabulate.py": "",
        "one/regex/notes.py": "",
        "one/tools/train.py": "import settings",
        "one/tools/settings.py": "import torchinfo",
        "two/helpers.py": "import pandas, flask_app",
        "two/einops.py": "",
        "kit/__init__.py": "",
        "kit/models/net.py": "from .. import parts",
        "kit/parts.py": "import seaborn",
        "requirements.txt": "\ufeff# For the course\r\ntorchmetrics >= 1  # scores\r\n-e .\r\n",
    }
    needed, aside = survey.survey(course(tmp_path, files))
    assert set(needed.known) == {"einops", "regex", "torchinfo", "seaborn", "torchmetrics"}
    assert not needed.unknown and set(aside.known) == {"pandas"}


def test_requirements_files_may_be_nested_or_written_by_a_cell(tmp_path):
    files = {
        "lesson.ipynb": [
            "%%writefile needs.txt\neinops\n-r env/all.txt",
            "!pip install --requirement=needs.txt",
        ],
        "env/all.txt": "-r base.txt\nseaborn==0.13 \\\n  --hash=sha256:00\ntabulate; os_name == 'nt'",
        "env/base.txt": "-r all.txt\ntorchinfo=1",
    }
    needs = survey.survey(course(tmp_path, files))[0]
    assert set(needs.known) == {"einops", "seaborn", "torchinfo"}
    assert "seaborn==0.13" in map(str, needs.requirements)


def test_a_chapter_with_a_packages_name_does_not_hide_it(tmp_path):
    files = {
        "one/lesson.ipynb": ["import transformers\nfrom transformers import AutoModel\n%run setup"],
        "one/setup.py": "from parts import engine",
        "transformers/train.py": "",
        "two/parts/engine.py": "import einops",
    }
    needs = survey.survey(course(tmp_path, files))[0]
    assert (set(needs.known), set(needs.unknown)) == ({"einops", "transformers"}, set())


def test_a_course_of_scripts_alone_is_read(tmp_path):
    assert set(survey.survey(course(tmp_path, {"train.py": "import einops"}))[0].known) == {"einops"}


def test_addresses_that_code_downloads_are_found(tmp_path):
    needs = needs_of(
        tmp_path,
        f"import requests\nBASE = '{HOST}/data/'\nprint('See {HOST}/a.zip', '{HOST}/guide.html')",
        "for part in ('train', 'test'):\n    fetch(f'{BASE}{part}.csv')",
        "requests.get(BASE + 'rows?id=1&all'); fetch(f'{BASE}{unknown}.csv')",
        "!curl -O {BASE}names.txt && wget ${BASE}b.txt http://localhost:8000/c.txt",
    )
    names = "train.csv", "test.csv", "rows?id=1&all", "names.txt", "b.txt"
    assert set(needs.addresses) == {f"{HOST}/data/{name}" for name in names}


def test_the_build_says_what_it_added_what_it_could_not_and_what_it_suspects(tmp_path, capsys):
    (tmp_path / "copy.txt").write_text("a copy")
    cells = (
        "import einops, scipy, einpos, jedi\n!pip install -U pip torchaudio",
        f'!wget "{HOST}/it\'s.csv?a&b" {HOST}/given.txt',
    )
    files = course(tmp_path / "course", {"lesson.ipynb": cells, "app.py": "import pandas, gradio, einpos"})
    course_kernel.write(files, tmp_path / "site", [f"{HOST}/given.txt={tmp_path}/copy.txt"], "source", False)
    told = capsys.readouterr().err
    assert "Added what the course uses: einops\n" in told and "Going on without scipy" in told
    flags = [shlex.split(line)[1:] for line in told.splitlines() if line.startswith("note:   --with")]
    assert flags == [["--with", name] for name in ("einpos", f"{HOST}/it's.csv?a&b", "pandas", "gradio")]
    assert "do not run in a browser: torchaudio\n" in told
    assert any((tmp_path / "site/borch/pyodide").glob("einops-*.whl"))


def test_a_pin_for_when_the_package_is_missing_binds_nothing(tmp_path):
    cell = "!pip install seaborn==0.13\ntry:\n    import einops\nexcept:\n    !pip install einops==0.3"
    assert set(map(str, needs_of(tmp_path, cell).requirements)) == {"seaborn==0.13", "einops"}

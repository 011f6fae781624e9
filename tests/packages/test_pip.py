"""The site's packages, and pip, in the real kernel. The index and the distribution are folders on loopback."""

import json
import textwrap
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from borch_notebook.kernel_files import write_kernel
from borch_notebook.packages import runtime, tested
from borch_notebook.run import run
from harness.wheels import publish, sha256, write_wheel

CELLS = {
    "start": """
        import importlib.metadata as about, importlib.util, js, sys, os
        assert importlib.util.find_spec("requests") and importlib.util.find_spec("PIL").name == "PIL"
        INDEX = f"-i {js.location.origin}/simple"
        print([about.version(name) for name in ("torch", "torchvision", "matplotlib", "Pillow", "requests")])
        print("cycler>=0.10" in about.requires("matplotlib"), about.packages_distributions()["PIL"])
        print(sorted({"numpy", "PIL", "matplotlib", "requests", "tqdm", "micropip"} & set(os.listdir("/lib/python3.14/site-packages"))))""",
    "once": """
        import cycler
        names = [one.name.lower() for one in about.distributions()]
        print(names.count("cycler"), names.count("six"), about.files("six")[0].locate().exists(), os.path.exists(cycler.__cached__))
        print(os.path.exists(importlib.util.find_spec("pyparsing").origin))""",
    "webp": """
        import io, PIL.Image
        PIL.Image.new("RGB", (3, 2), "teal").save(file := io.BytesIO(), "WEBP", lossless=True)
        print(PIL.Image.open(file).getpixel((2, 1)))""",
    "satisfied": "!pip install -U torch torchvision numpy 'matplotlib>=3' requests",
    "install": "%pip install {INDEX} lessons[extra]\nimport lessons, leaf, optional; print(leaf.VERSION)",
    "ours stay": """
        !pip install {INDEX} torch==2.1.0 simple/torch/torch-2.1.0-py3-none-any.whl impostor
        import torchvision; print(about.version("torch"), torchvision.__version__)""",
    "upgrade": "!pip install {INDEX} -U leaf",
    "replace": "!pip install -q {INDEX} idna==0.1\nimport idna; print(idna.VERSION, about.version('idna'))",
    "compiled": "!pip install {INDEX} scikit-learn==0.24\nimport sklearn, scipy; print(sklearn.ORIGIN, scipy.ORIGIN)",
    "file": """
        open("needs.txt", "wb").write(b"\\xef\\xbb\\xbf# why\\r\\nlisted >= 1 ; python_version > '3'  # note\\r\\nnever ; os_name == 'nt'\\r\\n")
        !pip install {INDEX} -r needs.txt""",
    "partly": "!pip install {INDEX} torchaudio nowhere second",
    "uninstall": "!pip uninstall -y second torch\nimport importlib.util; print(importlib.util.find_spec('second'))",
    "refused": "!pip install --target here leaf\n!pip install git+https://example.invalid/a.git\n!pip download leaf",
    "extras": "!pip install {INDEX} host\n!pip install {INDEX} host[extra,typo] requests[socks]",
    "by address": "!pip install -q 'host @ {js.location.origin}/own/host-2.0-py3-none-any.whl'\nprint(about.version('host'))",
    "alone": """
        open("mixed.txt", "w").write("-e .\\n--bad\\nhashed==1.0 --hash=sha256:00\\ngit+https://example.invalid/a.git")
        !pip install {INDEX} git+https://example.invalid/b.git third -r mixed.txt
        print(_exit_code)""",
    "tested": "!pip install {INDEX} transformers[extra]==4.40 timm 'torchmetrics<1' fsspec[extra]",
    "version": "!pip --version\n!pip -V",
    "outside": "!pip install einops\n!pip install regex",
}


def stock_the_site(site):
    index = site / "simple"
    needs = ["leaf<2", "torch<2.5", "jupyter==1.0.0", "optional; extra == 'extra'", "never; extra == 'other'"]
    publish(index, "lessons", requires=needs)
    publish(index, "impostor", files={"torchvision/__init__.py": "__version__ = 'impostor'"})
    publish(index, "torchaudio", file_name="torchaudio-1.0-cp314-cp314-manylinux_2_28_x86_64.whl")
    for name, version in [("leaf", "1.0"), ("leaf", "2.0"), ("torch", "2.1.0"), ("idna", "0.1")]:
        publish(index, name, version)
    for name in ("optional", "listed", "second", "third", "hashed", "guest"):
        publish(index, name)
    publish(index, "host", requires=["guest; extra == 'extra'"])
    for name in ("accelerate", "timm", "torchmetrics", "transformers"):
        for version in ("0.9", "4.40", tested.VERSIONS[name], "99"):
            publish(index, name, version, requires=tested.LEFT_OUT.get(name, ()))
    publish(index, "jinja2")
    publish(index, "fsspec", requires=["aiohttp; extra == 'extra'"])
    publish(index, "pysocks", "1.7.1")
    write_wheel(site / "own", "host", "2.0")
    file = site / "borch/pyodide/distribution.json"
    lock = {**runtime.read_lock(file), "url": "/distribution/"}
    for name in ("scikit-learn", "scipy", "joblib", "threadpoolctl"):
        entry = lock["packages"][name]
        code = {f"{entry['imports'][0]}/__init__.py": "ORIGIN = 'distribution'"}
        entry["sha256"] = sha256(
            write_wheel(site / "distribution", name, entry["version"], (), code, entry["file_name"])
        )
    file.write_text(json.dumps(lock))


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    site, folder = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("lesson")
    write_kernel(site, no_internet=True)
    stock_the_site(site)
    write_wheel(folder / "simple/torch", "torch", "2.1.0")
    cells = [nbformat.v4.new_code_cell(textwrap.dedent(source).strip()) for source in CELLS.values()]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(run, nbformat.v4.new_notebook(cells=cells), folder, site, "cpu", 300, True).result()
    return {
        name: "".join(output.get("text") or output.get("evalue", "") for output in cell.outputs)
        for name, cell in zip(CELLS, cells, strict=True)
    }


def test_metadata_knows_every_package_and_loads_none(printed):
    assert printed["start"].splitlines() == [
        "['2.13.0+borch', '0.29.1+borch', '3.10.8', '12.2.0', '2.34.2']",
        "True ['pillow']",
        "[]",
    ]


def test_a_loaded_package_is_listed_once_and_has_files_and_bytecode(printed):
    assert printed["once"] == "1 1 True True\nTrue\n"


def test_pillow_has_webp(printed):
    assert printed["webp"] == "(0, 128, 128)\n"


def test_what_the_site_has_needs_no_index(printed):
    assert [line.rpartition(": ")[0] for line in printed["satisfied"].splitlines()] == [
        "Requirement already satisfied"
    ] * 5


def test_a_package_is_installed_with_what_it_needs(printed):
    assert printed["install"].splitlines() == [
        "WARNING: torch is 2.13.0+borch in this browser, and stands in for torch<2.5.",
        "Successfully installed leaf-1.0 lessons-1.0 optional-1.0",
        "1.0",
    ]


def test_our_packages_are_never_replaced(printed):
    assert printed["ours stay"].count("WARNING: torch is 2.13.0+borch") == 2
    assert printed["ours stay"].endswith("Successfully installed impostor-1.0\n2.13.0+borch 0.29.1+borch\n")


def test_an_upgrade_says_that_the_old_version_is_in_use(printed):
    assert printed["upgrade"].startswith(
        "Successfully installed leaf-2.0\nWARNING: leaf 1.0 is in use. Restart"
    )


def test_another_version_replaces_a_pure_package_of_the_site(printed):
    assert printed["replace"] == "0.1 0.1\n"


def test_a_compiled_package_comes_from_the_distribution(printed):
    assert "stands in for scikit-learn==0.24" in printed["compiled"]
    assert printed["compiled"].endswith("distribution distribution\n")


def test_a_requirements_file_from_windows(printed):
    assert printed["file"] == "Successfully installed listed-1.0\n"


def test_what_cannot_be_had_is_named_and_the_rest_is_installed(printed):
    assert printed["partly"].splitlines() == [
        "ERROR: Could not install torchaudio: torchaudio has no wheel that runs in a browser.",
        "ERROR: Could not install nowhere: No matching distribution found for nowhere.",
        "Successfully installed second-1.0",
    ]


def test_uninstall(printed):
    assert printed["uninstall"].splitlines() == [
        "Successfully uninstalled second",
        "WARNING: Skipping torch as it is part of this site.",
        "None",
    ]


def test_what_pip_lacks_is_an_error(printed):
    option, source, command = printed["refused"].splitlines()
    assert (
        "unrecognized arguments: --target" in option
        and "cannot build" in source
        and "has the commands" in command
    )


def test_extras_of_what_is_installed_are_added(printed):
    assert printed["extras"].splitlines()[1:] == [
        "WARNING: host 1.0 does not provide the extra 'typo'.",
        "Successfully installed guest-1.0 pysocks-1.7.1",
    ]


def test_a_wheel_by_address_replaces_what_has_its_name(printed):
    assert printed["by address"] == "2.0\n"


def test_what_cannot_be_built_or_read_keeps_nothing_else_out(printed):
    assert printed["alone"].count("cannot build") == 3 and "--bad" in printed["alone"]
    assert "hashes in mixed.txt are not checked" in printed["alone"]
    assert printed["alone"].endswith("Successfully installed hashed-1.0 third-1.0\n1\n")


def test_the_libraries_come_at_their_tested_versions_with_only_what_they_need(printed):
    assert (
        "transformers is 5.27.1 in this browser, and stands in for transformers[extra]==4.40"
        in printed["tested"]
    )
    assert "ERROR" not in printed["tested"] and printed["tested"].endswith(
        "installed accelerate-1.16.0 fsspec-1.0 jinja2-1.0 timm-1.0.32 torchmetrics-0.9 transformers-5.27.1\n"
    )


def test_pip_has_a_version(printed):
    assert printed["version"].count("pip over micropip 0.") == 2


def test_an_exam_site_refuses_and_names_the_flag(printed):
    pure, compiled = printed["outside"].split("ERROR: ")[1:]
    assert "--no-internet" in pure and pure.endswith("--with einops\n")
    assert "--no-internet" in compiled and compiled.endswith("--with regex\n")

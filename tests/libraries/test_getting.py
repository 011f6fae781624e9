"""Which versions and dependencies of the libraries a site gets."""

import importlib.metadata
import tomllib

from borch_notebook import copies
from borch_notebook.packages import runtime, tested
from harness.tab import ROOT


def test_the_desktop_is_held_to_the_versions_that_a_site_gets():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["test"]
    for name in ("accelerate", "gymnasium", "lightning", "peft", "timm", "torchmetrics", "transformers"):
        assert f"{name}=={tested.VERSIONS[name]}" in listed
        assert importlib.metadata.version(name) == tested.VERSIONS[name]


def test_a_site_has_the_tested_versions_and_nothing_that_is_left_out(library_site, kernel):
    carried = runtime.read_lock(library_site / "borch/pyodide/pyodide-lock.json")["packages"]
    assert not carried.keys() & {"kernels", "psutil", "hf-xet", "aiohttp", "typer", "click", "pydantic"}
    source = "from importlib.metadata import version; {name: version(name) for name in names}"
    assert kernel.run(source, names=list(tested.VERSIONS)) == tested.VERSIONS


def test_what_they_need_compiled_works(agree, backend):
    agree(
        """
        import jinja2, regex, yaml
        page = jinja2.Template("{{ text | e }}").render(text="<한>")
        page, regex.findall(r"\\p{L}+", "é1한"), yaml.safe_load("a: [1, b]"), torch.ones(2) * 2
        """,
        backend,
    )


def test_transformers_is_small_enough_for_any_host(library_site):
    assert max(file.stat().st_size for file in library_site.glob("borch/pyodide/*")) < copies.PART_BYTES


def test_the_packed_models_have_the_names_and_source_of_the_published_ones(agree):
    agree(
        """
        import inspect, transformers.models
        from transformers.utils.import_utils import define_import_structure
        from transformers.models.zamba import configuration_zamba
        found = define_import_structure(transformers.models.__file__, "models")
        names = sorted(f"{sorted(needs)} {module} {sorted(found[needs][module])}" for needs in found for module in found[needs])
        "\\n".join(names), inspect.getsource(configuration_zamba)
        """
    )

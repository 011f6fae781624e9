"""The folder in which Hugging Face's libraries keep what they download."""

import zipfile

from playwright.sync_api import expect

WRITE = """
import os, pathlib, shutil
for name, size in [("tiny", 10), ("large", 2_500_000)]:
    folder = pathlib.Path.home() / f".cache/huggingface/hub/models--course--{name}/snapshots/1"
    folder.mkdir(parents=True)
    pathlib.Path("weights").write_bytes(bytes(size))
    shutil.move("weights", folder)
os.chdir(folder)
print(os.getcwd())
"""
LIST = "!cd ~/.cache/huggingface/hub; wc -c */snapshots/1/weights"


def test_models_outlast_the_browser_stay_out_of_backups_and_can_be_deleted(browse, host):
    with browse(host.url) as lab:
        assert lab.open().run(WRITE).endswith("/.cache/huggingface/hub/models--course--large/snapshots/1")
    with browse(host.url) as lab:
        assert "2500010 total" in lab.open().run(LIST)
        with zipfile.ZipFile(lab.download("Download All Files")) as backup:
            assert "welcome.ipynb" in backup.namelist() and not any(
                "weights" in name for name in backup.namelist()
            )
        lab.menu("File", "Delete Downloaded Models")
        lab.page.locator(".jp-Dialog select").select_option("course/large (2.5 MB)")
        lab.page.locator(".jp-Dialog .jp-mod-accept").click()
        expect(lab.notice("Deleted course/large")).to_be_visible()
        assert lab.run(LIST) == "10 models--course--tiny/snapshots/1/weights"

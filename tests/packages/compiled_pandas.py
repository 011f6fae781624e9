"""`make test-pandas`. Compiling pandas takes too long for every run, so pytest does not find this file by its name."""

from pathlib import Path

from borch_notebook import notebooks
from borch_notebook.kernel_files import write_kernel
from borch_notebook.run import run

HOUSES = "도시,rooms,price,sold\n서울,2,3,2024-01-02\n부산,,2,2024-02-03\n서울,3,5,2024-03-04\n"


def test_pandas_and_regex_from_source(tmp_path, run_in_thread, capsys):
    (tmp_path / "lesson").mkdir()
    (tmp_path / "houses.csv").write_text(HOUSES, encoding="utf-8")
    table = f"https://example.invalid/houses.csv={tmp_path / 'houses.csv'}"
    write_kernel(tmp_path / "site", ["seaborn", "regex", table], "source")
    lesson = notebooks.read(Path(__file__).with_name("pandas_lesson.py"))
    assert run_in_thread(run, lesson, tmp_path / "lesson", tmp_path / "site", "cpu", 400, False)
    printed = capsys.readouterr()
    assert printed.out.endswith("all agree\n") and "Warning" not in printed.err

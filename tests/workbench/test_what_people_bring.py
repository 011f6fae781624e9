"""Photos as they really come, and what is no photo."""

import base64
import io

import pytest
from harness.workbench import drawing, shapes, written
from harness.zips import zipped
from PIL import Image
from playwright.sync_api import expect

PHOTO, BITMAP = drawing("ellipse", 0), drawing("ellipse", 0, "BMP")


def test_a_folder_with_train_and_test_and_files_that_are_all_named_and_skipped(bench, tmp_path):
    skipped = {
        "set/train/ellipse/empty.jpg": (b"", "It is empty"),
        "set/train/ellipse/cut.jpg": (PHOTO[:300], "It is damaged or incomplete"),
        "set/train/ellipse/far.bmp": (BITMAP[:13] + b"\xd4" + BITMAP[14:], "It is damaged or incomplete"),
        "set/train/rectangle/phone.HEIC": (
            b"\0\0\0\x18ftypheic",
            "It is a HEIC or AVIF file. Export it as JPEG",
        ),
        "set/train/rectangle/clip.mov": (b"?", "It is no JPEG, PNG, WebP, GIF or BMP"),
        "set/cover.jpg": (PHOTO, "It is not in the folder of a class"),
        "set/test/unknown.jpg": (PHOTO, "It is not in the folder of a class"),
        "set/test/star/1.jpg": (PHOTO, "It is a test photo of a class that has no training photos"),
    }
    files = shapes(105, "set/train/") | shapes(3, "set/test/", 200) | {"set/.DS_Store": b"?"}
    bench.drop(written(tmp_path, files | {name: content for name, (content, _) in skipped.items()}))
    expect(bench.app.locator(".wb-classes li")).to_have_text(
        [f"{name} Photos: 105, and for testing: 3" for name in ("ellipse", "rectangle")]
    )
    listed = bench.app.locator(".wb-skipped li").all_inner_texts()
    assert sorted(listed) == sorted(f"{name}: {reason}." for name, (_, reason) in skipped.items())
    score = bench.train()
    assert "of your 210 photos" in score and "On your test photos it is right for 6 of 6" in score


@pytest.mark.parametrize(
    ("files", "sentence"),
    [
        ({"one.jpg": PHOTO}, "at least two folders of photos, one for each class, and this has 0."),
        ({"one.zip": zipped({"cats/1.jpg": PHOTO, "dogs/1.jpg": b""})}, "and this has 1."),
        ({"cut.zip": zipped(shapes(3))[:-30]}, "cut.zip is not a zip file, or it is cut short."),
        ({"out.zip": zipped({"../a/1.jpg": PHOTO})}, "leads outside"),
        (
            {"many.zip": zipped({f"{n % 2}/{n}.jpg": b"" for n in range(10_001)})},
            "10,001 photos, and the limit is 10,000",
        ),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_what_cannot_be_learned_from_gets_a_sentence_in_view_and_replaces_nothing(
    bench, tmp_path, files, sentence
):
    bench.drop(written(tmp_path, files))
    expect(bench.problem).to_contain_text(sentence)
    expect(bench.problem).to_be_in_viewport()
    expect(bench.step(2)).to_contain_text("6 of 6")
    expect(bench.lab.notebook.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)


def test_transparent_drawings_get_a_background_and_two_are_too_few(bench, tmp_path):
    clear = (0, 0, 0, 0)
    Image.new("I;16", (9, 9), 128 * 257).save(deep := io.BytesIO(), "PNG")
    files = {
        "black.zip": zipped({"1.png": drawing("rectangle", 1, "PNG", "black", clear)}),
        "deep.zip": zipped({"1.png": deep.getvalue()}),
        "white.zip": zipped({f"{n}.png": drawing("rectangle", n, "PNG", "white", clear) for n in (1, 2)}),
    }
    bench.step(1).get_by_label("Choose files").set_input_files(written(tmp_path, files))
    expect(bench.classes()).to_have_text(["black", "deep", "white"])
    sources = bench.app.locator(".wb-classes img").evaluate_all("images => images.map(({ src }) => src)")
    seen = [
        Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("L") for url in sources[:3]
    ]
    corners_and_middles = [image.getpixel(at) for image in seen for at in ((0, 127), (64, 64))]
    assert corners_and_middles == pytest.approx([255, 0, 128, 128, 0, 255], abs=3)
    bench.press("Train")
    expect(bench.problem).to_contain_text("These have too few: black (1), deep (1), white (2).")
    expect(bench.problem).to_be_in_viewport()


def test_the_user_names_the_encoding_of_ambiguous_names(bench, tmp_path):
    bench.drop(written(tmp_path, {"names.zip": zipped({"꽃/1.jpg": PHOTO, "b/1.jpg": PHOTO}, "cp949")}))
    expect(bench.step(1)).to_contain_text("does not say which encoding")
    bench.app.get_by_label("Encoding of the names").select_option(label="꽃 (cp949)")
    expect(bench.classes()).to_have_text(["b", "꽃"])


def test_doubtful_photos_beyond_a_page_are_all_reached(bench, tmp_path):
    # Each photo is in both classes, so the model is wrong about one of its copies.
    files = {f"{name}/{n}.jpg": drawing("ellipse", n) for name in "ab" for n in range(60)}
    bench.drop(written(tmp_path, {"twins.zip": zipped(files)}))
    expect(bench.classes()).to_have_text(["a", "b"])
    assert "60 of your 120" in bench.train()
    names = bench.cards("doubtful").locator("small").all_inner_texts()
    bench.press("Next")
    expect(bench.step(3)).to_contain_text("49 to 60 of 60")
    assert len({*names, *bench.cards("doubtful").locator("small").all_inner_texts()}) == 60


def test_the_sample_and_a_zip_from_the_file_browser(bench, tmp_path):
    bench.lab.upload(*written(tmp_path, {"mine.zip": zipped(shapes(3))}))
    bench.press("Try a sample")
    expect(bench.classes()).to_have_text(["0", "1", "2", "3"])
    bench.app.get_by_label("A zip beside this notebook").select_option("mine.zip")
    expect(bench.classes()).to_have_text(["ellipse", "rectangle"])


def test_the_notebooks_own_photos_do_not_replace_those_that_the_user_gave(bench, tmp_path):
    def run_with(photos):
        cell = bench.lab.start(f"Workbench({photos!r}, folder='second')")
        bench.lab.finish(cell)
        return cell.locator(".wb")

    app = run_with("mine.zip")
    expect(app.locator(".wb-classes b")).to_have_text(["ellipse", "rectangle"])
    own = written(tmp_path, {"own.zip": zipped({"a/1.jpg": PHOTO, "b/1.jpg": PHOTO})})
    app.get_by_label("Choose files").set_input_files(own)
    expect(app.locator(".wb-classes b")).to_have_text(["a", "b"])
    expect(run_with("mine.zip").locator("h3")).to_have_text("own.zip")
    expect(run_with("./mine.zip").locator("h3")).to_have_text("mine.zip")


LAYOUTS = [
    ("car/1 plane/1 train/steam/1", "car plane train"),
    ("Training Set/a/1 Training Set/b/1 valid/a/1 predict/1", "a b a? -"),
    (
        "x/seg_train/seg_train/a/1 x/seg_train/seg_train/b/1 x/seg_test/seg_test/a/1 x/seg_test/seg_test/b/1",
        "a b a? b?",
    ),
    ("학습/a/1 학습/b/1 테스트/b/1", "a b b?"),
    ("train_dataset/a/1 train_dataset/b/1 test_imgs/a/1 val2017/b/1", "a b a? b?"),
    ("train/a/1 train/b/1", "a b"),
    ("strain/1 contest/1", "strain contest"),
]


def test_layouts(bench):
    given = [[tuple(path.split("/")) for path in f"{paths} ".split("1 ")[:-1]] for paths, _ in LAYOUTS]
    shown = bench.lab.run(f"""
        from borch_course.workbench.layout import places
        for files in {given}:
            found = map(places(files).get, files)
            print(*(place.label + "?" * place.is_test if place else "-" for place in found))""")
    assert shown.splitlines() == [wanted for _, wanted in LAYOUTS]

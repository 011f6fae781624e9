import base64
import struct
import unicodedata
import zlib

import pytest
from harness import RemoteError
from harness.zips import zipped

CAT, DOG = "고양이", "강아지"
WRITE = """
import pathlib
for name, data in files.items():
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_bytes(data)
"""


@pytest.fixture(scope="module")
def images(references):
    return {name: base64.b64decode(entry["file"]) for name, entry in references["files"].items()}


@pytest.fixture
def with_files(run):
    def start(written, source, **values):
        run(WRITE, files=written)
        return run(source, **values)

    return start


def test_each_kind_of_file_decodes_as_pillow_and_torchvision_decode_it(with_files, references, images):
    ours = with_files(
        {f"photos/all/{name}": data for name, data in images.items()},
        """
        folder, found = torchvision.datasets.ImageFolder("photos"), {}
        for (path, _), (image, _) in zip(folder.samples, folder):
            wanted = files[name := path.split("/")[-1]]
            found[name] = {
                "file": wanted["file"],
                "upright": digest(fingerprint(image)),
                "read": {mode: read_in(path, mode) for mode in wanted["read"]},
                "read upright": wanted["read upright"] and read_in(path, "RGB", apply_exif_orientation=True),
            }
        found
        """,
        files=references["files"],
    )
    for name, entry in references["files"].items():
        assert ours[name] == entry, name


def test_a_photo_is_turned_once_even_if_its_other_tags_are_malformed(with_files, images):
    def tag(number, kind, value):
        return struct.pack("<HHI4s", number, kind, 1, value)

    # Orientation, and a resolution that is given as text.
    exif = b"Exif\0\0II*\0\x08\0\0\0\2\0" + tag(0x112, 3, b"\6") + tag(0x11A, 2, b"a") + bytes(4)
    odd = b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + images["colour.JPG"][2:]
    assert with_files(
        {"photos/a/odd.jpg": odd, "photos/a/plain.jpg": images["phone-6.jpg"]},
        """
        from PIL import ImageOps
        [image.size for image, _ in torchvision.datasets.ImageFolder("photos", ImageOps.exif_transpose)]
        """,
    ) == [(9, 14), (9, 14)]


def as_people_make_it(photo, form="NFC", separator="/"):
    clutter = [".DS_Store", "notes.txt", f"{CAT}/Thumbs.db", f"{CAT}/._a.JPG", ".ipynb_checkpoints/a.jpg"]
    photos = ["cover.jpg", f"{CAT}/a.JPG", f"{CAT}/more/b.jpeg", f"{DOG}/사진 1.jpg"]
    files = {f"pets/{name}": photo if name in photos else b"?" for name in clutter + photos}
    files[f"__MACOSX/pets/{CAT}/._a.JPG"] = b"?"
    return {unicodedata.normalize(form, name).replace("/", separator): data for name, data in files.items()}


@pytest.mark.parametrize(
    ("root", "pack"),
    [
        ("up", lambda photo: {f"up/{name}": data for name, data in as_people_make_it(photo, "NFD").items()}),
        (
            "pets/",
            lambda photo: as_people_make_it(photo) | {unicodedata.normalize("NFD", f"pets/{CAT}/x.txt"): b""},
        ),
        ("a.zip", lambda photo: {"a.zip": zipped(as_people_make_it(photo))}),
        ("a.zip/pets", lambda photo: {"a.zip": zipped(as_people_make_it(photo))}),
        ("mac.zip", lambda photo: {"mac.zip": zipped(as_people_make_it(photo, "NFD"), "utf-8")}),
        (
            "windows.ZIP",
            lambda photo: {"windows.ZIP": zipped(as_people_make_it(photo, separator="\\"), "cp949")},
        ),
    ],
)
def test_folders_and_zips_as_people_make_them(with_files, images, root, pack):
    assert with_files(
        pack(images["phone-6.jpg"]),
        """
        folder = copy.deepcopy(torchvision.datasets.ImageFolder(root, transforms.ToTensor()))
        folder.class_to_idx, [(tuple(image.shape), label) for image, label in folder]
        """,
        root=root,
    ) == ({DOG: 0, CAT: 1}, [((3, 14, 9), 0), ((3, 14, 9), 1), ((3, 14, 9), 1)])


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [
        ("cp437", ["Birnen", "Äpfel"]),
        ("cp437", ["Hunde", "Käfer", "Vögel"]),
        ("cp932", ["いぬ", "ねこ"]),
        ("cp949", ["가위", "바위", "보"]),
        ("cp949", ["불량", "정상"]),
        ("cp949", ["불량", "양품"]),
        ("gbk", ["苹果", "香蕉"]),
        ("cp866", ["кошки", "собаки"]),
    ],
)
def test_names_that_windows_wrote_are_read_in_their_code_page(with_files, images, encoding, classes):
    archive = zipped({f"{name}/1.png": images["grey.png"] for name in classes}, encoding)
    assert with_files({"a.zip": archive}, "torchvision.datasets.ImageFolder('a.zip').classes") == classes


def test_ambiguous_names_are_shown_and_the_user_names_the_encoding(with_files, run, images):
    photo = images["grey.png"]
    files = {
        "a.zip": zipped({"Größe/1.png": photo, "b/1.png": photo}, "cp437"),
        "files.zip": zipped({"꽃/a/1.png": photo, "꽃/b/1.png": photo}, "cp949"),
    }
    with pytest.raises(RemoteError, match="does not say which encoding.*'Größe' in cp437.*encoding="):
        with_files(files, "torchvision.datasets.ImageFolder('a.zip')")
    assert run("""
        folder = copy.deepcopy(torchvision.datasets.ImageFolder("a.zip", encoding="cp437"))
        folder.classes, folder[1][1], torchvision.datasets.ImageFolder("files.zip").classes
        """) == (["Größe", "b"], 1, ["a", "b"])
    with pytest.raises(RemoteError, match="The names in a.zip are not in utf-8"):
        run("torchvision.datasets.ImageFolder('a.zip', encoding='utf-8')")


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["faces/1.jpg", "faces/2.jpg"], ["faces"]),
        (["faces/all/1.jpg"], ["faces"]),
        (["a/a/x/1.jpg", "a/a/y/1.jpg"], ["x", "y"]),
        (["x/p/1.jpg", "x/q/1.jpg", "y/p/1.jpg"], ["x", "y"]),
    ],
)
def test_only_a_folder_around_several_classes_is_passed_over(with_files, names, classes):
    files = {f"root/{name}": b"" for name in names}
    assert with_files(files, "torchvision.datasets.ImageFolder('root').classes") == classes


def claiming_sides(png, side):
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda images: b"", "it is empty"),
        (lambda images: b"<html>", "it is not a JPEG"),
        (lambda images: b"\0\0\0\x18ftypheic", "it is a HEIC"),
        (lambda images: images["colour.JPG"][:100], "it is damaged"),
        (lambda images: images["colour.JPG"][:-30], "it is damaged"),
        (lambda images: images["alpha.PNG"][:-40], "it is damaged"),
        (lambda images: images["lossy.webp"][:-40], "it is damaged"),
        (lambda images: b"II*\0\x08\0\0\0", "it is a compressed TIFF"),
        (
            lambda images: claiming_sides(images["grey.png"], 11_000),
            "it has more than the limit of 120,000,000",
        ),
        (
            lambda images: claiming_sides(images["grey.png"], 65_536),
            "it has more than the limit of 120,000,000",
        ),
    ],
)
def test_an_unreadable_image_is_named(with_files, images, damage, cause):
    with pytest.raises(RemoteError, match=f"OSError: Cannot read the image a.zip/cats/bad.jpg: {cause}"):
        with_files(
            {"a.zip": zipped({"cats/bad.jpg": damage(images)})},
            "torchvision.datasets.ImageFolder('a.zip')[0]",
        )


def claiming_size(archive, size):
    entry = archive.index(b"PK\1\2")
    return archive[: entry + 24] + size.to_bytes(4, "little") + archive[entry + 28 :]


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (zipped({"cats/../../a.jpg": b""}), "leads outside"),
        (zipped({"..\\a.jpg": b""}), "leads outside"),
        (zipped({"/cats/a.jpg": b""}), "leads outside"),
        (zipped({"C:\\cats\\a.jpg": b""}), "leads outside"),
        (claiming_size(zipped({"cats/a.jpg": b""}), 3 * 10**9), "limit is 2,000,000,000"),
        (claiming_size(zipped({"cats/a.jpg": b""}), 2 * 10**8), "limit is 100,000,000"),
        (claiming_size(zipped({"cats/a.jpg": bytes(9999)}), 10), "Cannot unpack cats/a.jpg"),
        (zipped({"cats/a.jpg": b""})[:-30], "upload did not finish"),
        (zipped({"a.jpg": b""}), "Couldn't find any class folder"),
        (zipped({"cats/a.jpg": b"", "dogs/a.HEIC": b""}), "no valid file for the classes dogs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "zip",
)
def test_a_bad_zip_is_refused(with_files, archive, cause):
    with pytest.raises(RemoteError, match=cause):
        with_files({"a.zip": archive}, "torchvision.datasets.ImageFolder('a.zip')[0]")


def test_two_thousand_photos_are_decoded_one_at_a_time(with_files, images):
    archive = zipped({f"{number % 4}/{number}.jpg": images["colour.JPG"] for number in range(2000)})
    count, held = with_files(
        {"a.zip": archive},
        """
        before = torch.memory()["bytes"]
        folder = torchvision.datasets.ImageFolder("a.zip", transforms.ToTensor())
        held = [torch.memory()["bytes"] - before for _ in torch.utils.data.DataLoader(folder, 50)]
        len(folder), max(held)
        """,
    )
    batch_bytes = 50 * 3 * 9 * 14 * 4
    assert count == 2000 and held < 3 * batch_bytes


def test_a_photo_of_twelve_megapixels_shrinks(run, backend):
    corners = run(
        """
        import os
        os.makedirs("photos/a")
        transforms.ToPILImage()(torch.tensor([[0, 80], [160, 240]]).byte()).resize((4000, 3000), 0).save("photos/a/1.jpg")
        steps = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()])
        (torchvision.datasets.ImageFolder("photos", steps)[0][0][1, ::223, ::223] * 255).flatten().tolist()
        """,
        backend,
    )
    assert corners == pytest.approx([0, 80, 160, 240], abs=2)


def test_a_photo_of_108_megapixels_opens_with_no_warning(with_files, images):
    assert with_files(
        {"a.png": claiming_sides(images["grey.png"], 10_400)},
        """
        import warnings
        from torchvision._image_files import opened
        warnings.simplefilter("error")
        usual = Image.MAX_IMAGE_PIXELS
        with opened(open("a.png", "rb").read()) as image:
            pass
        image.size, Image.MAX_IMAGE_PIXELS == usual
        """,
    ) == ((10_400, 10_400), True)


def test_pictures_are_written_and_read_back(run, backend):
    assert run(
        """
        from torchvision.io import decode_image, read_image, write_jpeg
        shown = [KINDS["picture"](pixels(channels))._repr_png_() for channels in (1, 2, 3, 4)]
        torchvision.utils.save_image(pixels() / 255, "a.png")
        write_jpeg(torch.full((3, 9, 9), 77).byte(), "a.jpg", 95)
        (
            [torch.equal(decode_image(torch.tensor(list(png)).byte()), pixels(n)) for n, png in enumerate(shown, 1)],
            torch.equal(read_image("a.png"), pixels()),
            read_image("a.jpg", "GRAY").unique().tolist(),
        )
        """,
        backend,
    ) == ([True] * 4, True, [77])


def test_sixteen_bits_are_read_only_when_a_mode_is_asked_for(with_files, run, images):
    files = {name: images[name] for name in ("deep.png", "grey.png")}
    assert with_files(files, "read_in('deep.png', 'RGB') == read_in('grey.png', 'RGB')")
    with pytest.raises(RemoteError, match="deep.png.*16-bit.*mode='RGB'"):
        run("torchvision.io.read_image('deep.png')")

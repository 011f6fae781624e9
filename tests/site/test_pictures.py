"""matplotlib and borch_plot in the kernel: the outputs of one notebook, and then what needs the interface."""

import base64
import io
import textwrap
from concurrent.futures import ThreadPoolExecutor

import nbformat
import numpy as np
import pytest
from borch_notebook.kernel_files import write_kernel
from borch_notebook.run import run
from PIL import Image
from playwright.sync_api import expect

FONT = "data/fonts/Pretendard-Regular.ttf"
# An absent glyph is a box, so two titles of one length look the same without the font.
TITLED = """
    import io, matplotlib.pyplot as plt
    def saved(title, kind="png", **font):
        figure, file = plt.Figure((1.5, 0.5)), io.BytesIO()
        figure.text(0.1, 0.3, title, **font)
        figure.savefig(file, format=kind)
        return file.getvalue()
    def has_hangul(suffix="", **font):
        return saved("손실" + suffix, **font) != saved("곡선" + suffix, **font)
"""
CELLS = {
    "no magic": """
        import torch, matplotlib.pyplot as plt
        plt.rcParams["figure.figsize"] = 2, 2
        plt.imshow(torch.tensor([[[1.0, 0, 0]], [[0, 0, 1]]]));""",
    "retina": "%matplotlib inline\n%config InlineBackend.figure_format = 'retina'\nplt.imshow([[0], [1]]);",
    "svg": "%config InlineBackend.figure_format = 'svg'\nplt.plot([1, 2]);",
    "loop": """
        from IPython import display as shown
        from matplotlib_inline import backend_inline
        backend_inline.set_matplotlib_formats("svg")
        figure, axes = plt.subplots()
        for step in range(3):
            axes.cla()
            axes.set_title(f"step {step}")
            shown.display(figure)
            shown.clear_output(wait=True)""",
    "widget": "backend_inline.set_matplotlib_formats('png')\n%matplotlib widget\nplt.plot([1, 2]);",
    "notebook": "%matplotlib notebook\nplt.plot([1, 2]);",
    "TkAgg": "import matplotlib\nmatplotlib.use('TkAgg')\nplt.plot([1, 2]);",
    "tensors": """
        x = torch.tensor([3.0, 1, 1, 2])
        figure, axes = plt.subplots(1, 4)
        print(axes[0].hist(x, bins=2)[0], axes[1].scatter(x, x, c=x.long()).get_array())
        print([float(bar.get_height()) for bar in axes[2].bar(torch.arange(4), x)], axes[3].plot(list(x))[0].get_xydata()[:, 1])""",
    "3D, dates and formulas": r"""
        import datetime
        plt.subplot(121, projection="3d").plot(x, x, x)
        plt.subplot(122, title=r"$\sum_i \frac{1}{x_i}$").plot([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)], [1, 2]);""",
    "files": """
        import os
        plt.title("loss")
        for kind in ("png", "jpg", "pdf", "svg"):
            plt.savefig(f"plot.{kind}")
            print(open(f"plot.{kind}", "rb").read(4))
        with plt.rc_context({"ps.useafm": True}):
            plt.savefig("plot.ps")
        print("/l glyphshow" in open("plot.ps").read(), os.path.exists("/usr/share/fonts"))
        plt.close()""",
    "PIL": "from PIL import Image\ndisplay(Image.new('RGB', (3, 2), 'red'))",
    "borch_plot": """
        from borch_plot import heatmap, images, lines, scatter
        x.requires_grad_()
        display(images(torch.rand(4, 3, 5, 5), x), scatter(x, x, x), lines(x, y=x))
        heatmap(torch.eye(3))""",
    "fetch the font": TITLED + "    has_hangul();",
    "Korean": """
        import unicodedata
        print(has_hangul(), has_hangul(" $x^2$"), has_hangul(weight="bold"), has_hangul(family="serif"))
        print(*(b"Pretendard" in saved(title, kind) for title in ("손실", "손실 $x$") for kind in ("svg", "pdf")))
        plt.style.use("ggplot")
        print(has_hangul(), saved(unicodedata.normalize("NFD", "손실")) == saved("손실"))
        plt.rcdefaults()
        print(has_hangul())""",
    "Korean fonts": """
        from matplotlib import font_manager
        for name in ("Malgun Gothic", "NanumGothic", "AppleGothic", "맑은 고딕"):
            for key in ("font.family", "font.sans-serif"):
                with plt.rc_context({key: name}):
                    print(has_hangul(" −1"))
        font_manager.fontManager.addfont("/usr/share/fonts/truetype/nanum/NanumGothic.ttf")
        print(has_hangul(fontproperties=font_manager.FontProperties(fname="c:/Windows/Fonts/malgun.ttf")))
        own = font_manager.findfont("STIXGeneral")
        font_manager.fontManager.ttflist.append(font_manager.FontEntry(own, "NanumSquare", size="scalable"))
        print(font_manager.findfont("NanumSquare") == own)""",
    "absent font": "saved('a', family='Arial'), saved('b', family='Arial');",
    "floats": """
        import warnings
        with warnings.catch_warnings(record=True, action="always") as caught:
            matplotlib.ft2font.FT2Image(2.0, 2.0)
            matplotlib.cm.get_cmap("gray")
        print([str(warning.message).split()[1] for warning in caught])""",
    "animation": """
        from matplotlib import animation
        figure, drawn = plt.figure(figsize=(1, 1)), []
        moving = animation.FuncAnimation(figure, lambda i: drawn.append(figure.text(i / 4, 0.5, "x")), 3)
        moving.save("moving.gif")
        print(Image.open("moving.gif").n_frames)
        drawn.clear()
        for attempt in (moving.to_html5_video, lambda: moving.save("a.mp4"), lambda: moving.save("a.mp4", animation.FFMpegWriter())):
            try:
                attempt()
            except RuntimeError as error:
                print("cannot run ffmpeg" in str(error), len(drawn))
        plt.close()""",
}


def outputs_of(sources, folder, site=None):
    cells = [nbformat.v4.new_code_cell(textwrap.dedent(source).strip()) for source in sources]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(run, nbformat.v4.new_notebook(cells=cells), folder, site, "cpu", 400, True).result()
    return [cell.outputs for cell in cells]


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    return dict(zip(CELLS, outputs_of(CELLS.values(), tmp_path_factory.mktemp("beside")), strict=True))


def picture(output):
    return Image.open(io.BytesIO(base64.b64decode(output.data["image/png"]))).convert("RGB")


def test_a_figure_shows_at_the_end_of_its_cell(outputs):
    (shown,) = outputs["no magic"]
    pixels = np.asarray(picture(shown))
    (red_rows, _), (blue_rows, _) = (
        (pixels == colour).all(2).nonzero() for colour in ([255, 0, 0], [0, 0, 255])
    )
    assert len(red_rows) > 1000 and red_rows.max() < blue_rows.min()


def test_formats(outputs):
    (plain,), (retina,), (svg,), (last,) = (outputs[name] for name in ("no magic", "retina", "svg", "loop"))
    assert picture(retina).height // 2 == retina.metadata["image/png"]["height"] > 0.9 * picture(plain).height
    assert set(svg.data) == {"image/svg+xml", "text/plain"}
    assert "step 2" in last.data["image/svg+xml"]


@pytest.mark.parametrize("name", ["widget", "notebook", "TkAgg"])
def test_an_interactive_back_end_gives_still_pictures_and_says_so(outputs, name):
    word, shown = outputs[name]
    assert f"'{name}' back end does not work here" in word.text and picture(shown).width > 100


def test_tensors_are_plotted_as_arrays(outputs):
    printed, shown = outputs["tensors"]
    assert (
        printed.text == "[2. 2.] [3. 1. 1. 2.]\n[3.0, 1.0, 1.0, 2.0] [3. 1. 1. 2.]\n"
        and picture(shown).width > 100
    )


def test_nothing_stray_is_printed(outputs):
    assert [output.output_type for output in outputs["3D, dates and formulas"]] == ["display_data"]


def test_each_picture_of_borch_plot_shows_once(outputs):
    assert [set(output.data) for output in outputs["borch_plot"]] == [{"text/html", "text/plain"}] * 4


def test_display_shows_a_pil_image(outputs):
    assert picture(*outputs["PIL"]).getcolors() == [(6, (255, 0, 0))]


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("files", "b'\\x89PNG'\nb'\\xff\\xd8\\xff\\xe0'\nb'%PDF'\nb'<?xm'\nTrue False\n"),
        ("Korean", "True True True True\nTrue True True True\nTrue True\nTrue\n"),
        ("Korean fonts", "True\n" * 10),
        ("absent font", "findfont: Font family 'Arial' not found.\n"),
        ("floats", "['get_cmap']\n"),
        ("animation", "3\n" + "True 0\n" * 3),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_prints_this_and_nothing_else(outputs, name, printed):
    assert [output.get("text", output) for output in outputs[name]] == [printed]


def test_a_plot_draws_without_the_korean_font_and_the_next_cell_tries_again(tmp_path):
    write_kernel(site := tmp_path / "site")
    (site / FONT).unlink()
    (tmp_path / "beside").mkdir()
    source = "import matplotlib.pyplot as plt\nplt.title('손실')\nplt.xlabel('단계');"
    for *notices, shown in outputs_of([source] * 2, tmp_path / "beside", site):
        assert "".join(notice.text for notice in notices).count("for want of its font") == 1
        assert picture(shown).width > 100


@pytest.fixture(scope="module")
def plotting(lab):
    lab.run("""
        %matplotlib inline
        import ipywidgets, torch, matplotlib.pyplot as plt
        plt.rcParams.update({"figure.figsize": (1, 1), "savefig.bbox": None})
        def draw(width):
            plt.figure(figsize=(width, 1)).add_axes((0, 0, 1, 1)).imshow(torch.rand(2, 2), aspect="auto")
            plt.axis("off")""")
    return lab


def expect_one_picture(cell, inches):
    """The inline back end pads a figure by a tenth of an inch."""
    expect(cell.locator("img")).to_have_js_property("naturalWidth", inches * 100 + 20)


@pytest.mark.long
def test_interact_redraws_one_figure(plotting):
    cell = plotting.start("ipywidgets.interact(draw, width=[1, 2, 3]);")
    expect_one_picture(cell, 1)
    for width in (2, 3, 1, 2):
        cell.get_by_role("combobox").select_option(str(width))
        expect_one_picture(cell, width)
    assert plotting.run("plt.get_fignums()") == "[]"


def test_a_button_draws_into_an_output_again_and_again(plotting):
    cell = plotting.start("""
        button, output, clicks = ipywidgets.Button(description="Draw"), ipywidgets.Output(), []
        @button.on_click
        @output.capture(clear_output=True, wait=True)
        def redraw(_):
            clicks.append(1)
            draw(1 + len(clicks) // 25)
            plt.show()
        display(button, output)""")
    cell.get_by_role("button", name="Draw").click()
    expect_one_picture(cell, 1)
    cell.get_by_role("button", name="Draw").evaluate(
        "button => { for (let i = 0; i < 24; i++) button.click() }"
    )
    expect_one_picture(cell, 2)


def test_an_animation_plays_with_nothing_from_another_origin(plotting):
    cell = plotting.start("""
        from IPython.display import HTML
        from matplotlib.animation import FuncAnimation
        figure = plt.figure()
        moving = FuncAnimation(figure, lambda i: figure.text(i / 4, 0.5, "x"), 3, repeat=False)
        plt.close()
        HTML(moving.to_jshtml())""")
    expect(cell.locator(".anim-slider")).to_have_attribute("max", "2")
    first = cell.locator("img").get_attribute("src")
    play = cell.get_by_role("button", name="Play", exact=True)
    expect(play).to_have_text("►")
    play.click()
    expect(cell.locator(".anim-slider")).to_have_value("2")
    assert cell.locator("img").get_attribute("src") != first and not plotting.foreign


def test_a_curve_redraws_while_the_cell_runs_and_once_more_at_its_end(lab):
    cell = lab.start("""
        import time, borch_plot
        curve = borch_plot.Curve()
        curve.add(loss=3); input(); time.sleep(0.6); curve.add(loss=2); curve.add(loss=0.125)""")
    expect(cell.locator("img")).to_be_visible()
    first = cell.locator("img").get_attribute("src")
    cell.locator(".jp-Stdin-input").press("Enter")
    lab.finish(cell)
    drawn = [
        base64.b64decode(url.partition(",")[2]) for url in (first, cell.locator("img").get_attribute("src"))
    ]
    assert b"loss 3" in drawn[0] and b"loss 0.125" in drawn[1]


def test_four_panels_wrap_at_their_full_size(lab):
    cell = lab.start("import borch_plot; borch_plot.Curve('<b>$a$').add(a=1, b=2, c=3, d=4)")
    assert lab.finish(cell) == "<b>$a$"
    boxes = [panel.bounding_box() for panel in cell.locator("img").all()]
    assert [box["width"] for box in boxes] == [380] * 4 and boxes[0]["y"] < boxes[3]["y"]

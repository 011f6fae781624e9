"""The manual's page on the libraries, whose examples need a site that has them."""

from harness.manual import LIBRARIES_PAGE, examples_in


def test_the_examples_print_what_the_page_shows(kernel):
    examples = examples_in(LIBRARIES_PAGE)
    assert len(examples) > 3
    for code, expected in examples:
        kernel.shown.clear()
        kernel.cell(code)
        if expected:
            assert (
                "".join(bundle["text"] for _, bundle in kernel.shown if bundle.get("name") == "stdout")
                == expected
            )

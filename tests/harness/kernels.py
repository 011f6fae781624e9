"""Kernels on one store with no interface around them, for tests that run many cells."""

import itertools
import textwrap

START = """async (name) => {
  const { start } = await import(new URL("run.js", location).href);
  const printed = [];
  const report = ({ kernelMessage }) => kernelMessage?.type === "stream" && printed.push(kernelMessage.bundle.text);
  const run = await start("cpu", { url: "", files: [] }, report, "");
  window[name] = async (code) => {
    const { status, evalue } = await run(code);
    return [status, evalue, printed.splice(0).join("")];
  };
}"""
_names = (f"kernel{number}" for number in itertools.count())


class Kernel:
    def __init__(self, lab):
        self.page, self.name = lab.page, next(_names)
        if not self.page.url.endswith("icon.svg"):
            self.page.goto(f"{lab.url}borch/icon.svg")
        self.page.evaluate(START, self.name)

    def start(self, source):
        script = "([name, code]) => { window[name].running = window[name](code); }"
        self.page.evaluate(script, [self.name, textwrap.dedent(source).strip()])

    def finish(self):
        """Returns what the cell printed, and fails if it raised."""
        status, error, printed = self.page.evaluate("(name) => window[name].running", self.name)
        assert status == "ok", f"{printed[-2000:]}{error}"
        return printed.strip()

    def run(self, source):
        self.start(source)
        return self.finish()

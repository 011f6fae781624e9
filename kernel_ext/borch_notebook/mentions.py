"""What one notebook or script names: modules, packages, data sets, weights, models, addresses and other scripts."""

import ast
import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from . import cell_source

MOST_VALUES = 50
ADDRESS = re.compile(r"https?://(?!localhost\b|127\.)[^\s/{}$]+/[^\s{}$]+")
# Elsewhere than in a download's own call, only an address that ends as a file does is taken for one.
FILE_ADDRESS = re.compile(r"https?://[^/]+/[^?#]*\.(?!html?\b|git\b)[a-z]\w{0,10}(\?.*)?", re.I)
DOWNLOADERS = re.compile(r".*(urlopen|urlretrieve|(requests|httpx)\.get|download_\w+|_from_url|\.read_csv)")
DATA_SET = re.compile(r"torchvision\.datasets\.(?:[a-z]+\.)?([A-Z]\w*)")
MODEL = re.compile(r"torchvision\.models\.(?:[a-z]\w*\.)?([a-z]\w*)")
WEIGHTS = re.compile(r"(?:torchvision\.models\.(?:\w+\.)?)?(\w+)_Weights\.([A-Z]\w*)")
TIMM_MODEL = re.compile(r"hf[-_]hub:.+|\w+\.[\w.-]+")
PIP_INSTALL = re.compile(r"(?:uv |\S*(?:python|executable)\S* -m )?pip3? (?:-\S+ )*install")
LISTING = re.compile(r"(?:-r|--requirement[= ])\s*(\S+)")
PIP_OPTIONS_WITH_VALUE = {
    *("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "-c", "--constraint"),
    *("-e", "--editable", "-t", "--target", "--upgrade-strategy", "--progress-bar", "--no-binary"),
}


@dataclass
class Mentions:
    modules: set[str] = field(default_factory=set)
    """By their full names, with a relative import's dots. `from a import b` gives `a.b`."""
    optional_modules: set[str] = field(default_factory=set)
    """The code has a plan for when these are missing."""
    packages: set[Requirement] = field(default_factory=set)
    requirement_files: set[str] = field(default_factory=set)
    data_sets: set[str] = field(default_factory=set)
    """The names of classes, any of which may be a data set's."""
    weights: set[tuple[str, str]] = field(default_factory=set)
    addresses: set[str] = field(default_factory=set)
    models: set[str] = field(default_factory=set)
    """Each is a name on the Hugging Face Hub, or a folder."""
    saved_models: set[str] = field(default_factory=set)
    """The folders that it saves models in."""
    scripts: set[str] = field(default_factory=set)
    """The files that it runs."""
    made: dict[str, str] = field(default_factory=dict)
    """The files that it writes or downloads, with their text where that is known."""
    extends_path: bool = False


def requirement(text: str) -> Requirement | None:
    """None for an option, a path or an address. What follows the name is dropped if it makes no sense."""
    named = re.fullmatch(r"([A-Za-z0-9][\w.-]*)(?<!\.whl)\s*([\[<>=!~;#][^@]*)?", text.strip())
    for attempt in named.group(0, 1) if named else ():
        with contextlib.suppress(InvalidRequirement):
            return Requirement(attempt)
    return None


class _Reader(ast.NodeVisitor):
    """Reads cells in order, and follows names just far enough to see through `url = BASE + name`."""

    def __init__(self) -> None:
        self.found = Mentions()
        self._imported: dict[str, str] = {}
        self._starred: list[str] = []
        self._assigned: dict[str, list[object]] = defaultdict(list)
        self._modules = self.found.modules
        self._own_classes: set[str] = set()

    def _values(self, node: ast.AST | None) -> list[object]:
        """The constants that an expression may be. A list stands for each of its items."""
        match node:
            case ast.Constant(value):
                return [value]
            case ast.Name(name):
                return self._assigned[name]
            case ast.List(items) | ast.Tuple(items):
                return [value for item in items for value in self._values(item)]
            case ast.IfExp(_, one, other):
                return self._values(one) + self._values(other)
            case ast.FormattedValue(value, format_spec=None):
                return self._values(value)
            case ast.BinOp(left, ast.Add(), right):
                return self._joined([left, right])
            case ast.JoinedStr(parts):
                return self._joined(parts)
        return []

    def _joined(self, parts: Iterable[ast.AST]) -> list[object]:
        choices = itertools.islice(itertools.product(*map(self._values, parts)), MOST_VALUES)
        return [text for choice in choices if len(text := "".join(map(str, choice))) < 2000]

    def _texts(self, nodes: Iterable[ast.AST]) -> list[str]:
        return [value for node in nodes for value in self._values(node) if isinstance(value, str)]

    def _full_names(self, node: ast.AST) -> list[str]:
        match node:
            case ast.Name(name) if name in self._imported:
                return [self._imported[name]]
            case ast.Name(name):
                return [name, *(f"{module}.{name}" for module in self._starred)]
            case ast.Attribute(value, name):
                return [f"{parent}.{name}" for parent in self._full_names(value)]
        return []

    def _bind(self, target: ast.AST, value: ast.AST | None) -> None:
        if isinstance(target, ast.Name):
            self._assigned[target.id] = self._values(value)[:MOST_VALUES]

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self._modules.add(alias.name)
            if alias.asname:
                self._imported[alias.asname] = alias.name

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        prefix = "." * node.level + (f"{node.module}." if node.module else "")
        for alias in node.names:
            self._modules.add(prefix + alias.name)
            self._imported[alias.asname or alias.name] = prefix + alias.name
            if alias.name == "*":
                self._starred.append(prefix.removesuffix("."))

    def visit_Try(self, node: ast.Try) -> None:
        outer = self._modules
        caught = " ".join(ast.unparse(one.type) if one.type else "Exception" for one in node.handlers)
        if re.search("ImportError|ModuleNotFoundError|Exception", caught):
            self._modules = self.found.optional_modules
        try:
            for statement in node.body:
                self.visit(statement)
        finally:
            self._modules = outer
        for part in (*node.handlers, *node.orelse, *node.finalbody):
            self.visit(part)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.generic_visit(node)
        self._own_classes.add(node.name)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.generic_visit(node)
        for target in node.targets:
            self._bind(target, node.value)

    def visit_For(self, node: ast.For) -> None:
        self._bind(node.target, node.iter)
        self.generic_visit(node)

    def visit_arguments(self, node: ast.arguments) -> None:
        for argument, default in itertools.zip_longest(reversed(node.args), reversed(node.defaults)):
            if argument and default:
                self._assigned[argument.arg] = self._values(default)
        self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> None:
        keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        first = self._texts(node.args[:1])
        for name in self._full_names(node.func):
            # Helpers pass torchvision's classes on, or wrap them under the same name, as d2l does.
            if name.rpartition(".")[2] not in self._own_classes:
                self.found.data_sets.add(name.rpartition(".")[2])
            if name in ("importlib.import_module", "__import__"):
                self._modules.update(first)
            elif name in ("importlib.metadata.version", "importlib_metadata.version"):
                self.found.packages.update(filter(None, map(requirement, first)))
            elif DOWNLOADERS.fullmatch(name):
                urls = self._texts([*node.args[:1], *keywords.values()])
                self.found.addresses.update(filter(ADDRESS.fullmatch, urls))
            elif model := MODEL.fullmatch(name):
                by_name = model[1] == "get_model"
                chosen = keywords.get("weights") or keywords.get("pretrained")
                self._note_weights(
                    first if by_name else [model[1]], chosen or next(iter(node.args[by_name:]), None)
                )
        self._note_models(node, keywords)
        self.generic_visit(node)

    def _note_models(self, call: ast.Call, keywords: dict[str | None, ast.expr]) -> None:
        def given(positions: slice, *names: str) -> list[str]:
            return self._texts(
                [*call.args[positions], *(keywords[name] for name in names if name in keywords)]
            )

        first, name = slice(1), next(iter(self._full_names(call.func)), getattr(call.func, "attr", ""))
        if name.endswith("from_pretrained"):
            # peft's takes the model to adapt first.
            self.found.models.update(given(slice(2), "pretrained_model_name_or_path", "model_id"))
        elif name == "transformers.pipeline":
            self.found.models.update(given(slice(1, 2), "model", "tokenizer"))
        elif name.endswith(("hf_hub_download", "snapshot_download")) and "repo_type" not in keywords:
            self.found.models.update(given(first, "repo_id"))
        elif name == "timm.create_model" and True in self._values(keywords.get("pretrained")):
            # With no tag after a dot, only timm knows which weights it will ask for.
            for model in filter(TIMM_MODEL.fullmatch, given(first, "model_name")):
                self.found.models.add(model.partition(":")[2] or f"timm/{model}")
        elif name.endswith(("save_pretrained", "save_model", "TrainingArguments")):
            self.found.saved_models.update(given(first, "save_directory", "output_dir"))

    def _note_weights(self, models: list[str], chosen: ast.AST | None) -> None:
        for value in self._values(chosen):
            if isinstance(value, str) and (weights := WEIGHTS.fullmatch(value)):
                self.found.weights.add((weights[1].lower(), weights[2]))
            elif value is True or isinstance(value, str):
                version = value if isinstance(value, str) else "IMAGENET1K_V1"
                self.found.weights.update((model.lower(), version) for model in models)

    def generic_visit(self, node: ast.AST) -> None:
        for name in self._full_names(node):
            self.found.extends_path |= name == "sys.path"
            if data_set := DATA_SET.fullmatch(name):
                self.found.data_sets.add(data_set[1])
            elif name.startswith("torchvision.") and (weights := WEIGHTS.fullmatch(name)):
                self.found.weights.add((weights[1].lower(), weights[2]))
        if isinstance(node, ast.Constant | ast.BinOp | ast.JoinedStr):
            urls = filter(ADDRESS.fullmatch, self._texts([node]))
            self.found.addresses.update(filter(FILE_ADDRESS.fullmatch, urls))
        super().generic_visit(node)

    def _expanded(self, word: str) -> list[str]:
        """What a word of a shell line may be, once IPython has put in `{name}` and `$name`."""
        pieces = re.split(r"\$?\{(\w+)\}|\$(\w+)", word)
        nodes = [ast.Name(piece) if i % 3 else ast.Constant(piece) for i, piece in enumerate(pieces) if piece]
        return [str(text) for text in self._joined(nodes)]

    def read_command(self, words: list[str], is_conditional: bool) -> None:
        program, *arguments = words
        if pip := PIP_INSTALL.match(" ".join(words)):
            self._read_pip(words[len(pip[0].split()) :], is_conditional)
        elif program in ("wget", "curl"):
            urls = (text for word in arguments for text in self._expanded(word))
            self.found.addresses.update(filter(ADDRESS.fullmatch, urls))
        elif program in ("load_ext", "reload_ext"):
            self.found.optional_modules.update(arguments)
        elif re.fullmatch(r"run|python[\d.]*|\{sys.executable\}", program):
            if arguments[:1] == ["-m"]:
                self.found.modules.update(arguments[1:2])
            if program == "run":
                arguments += [f"{word}.py" for word in arguments if not word.startswith("-")]
            self.found.scripts.update([word for word in arguments if word.endswith(".py")][:1])

    def _read_pip(self, words: list[str], is_conditional: bool) -> None:
        for before, word in itertools.pairwise(["", *words]):
            if re.match(r"\d?>", word):
                break
            if before in ("-r", "--requirement", "-qr"):
                self.found.requirement_files.add(word)
            elif listing := LISTING.fullmatch(word):
                self.found.requirement_files.add(listing[1])
            elif before not in PIP_OPTIONS_WITH_VALUE:
                for wanted in filter(None, map(requirement, self._expanded(word))):
                    # Such a line is for when the package is missing, so any version that is there will do.
                    if is_conditional:
                        wanted.specifier = SpecifierSet()
                    self.found.packages.add(wanted)


def read(sources: Iterable[str]) -> Mentions:
    """`sources` are a notebook's code cells, or the one text of a script."""
    reader = _Reader()
    for cell in map(cell_source.parse, sources):
        for statement in cell.statements:
            # One that is nested too deeply, or holds a number too long to print, costs only itself.
            with contextlib.suppress(RecursionError, ValueError):
                reader.visit(statement)
        for words in cell.commands:
            reader.read_command(words, is_conditional=False)
        for words in cell.conditional_commands:
            reader.read_command(words, is_conditional=True)
        if cell.writes:
            reader.found.made[cell.writes] = reader.found.made.get(cell.writes, "") + f"{cell.text}\n"
    for address in reader.found.addresses:
        reader.found.made.setdefault(address.rpartition("/")[2], "")
    return reader.found


def read_requirements(text: str) -> Mentions:
    """`text` is a requirements file's."""
    lines = [re.sub(r"(^|\s)(#|--hash|\\).*", "", line).strip() for line in text.splitlines()]
    return Mentions(
        packages=set(filter(None, map(requirement, lines))),
        requirement_files={listing[1] for listing in map(LISTING.fullmatch, lines) if listing},
    )

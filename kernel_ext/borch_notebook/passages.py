"""Finds what a reader reads in a notebook, as against what runs, and rewrites it passage by passage."""

import ast
import contextlib
import io
import json
import re
import tokenize
from collections.abc import Callable, Iterator

from .notebooks import Notebook

Reword = Callable[[str], str]

FIELD = re.compile(r"\{\d+\}")
"""Stands for an f-string's expression, so that a passage holds no code."""
# Functions whose plain arguments are shown, and keywords that are shown whatever takes them.
SHOWING = {"print", "check", "AssertionError", "Curve", "title", "xlabel", "ylabel", "set_title"}
SHOWN_KEYWORDS = {"label", "title", "x_label"}
DIRECTIVE = re.compile(r"(fmt|noqa|type)\b")


def _reworded(passage: str, reword: Reword) -> str:
    """What has no word outside its tags is the same in every language."""
    return reword(passage) if re.search(r"[^\W\d_]{2}", re.sub("<[^>]*>", "", passage)) else passage


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _shown_by(node: ast.AST) -> Iterator[ast.expr | None]:
    match node:
        case ast.Assert(msg=shown) | ast.FunctionDef(body=[ast.Expr(value=shown), *_]):
            yield shown
        case ast.keyword(arg=name, value=shown) if name in SHOWN_KEYWORDS:
            yield shown
        case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called)) if called in SHOWING:
            yield from node.args


def _reworded_string(node: ast.expr, written: str, reword: Reword) -> str:
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    passage, fields = "", dict[str, str]()
    for part in parts:
        if isinstance(part, ast.Constant):
            passage += str(part.value)
        else:
            passage += (field := f"{{{len(fields)}}}")
            fields[field] = ast.unparse(part)
    if (said := _reworded(passage, reword)) == passage:
        return written
    literal = _quoted(said)
    if not fields:
        return f'""{literal}""' if written.startswith('"""') else literal
    return "f" + re.sub(rf"{FIELD.pattern}|[{{}}]", lambda found: fields.get(found[0], 2 * found[0]), literal)


def _with_strings(source: str, tree: ast.AST, reword: Reword) -> str:
    strings = [
        node
        for parent in ast.walk(tree)
        for node in _shown_by(parent)
        if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))
    ]
    # Python counts columns in bytes.
    content, rewritten, done = source.encode(), "", 0
    lines = content.splitlines(keepends=True)
    for node in sorted(strings, key=lambda node: (node.lineno, node.col_offset)):
        start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
        if start >= done:
            written = ast.get_source_segment(source, node) or ""
            rewritten += content[done:start].decode() + _reworded_string(node, written, reword)
            done = start + len(written.encode())
    return rewritten + content[done:].decode()


def _comment(text: str, reword: Reword) -> str:
    return text if DIRECTIVE.match(text) else " ".join(_reworded(text, reword).splitlines())


def _with_comments(source: str, reword: Reword) -> str:
    lines = source.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT and token.string.startswith("# "):
            row, column = token.start
            lines[row - 1] = f"{lines[row - 1][:column]}# {_comment(token.string[2:], reword)}"
    return "\n".join(lines)


def _in_code(source: str, reword: Reword) -> str:
    if source.startswith("%%borchjs"):
        logged = re.sub(
            r'(?<=console\.log\()"([^"\\]*)"', lambda found: _quoted(_reworded(found[1], reword)), source
        )
        return re.sub(r"(?<=\s// ).+", lambda found: _comment(found[0], reword), logged)
    # A cell with other magics is not Python, and stays as it is.
    with contextlib.suppress(SyntaxError):
        return _with_comments(_with_strings(source, ast.parse(source), reword), reword)
    return source


def _in_markdown(source: str, reword: Reword) -> str:
    def one(found: re.Match[str]) -> str:
        opening, code, closing = found.groups()
        if opening is None:
            return _reworded(found[0], reword)
        return opening + (_in_code(code, reword) if opening == "```python\n" else code) + closing

    return re.sub(r"(?m)^(```.*\n)((?s:.*?))(\n```)$|\S.*", one, source)


def reword_all(notebook: Notebook, reword: Reword) -> None:
    """A passage is a line of a text cell, a comment, a docstring, or a string that the code shows."""
    for cell in notebook.cells:
        if rewrite := {"code": _in_code, "markdown": _in_markdown}.get(cell.cell_type):
            cell.source = rewrite(cell.source, reword)

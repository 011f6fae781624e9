"""What a command is: how it is declared, and what it is given when it runs."""

import contextlib
import dataclasses
import getopt
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from .paths import check_final_slash
from .streams import Streams, encoded

if TYPE_CHECKING:
    from .interpreter import Shell


@dataclasses.dataclass(frozen=True)
class Host:
    """What the shell needs from the kernel."""

    parse: Callable[[str], str]
    """The source's syntax tree, as JSON."""
    pip: Callable[[list[str]], int]
    explain: Callable[[BaseException], BaseException]
    """Fits an exception for showing to the user."""
    await_storage: Callable[[], None]
    """Ends the script unless all that was written is stored. What removes a file calls it first."""


class Unsupported(Exception):
    """Bash would run it and we cannot. It ends the whole script, since the rest may depend on it."""

    outcome = "Nothing after it was run"
    status = 2


class Failure(Exception):
    """Ends one command, with a message and its usual status for an error."""


class Exit(Exception):
    """Ends the shell or subshell."""

    def __init__(self, status: int) -> None:
        self.status = status


def reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


class Options(dict[str, list[str]]):
    """The values that each option was given, under its first spelling."""

    def __init__(self) -> None:
        self.order: list[str] = []

    def add(self, name: str, value: str) -> None:
        self.setdefault(name, []).append(value)
        self.order.append(name)

    def value(self, name: str, default: str = "") -> str:
        return self.get(name, [default])[-1]

    def number(self, name: str, default: int) -> int:
        return integer(self.value(name, str(default)))

    def last_of(self, *names: str) -> str | None:
        return next((name for name in reversed(self.order) if name in names), None)


def integer(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise Failure(f"invalid number: '{text}'") from None


@dataclasses.dataclass(frozen=True)
class Command:
    run: Callable[["Process"], int | None]
    options: str | None
    """As in "r|R|recursive n|lines= color=?". With None, every argument is an operand."""
    rewrite: Callable[[list[str]], list[str]] = list
    """Turns the command's own peculiar spellings into getopt's, and may refuse some."""
    error_status: int = 1

    def parse(self, name: str, arguments: list[str]) -> tuple[Options, list[str]]:
        options, arguments = Options(), self.rewrite(arguments)
        if self.options is None:
            return options, arguments
        short, long, names = "", [], {}
        for declared in self.options.split():
            spellings, equals, optional = declared.partition("=")
            for spelling in spellings.split("|"):
                names[spelling] = spellings.partition("|")[0]
                if len(spelling) == 1:
                    short += spelling + ":" * len(equals)
                else:
                    long.append(spelling + equals + optional)
        try:
            given, operands = getopt.gnu_getopt(arguments, short, long)
        except getopt.GetoptError as error:
            if error.opt in names:
                raise Failure(error.msg) from None
            offered = " ".join(_dashed(option) for option in dict.fromkeys(names.values()))
            refuse_option(name, _dashed(error.opt), offered)
        for option, value in given:
            options.add(names[option.lstrip("-")], value)
        return options, operands


def _dashed(option: str) -> str:
    return f"-{option}" if len(option) == 1 else f"--{option}"


def refuse_option(name: str, option: str, offered: str) -> NoReturn:
    raise Unsupported(
        f"{name}: {option} is not supported in a browser tab. It takes {offered or 'no option'}"
    )


COMMANDS: dict[str, Command] = {}


def command(names: str, options: str | None = "", **details: Any) -> Callable[[Any], Any]:
    def register(run: Callable[["Process"], int | None]) -> Any:
        COMMANDS.update(dict.fromkeys(names.split(), Command(run, options, **details)))
        return run

    return register


def check_options(name: str, arguments: list[str]) -> None:
    """Raises only for what we lack. A mistake is for the command itself to report, when it runs."""
    with contextlib.suppress(Failure):
        COMMANDS[name].parse(name, arguments)


class Process:
    """One run of a command."""

    def __init__(self, shell: "Shell", streams: Streams, name: str, arguments: list[str]) -> None:
        self.shell, self.streams, self.name, self.arguments = shell, streams, name, arguments
        self.stdin, self.stdout, self.stderr = streams
        self.options = Options()
        self.operands: list[str] = []
        self.status = 0
        self._command = COMMANDS[name]

    def run(self) -> int:
        status = None
        with self.trying():
            self.options, self.operands = self._command.parse(self.name, self.arguments)
            status = self._command.run(self)
        return self.status if status is None else status

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def needs_operands(self) -> list[str]:
        if not self.operands:
            raise Failure("missing operand")
        return self.operands

    def print(self, text: str = "", end: str = "\n") -> None:
        self.stdout.write(encoded(text + end))

    def warn(self, message: str) -> None:
        self.stderr.write(encoded(f"{self.name}: {message}\n"))

    def complain(self, message: str, status: int | None = None) -> None:
        self.warn(message)
        self.status = status or self._command.error_status

    @contextlib.contextmanager
    def trying(self, subject: str | None = None) -> Iterator[None]:
        """Reports an error, after which the command goes on with its next operand."""
        try:
            yield
        except Failure as failure:
            self.complain(str(failure))
        except OSError as error:
            subject = subject or error.filename
            self.complain(f"{subject}: {reason(error)}" if subject else reason(error))

    def open(self, path: str) -> Any:
        return contextlib.nullcontext(self.stdin) if path in ("-", "/dev/stdin") else open(path, "rb")

    @contextlib.contextmanager
    def create(self, path: str) -> Iterator[Any]:
        """Writes a whole file or none: after an error or Stop, the name holds what it held before."""
        if path in ("-", "/dev/stdout"):
            yield self.stdout
            return
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                yield device
            return
        check_final_slash(path)
        draft = tempfile.mktemp(".part", dir=os.path.dirname(path) or ".") if os.path.exists(path) else path
        try:
            with open(draft, "xb") as file:
                yield file
            if draft != path:
                os.replace(draft, path)
        except BaseException:
            with contextlib.suppress(OSError):
                os.remove(draft)
            raise

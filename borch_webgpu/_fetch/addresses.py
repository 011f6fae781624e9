"""Which spellings name the same file on the web."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

GITHUB_FILES = "https://raw.githubusercontent.com/"
GITHUB_LARGE_FILES = "https://media.githubusercontent.com/media/"
_GITHUB_LINK = re.compile(
    r"https?://(?:www\.)?github\.com/([^/]+/[^/]+)/(?:raw/([^?#]+)|blob/([^?#]+)\?raw=\w+)", re.IGNORECASE
)


def direct(url: str) -> str:
    """Skips the redirect of GitHub's raw links, which a browser may not follow. Their target allows CORS."""
    link = _GITHUB_LINK.match(url)
    return f"{GITHUB_FILES}{link[1]}/{link[2] or link[3]}" if link else url


def identity(url: str) -> tuple[object, ...]:
    """Equal for two spellings of one address."""
    parts = urlsplit(direct(url))
    path, query = unquote(parts.path) or "/", parse_qsl(parts.query, keep_blank_values=True)
    if parts.hostname == "raw.githubusercontent.com":
        path = re.sub(r"^(/[^/]+/[^/]+)/refs/(?:heads|tags)/", r"\1/", path)
    if parts.hostname == "huggingface.co":
        query = [(name, value) for name, value in query if name != "download"]
    port = None if parts.port == {"http": 80, "https": 443}.get(parts.scheme) else parts.port
    return parts.hostname, port, path, *sorted(query, key=lambda pair: pair[0])

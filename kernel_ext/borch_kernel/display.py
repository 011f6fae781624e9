"""`display` sends a picture's bytes as base64, as Jupyter does. The stock kernel does so only for a cell's value."""

import base64
from typing import Any


def install(publisher: Any) -> None:
    publish = publisher.publish

    def publish_as_text(data: dict[str, Any], *args: Any, **options: Any) -> None:
        encoded = {
            kind: base64.b64encode(content).decode() if isinstance(content, bytes) else content
            for kind, content in data.items()
        }
        publish(encoded, *args, **options)

    publisher.publish = publish_as_text

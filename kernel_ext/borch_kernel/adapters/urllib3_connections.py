"""urllib3 keeps to `http.client`, as on a desktop. Its own back end for browsers knows nothing of the site's copies."""

import logging
from types import ModuleType

from .http_client import connect


def adapt(module: ModuleType) -> None:
    if module.__name__ == "urllib3.contrib.emscripten":
        vars(module).update(inject_into_urllib3=lambda: None)
        return
    module.HTTPConnection.connect = module.HTTPSConnection.connect = connect
    # There is no socket to keep alive, and the browser always checks certificates.
    module.HTTPConnection.is_connected = False
    module.HTTPConnection.is_verified = True
    # `http_client` sends Content-Length beside chunks on purpose.
    logging.getLogger("urllib3.response").addFilter(
        lambda record: "both Content-Length" not in record.getMessage()
    )

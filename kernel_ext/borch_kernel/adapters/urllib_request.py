"""urllib fetches through `http.client`. Here it learns of what the browser did on the way."""

import functools
from types import ModuleType
from typing import Any
from urllib.error import ContentTooShortError, URLError

from torch._fetch import quietly

from .http_client import redirected_to


def adapt(module: ModuleType) -> None:
    plain_open, plain_retrieve = module.AbstractHTTPHandler.do_open, module.urlretrieve

    def do_open(handler: Any, *args: Any, **keywords: Any) -> Any:
        try:
            response = plain_open(handler, *args, **keywords)
        except ConnectionError as error:
            raise URLError(error) from None
        response.url = redirected_to(response) or response.url
        return response

    @functools.wraps(plain_retrieve)
    def urlretrieve(url: str, filename: Any = None, reporthook: Any = None, data: Any = None) -> Any:
        with quietly(reporthook is not None):
            try:
                return plain_retrieve(url, filename, reporthook, data)
            except ContentTooShortError as error:
                # The length counted compressed bytes. A download that broke off raises another error.
                return error.content

    module.AbstractHTTPHandler.do_open = do_open
    vars(module).update(urlretrieve=urlretrieve)

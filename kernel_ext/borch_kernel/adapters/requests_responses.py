"""requests fetches through urllib3. Here it learns where the browser's redirects led."""

from types import ModuleType
from typing import Any

from .http_client import redirected_to


def adapt(module: ModuleType) -> None:
    plain_build = module.HTTPAdapter.build_response

    def build_response(adapter: Any, req: Any, resp: Any) -> Any:
        response = plain_build(adapter, req, resp)
        response.url = redirected_to(getattr(resp, "_original_response", None)) or response.url
        return response

    module.HTTPAdapter.build_response = build_response

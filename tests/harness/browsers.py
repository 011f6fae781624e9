"""Starts the system's Chromium or its stock Firefox, with a profile that outlives the browser."""

import contextlib
import shutil
import socket
from pathlib import Path

import pytest
from borch_notebook.browser import launch_options

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# Firefox brings no software adapter of its own.
VULKAN_DRIVERS = Path("/usr/share/vulkan/icd.d")
needs_firefox = pytest.mark.skipif(
    not (FIREFOX and VULKAN_DRIVERS.is_dir()), reason="needs Firefox and a Vulkan driver"
)
BROWSERS = ["chromium", pytest.param("firefox", marks=needs_firefox)]
# Firefox draws the whole interface slowly.
INTERFACE_BROWSERS = ["chromium", pytest.param("firefox", marks=[needs_firefox, pytest.mark.long])]
FIREFOX_PREFERENCES = {
    "dom.webgpu.enabled": True,
    "gfx.webgpu.ignore-blocklist": True,
    # Nobody is there to answer `storage.persist()`, so it is refused, as in a headless Chromium.
    "dom.storageManager.prompt.testing": True,
    "dom.storageManager.prompt.testing.allow": False,
    # The panel would take the keyboard.
    "browser.download.alwaysOpenPanel": False,
    "network.proxy.type": 1,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disablePrefetch": True,
    "network.trr.mode": 5,
}


@contextlib.contextmanager
def chromium(playwright, profile, origin, quota=None, flags=(), without=(), **options):
    settings = launch_options()
    settings["args"] = [*(flag for flag in settings["args"] if flag not in without), *flags]
    context = playwright.chromium.launch_persistent_context(profile, **settings, **options)
    with contextlib.closing(context):
        if quota:
            # The override lasts as long as the tab that set it, so that is not one which a test may close.
            session = context.new_cdp_session(context.new_page())
            session.send("Storage.overrideQuotaForOrigin", {"origin": origin, "quotaSize": quota})
            context.pages[0].bring_to_front()
        yield context


@contextlib.contextmanager
def firefox(playwright, profile, quota=None, preferences=None, **options):
    """Driven through WebDriver BiDi. All that is not loopback goes to a proxy on loopback, which refuses it."""
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        settings = dict(FIREFOX_PREFERENCES)
        for scheme in ("http", "ssl"):
            settings[f"network.proxy.{scheme}"] = "127.0.0.1"
            settings[f"network.proxy.{scheme}_port"] = proxy.getsockname()[1]
        # This limit is in KiB and for all sites together, of which one may take a fifth.
        settings["dom.quotaManager.temporaryStorage.fixedLimit"] = int(quota * 5 / 1024) if quota else -1
        context = playwright.firefox.launch_persistent_context(
            profile,
            channel="moz-firefox",
            executable_path=FIREFOX,
            firefox_user_prefs=settings | (preferences or {}),
            **options,
        )
        with contextlib.closing(context):
            yield context

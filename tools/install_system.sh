#!/usr/bin/env bash
# Installs the programs and data that the tests need, or says what to install.
set -euo pipefail

missing=()
.venv/bin/python -c 'from borch_notebook.browser import find_chromium; find_chromium()' 2>/dev/null || missing+=(chromium)
command -v firefox-esr >/dev/null || command -v firefox >/dev/null || missing+=(firefox-esr)
# Firefox brings no software adapter of its own.
[ -d /usr/share/vulkan/icd.d ] || missing+=(mesa-vulkan-drivers)
[ -d /usr/share/datasets/fashion-mnist ] || missing+=(dataset-fashion-mnist)
[ ${#missing[@]} -gt 0 ] || exit 0

if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
else
  echo "The tests need these Debian packages, or their like: sudo apt-get install ${missing[*]}" >&2
  # Without Chromium nothing can run. The tests that need the others skip themselves.
  [ "${missing[0]}" != chromium ]
fi

#!/usr/bin/env bash
# Installs the programs and data that the tests need, or says what to install. usage: install_system.sh PYTHON
set -euo pipefail

missing=()
"$1" -c 'from borch_notebook.browser import find_chromium; find_chromium()' 2>/dev/null || missing+=(chromium)
command -v firefox-esr >/dev/null || command -v firefox >/dev/null || missing+=(firefox-esr)
# Firefox brings no software adapter of its own.
[ -d /usr/share/vulkan/icd.d ] || missing+=(mesa-vulkan-drivers)
[ -d /usr/share/datasets/fashion-mnist ] || missing+=(dataset-fashion-mnist)
# The shell's tests compare with the real programs.
for program in zip unzip wget curl bzip2 xz; do
  command -v "$program" >/dev/null || missing+=("${program/xz/xz-utils}")
done
[ ${#missing[@]} -gt 0 ] || exit 0

if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
else
  echo "The tests need these Debian packages, or their like: sudo apt-get install ${missing[*]}" >&2
  # Without Chromium nothing can run. Only some tests need the others.
  [ "${missing[0]}" != chromium ]
fi

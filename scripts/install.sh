#!/bin/sh
# Installs this checkout into .venv, on the Python that .python-version names.
# Usage: scripts/install.sh [EXTRA,...]
set -eu
cd "$(dirname "$0")/.."
root=$PWD
# Trust the same certificate authorities as the system, which may include a proxy's.
export UV_SYSTEM_CERTS=1

# uv finds or downloads the interpreter. Where it is missing, any python3 can install it.
uv=$(command -v uv) && "$uv" --version >/dev/null 2>&1 || uv=$root/.uv/bin/uv
if [ ! -x "$uv" ]; then
  # Inside the checkout, pyenv refuses to run python3 unless it has the pinned version.
  (cd / && python3 -m venv "$root/.uv")
  .uv/bin/pip install --quiet --disable-pip-version-check uv
fi

version=$(cat .python-version)
if ! .venv/bin/python --version 2>/dev/null | grep -qF "Python $version."; then
  "$uv" venv --quiet --clear --seed --python "$version" .venv
fi
"$uv" pip install --quiet --compile-bytecode --python .venv --editable ".${1:+[$1]}"

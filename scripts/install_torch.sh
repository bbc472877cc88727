#!/bin/sh
# Installs PyTorch for the given interpreter: the small CPU build where there is no NVIDIA GPU.
set -eu
python=$1
version=2.13.0

"$python" -m pip show --quiet torch 2>/dev/null && exit 0
if nvidia-smi >/dev/null 2>&1; then
    exec "$python" -m pip install "torch==$version"
fi
# Prefer pip's configured sources, which may be a mirror, to PyTorch's own index.
"$python" -m pip install "torch==$version+cpu" 2>/dev/null ||
    "$python" -m pip install "torch==$version" --index-url https://download.pytorch.org/whl/cpu

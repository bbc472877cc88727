#!/bin/sh
# Installs what pip cannot: a compiler for the ROS interfaces, and OpenGL without a screen.
set -eu
python=$1
missing=""

has_library() { PATH="$PATH:/sbin" ldconfig -p | grep -q "$1"; }

command -v g++ >/dev/null || missing="$missing g++"
"$python" -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
test -f "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ||
    missing="$missing python3-dev"
has_library libEGL.so.1 || missing="$missing libegl1"
has_library libEGL_mesa.so.0 || missing="$missing libegl-mesa0"
has_library libOpenGL.so.0 || missing="$missing libopengl0"
test -n "$(find /usr/lib* -name swrast_dri.so 2>/dev/null)" || missing="$missing libgl1-mesa-dri"
test -z "$missing" && exit 0

if ! command -v apt-get >/dev/null; then
    echo "Install your system's equivalents of these Debian packages:$missing" >&2
    exit 1
fi
echo "Installing system packages:$missing"
if [ "$(id -u)" = 0 ]; then sudo=""; else sudo=sudo; fi
$sudo apt-get update
# shellcheck disable=SC2086
$sudo apt-get install --yes --no-install-recommends $missing

"""The pip build: runs the same CMakeLists.txt as colcon, against the ROS wheels."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path(__file__).resolve().parent

# rosidl asks for these two libraries by bare name, and the package is on no library path.
PRELOAD = """
import ctypes as _ctypes
for _kind in ("fastrtps", "introspection"):
    _ctypes.CDLL(f"{__path__[0]}/../libicl_robot__rosidl_typesupport_{_kind}_c.so")
"""


def build_with_cmake(folder: Path) -> Path:
    """Builds and installs the ROS package under ``folder``, and returns its prefix."""
    # In pip's isolated build, the ROS prefix is not sys.prefix.
    ros = str(Path(find_spec("rosidl_adapter").origin).parents[4])
    environment = dict(os.environ, AMENT_PREFIX_PATH=ros, CMAKE_PREFIX_PATH=ros)
    prefix = folder / "prefix"
    shutil.rmtree(folder, ignore_errors=True)  # an old CMake cache names a deleted environment
    options = [
        "-DBUILD_TESTING=OFF",
        f"-DCMAKE_INSTALL_PREFIX={prefix}",
        "-DCMAKE_INSTALL_RPATH=$ORIGIN",
        f"-DCMAKE_PROJECT_INCLUDE={SOURCE}/cmake/ros_wheels.cmake",
        "-DPYTHON_INSTALL_DIR=python",
        f"-DPython3_EXECUTABLE={sys.executable}",
    ]
    for arguments in (
        ["-S", SOURCE, "-B", folder, *options],
        ["--build", folder, "--parallel", os.cpu_count() or 1],
        ["--install", folder, "--strip"],
    ):
        subprocess.run(["cmake", *map(str, arguments)], check=True, env=environment)
    return prefix


class BuildInterfaces(build_ext):
    """Puts the generated messages, services and actions into the Python package."""

    def run(self) -> None:
        prefix = build_with_cmake(Path(self.build_temp).resolve())
        built = prefix / "python" / "icl_robot"
        package = (SOURCE if self.editable_mode else Path(self.build_lib)) / "icl_robot"
        for kind in ("msg", "srv", "action", "stand_ins"):
            shutil.rmtree(package / kind, ignore_errors=True)
            shutil.copytree(built / kind, package / kind)
        for kind in ("msg", "srv", "action"):
            with (package / kind / "__init__.py").open("a") as file:
                file.write(PRELOAD)
        for library in (*built.glob("*.so"), *prefix.glob("lib/*.so")):
            (package / library.name).unlink(missing_ok=True)  # a running node may have it mapped
            shutil.copy(library, package)
        if not self.editable_mode:
            # With these in its root, the venv is a ROS prefix that `ros2 launch` can search.
            self.distribution.data_files = [
                (str(file.parent.relative_to(prefix)), [os.path.relpath(file, SOURCE)])
                for folder in ("lib/icl_robot", "share")
                for file in (prefix / folder).rglob("*")
                if file.is_file()
            ]


setup(
    cmdclass={"build_ext": BuildInterfaces},
    ext_modules=[Extension("icl_robot._interfaces", [])],  # makes the wheel platform-specific
    data_files=[("share/icl_robot", ["package.xml"])],  # not empty, so that install_data runs
)

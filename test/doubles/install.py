"""Installs doubles of the drivers' message packages, which the ROS wheels lack, into this venv."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from build import ProjectBuilder
from build.env import DefaultIsolatedEnv

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MANIFEST = """<package format="3">
  <name>{}</name><version>0.0.0</version><description>A test double.</description>
  <maintainer email="maintainers@example.org">The icl_robot authors</maintainer>
  <license>Apache-2.0</license><depend>action_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>"""


def install(tools, package):
    variables = dict(os.environ, AMENT_PREFIX_PATH=tools.path, CMAKE_PREFIX_PATH=tools.path)
    variables |= tools.make_extra_environ()
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copytree(package, Path(folder, package.name))
        shutil.copy(HERE / "CMakeLists.txt", source)
        (source / "package.xml").write_text(MANIFEST.format(package.name))
        options = [
            "-DBUILD_TESTING=OFF",
            f"-DCMAKE_INSTALL_PREFIX={sys.prefix}",
            f"-DCMAKE_PROJECT_INCLUDE={ROOT}/cmake/ros_wheels.cmake",
            f"-DPYTHON_INSTALL_DIR={os.path.relpath(sysconfig.get_path('purelib'), sys.prefix)}",
            f"-DPython3_EXECUTABLE={tools.python_executable}",
        ]
        for arguments in (
            ["-S", source, "-B", ".", *options],
            ["--build", "."],
            ["--install", "."],
        ):
            command = ["cmake", *arguments]
            subprocess.run(
                command, check=True, cwd=folder, env=variables, stdout=subprocess.DEVNULL
            )


if __name__ == "__main__":
    with DefaultIsolatedEnv() as tools, ThreadPoolExecutor(os.cpu_count()) as pool:
        tools.install(ProjectBuilder(ROOT).build_system_requires)
        list(pool.map(partial(install, tools), sorted(HERE.glob("*_msgs"))))

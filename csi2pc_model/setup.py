"""What colcon needs beyond pyproject.toml."""

from pathlib import Path

from setuptools import find_namespace_packages, setup

setup(
    license="Apache-2.0",
    packages=find_namespace_packages(include=["csi2pc_model*"]),
    package_data={"": ["*.msg", "*.html", "*.js", "*.css", "py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/csi2pc_model"]),
        ("share/csi2pc_model", ["package.xml", "pyproject.toml", "requirements.txt"]),
    ],
    python_requires=">=3.11",
    install_requires=Path(__file__).with_name("requirements.txt").read_text().splitlines(),
    extras_require={"test": ["pytest"]},
)

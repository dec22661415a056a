"""Hands settings.ini to setuptools."""

from configparser import ConfigParser

from setuptools import find_packages, setup

parser = ConfigParser()
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]

setup(
    description=settings["description"],
    # The stored runs travel with the package, so that a notebook opened on its own finds them.
    packages=[*find_packages(include=["gradframe_nb*"]), "gradframe_nb_results"],
    package_dir={"gradframe_nb_results": "nbs/results"},
    package_data={
        "gradframe_nb": ["py.typed"],
        "gradframe_nb_results": ["*.csv", "*.json"],
    },
    install_requires=settings["requirements"].split(),
    extras_require={
        name: settings[f"{name}_requirements"].split()
        for name in ("demo", "course", "benchmark", "cluster", "classroom", "dev")
    },
    entry_points={"console_scripts": settings["console_scripts"].split()},
)

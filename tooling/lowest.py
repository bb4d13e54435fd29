"""Print the lowest version that pyproject.toml allows of each dependency, as pip's requirements."""

import argparse
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]


def lowest() -> dict[str, str]:
    """By package, for the project and every extra that users install."""
    extras = [needs for extra, needs in PROJECT["optional-dependencies"].items() if extra != "dev"]
    versions = {}
    for need in (Requirement(text) for needs in [PROJECT["dependencies"], *extras] for text in needs):
        if need.name != PROJECT["name"]:
            bounds = [each.version for each in need.specifier if each.operator == ">="]
            if not bounds or versions.setdefault(need.name, bounds[0]) != bounds[0]:
                sys.exit(f"pyproject.toml must give {need.name} one lower bound")
    return versions


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", nargs="*", default=[], help="packages to leave as they are installed")
    keep, oldest = parser.parse_args().keep, PROJECT["requires-python"].split(",")[0].removeprefix(">=")
    if not sys.version.startswith(f"{oldest}."):
        sys.exit(f"This check is for Python {oldest}: delete .venv, and give make PYTHON=python{oldest}")
    print(*(f"{name}=={version}" for name, version in lowest().items() if name not in keep), sep="\n")

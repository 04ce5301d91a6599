"""The conda files repeat facts of pyproject.toml and Cargo.toml, and must agree with them."""

import tomllib
from pathlib import Path

import pytest

import billhook

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("name", ["conda/recipe.yaml", "environment.yml"])
def test_conda_asks_for_the_same_dependencies(name):
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {*pyproject["project"]["dependencies"], *pyproject["build-system"]["requires"]}
    listed = {line.replace(" ", "").lstrip("-") for line in (ROOT / name).read_text().splitlines()}
    assert needed <= listed


def test_the_package_and_the_recipe_have_the_crates_version():
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    assert f'version: "{version}"' in (ROOT / "conda/recipe.yaml").read_text()
    assert billhook.__version__ == version

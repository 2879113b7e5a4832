import shutil
import subprocess
import sys
import zipfile

from tests.conftest import ROOT


def test_the_wheel_has_every_file_of_the_package(tmp_path):
    source = tmp_path / "source"
    for folder in "emmareport", "templates":
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    files = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()]
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {name.replace("templates/", "emmareport/templates/") for name in files}

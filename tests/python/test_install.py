import os
import re
import subprocess
import sys
from pathlib import Path


def test_the_wheel_runs_the_manuals_example_in_an_empty_environment(tmp_path):
    (wheel,) = Path(os.environ["CALLWARD_WHEELS"]).glob("callward-*-abi3-*.whl")
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    example, printed = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("python", "text"))

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True).stdout

    run(sys.executable, "-m", "venv", "empty")
    run("empty/bin/pip", "install", "--no-index", wheel)
    run("empty/bin/callward", "init", "policies")
    overwriting = ["empty/bin/callward", "try", "--json", "rm empty/bin/callward"]
    assert '"protect"' in subprocess.run(overwriting, cwd=tmp_path, stdout=subprocess.PIPE, text=True).stdout
    assert run("empty/bin/python", "-X", "faulthandler", "-c", example) == printed

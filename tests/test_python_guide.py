"""Runs the code of the Python guide, and compares what it prints with what the guide shows."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import PATIENCE, ROOT, run


def test_the_guide_runs_as_a_script():
    guide = (ROOT / "docs/python.md").read_text()
    code, shown = ("".join(re.findall(f"```{kind}\n(.*?)```", guide, re.DOTALL)) for kind in ("python", "text"))
    shutil.copytree(ROOT / "samples", "samples")
    Path("guide.py").write_text(code)
    done = subprocess.run([sys.executable, "guide.py"], capture_output=True, text=True, timeout=PATIENCE)
    assert (done.stderr, done.stdout) == ("", shown) and shown


def test_the_package_installs_the_command():
    line = ["pagerank", str(ROOT / "samples/glossary.csv")]
    command = [Path(sys.executable).with_name("pregolya"), *line, "--workers", "2"]
    assert subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE).stdout == run(line)

"""Run the commands in the manual's console blocks, and compare what they print with what the manual shows.

usage: check_docs.py PREGOLYA

A Rust block with a `main` is written to the file that the paragraph above it names. The guide's crate depends on the
last commit of this repository by its git URL.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"(?:`([^`\n]+)`:\n\n)?```(console|rust,no_run)\n(.*?)```", re.DOTALL)


def check_page(page: Path, folder: Path, env: dict[str, str]) -> list[bool]:
    verdicts = []
    for name, kind, body in BLOCK.findall(page.read_text()):
        if kind != "console":
            (folder / name).write_text(body)
            continue
        for step in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
            command, expected = step.split("\n", 1)
            done = subprocess.run(["bash", "-c", command], cwd=folder, env=env, capture_output=True, text=True)
            verdicts.append(done.returncode == 0 and expected in (done.stdout, done.stderr + done.stdout))
            if not verdicts[-1]:
                print(f"{page.name}: {command}\nexpected:\n{expected}got:\n{done.stderr}{done.stdout}")
    return verdicts


def main() -> int:
    env = os.environ | {
        "PATH": f"{Path(sys.argv[1]).resolve().parent}{os.pathsep}{os.environ['PATH']}",
        "PREGOLYA_GIT": ROOT.as_uri(),
        "CARGO_PROFILE_DEV_DEBUG": "false",
        "CARGO_INCREMENTAL": "0",
        "CARGO_TARGET_DIR": str(ROOT / "target/guide"),
    }
    verdicts = []
    for page in sorted((ROOT / "docs").glob("*.md")):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(ROOT / "samples", Path(folder, "samples"))
            verdicts += check_page(page, Path(folder), env)
    print(f"{sum(verdicts)} passed, {verdicts.count(False)} failed")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Install Mammorank as a user would, away from the checkout, and use it.

python .ci/check_install.py                       # builds the wheel
python .ci/check_install.py git+file:///a/clone   # or anything else that pip takes
"""

import json
import re
import subprocess
import sys
import tempfile
import urllib.request
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def install(source: str | None, folder: Path) -> Path:
    venv.create(folder / "venv", with_pip=True)
    programs = folder / "venv" / "bin"
    pip = [programs / "pip", "--quiet"]
    if not source:
        subprocess.check_call([*pip, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT])
        source = str(next(folder.glob("*.whl")))
    subprocess.check_call([*pip, "install", "--constraint", CHECKOUT / "constraints.txt", source])
    return programs


def use(programs: Path, folder: Path) -> None:
    def run(*command: object) -> subprocess.CompletedProcess[str]:
        arguments = [programs / str(command[0]), *map(str, command[1:])]
        return subprocess.run(arguments, cwd=folder, capture_output=True, text=True)

    assert "No module named 'torch'" in run("python", "-c", "import torch").stderr
    assert "needs the train extra" in run("mammorank", "compare", "--data", folder).stderr

    demo = [programs / "mammorank", "demo", "--phantoms", "6", "--port", "0", "--keep", "site"]
    with subprocess.Popen(demo, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line.strip() for line in process.stdout if "/enter/" in line)
            browser = urllib.request.build_opener(
                urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({})
            )
            page = browser.open(link).read().decode()
            assert "SYNTHETIC-0006" in page
            assets = re.findall(r'"(/static/[^"]+)"', page)
            assert assets
            assert all(browser.open(link.partition("/enter/")[0] + each).read() for each in assets)
        finally:
            process.terminate()

    answer = json.loads(run("mammorank", "predict", "site/synthetic-phantom.dcm", "--json").stdout)
    assert answer["birads"] in (2, 3, 4, 5)
    print(f"The installed {answer['model']['name']} serves its dashboard and scores a file.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        use(install(next(iter(sys.argv[1:]), None), Path(name)), Path(name))

import re
import shutil
import subprocess
import sys

from csi2pc_ros.simulated_room import model_folder


def demo(*arguments):
    command = [sys.executable, "-m", "csi2pc_ros.demo", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_the_demo_scores_the_real_nodes_and_writes_its_page(trained, tmp_path):
    shutil.copytree(trained, model_folder(), dirs_exist_ok=True)
    done = demo("--out", tmp_path / "my demo", "--seconds", 20)
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"Simulated data: (\d+) clouds", done.stdout)[1]) > 10
    # The whole cloud is mostly the stored room, so only the figures on the person show that the model sees.
    for figure in ("Position error", "Error on the person"):
        error, blind = re.search(rf"{figure} \(m\) +(\S+) +(\S+)", done.stdout).groups()
        assert float(error) < 0.6 * float(blind), done.stdout
    [page] = (tmp_path / "my demo").iterdir()
    assert page.name == "demo.html"
    assert f"{error} m</dd>" in page.read_text() and f"<b>{blind} m</b>" in page.read_text()


def test_an_output_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    done = demo("--out", tmp_path / "file")
    assert done.returncode == 1
    assert done.stderr.startswith("csi2pc: ")
    assert "cannot be written" in done.stderr

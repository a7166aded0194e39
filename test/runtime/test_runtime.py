import subprocess
import sys
from collections import Counter
from functools import partial

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import save_file

from csi2pc_model.errors import InputError
from csi2pc_model.presets.paper.network import PaperNetwork
from csi2pc_model.runtime import fastest, tuning
from csi2pc_model.runtime.fastest import make_runner
from csi2pc_model.runtime.graph import write_graph
from csi2pc_model.runtime.int8 import centred, harms_and_work, quantised, sensitive_layers
from csi2pc_model.runtime.onnx_runner import onnx_runner
from csi2pc_model.runtime.torch_runner import torch_runner
from csi2pc_model.runtime.tuning import mean_shift_m
from csi2pc_model.runtime.weights import load_network

PROBE = np.random.default_rng(0).normal(size=(8, 2, 6, 2, 10)).astype(np.float32)
SAMPLES = [(features,) for features in PROBE]


def stored(settings, folder, scale=1.0, seed=0):
    """make_runner's first three arguments, and the eager network's answer."""
    torch.manual_seed(seed)
    build = partial(PaperNetwork, settings, 2, 6)
    network = build().eval()
    network.scale.fill_(scale)
    save_file(network.state_dict(), folder / "weights.safetensors")
    return (build, folder / "weights.safetensors", SAMPLES), network(torch.tensor(PROBE)).detach().numpy()


def outputs(runner):
    return np.stack([runner(features)[0] for features in PROBE])


@pytest.fixture
def rounding_is_fastest(monkeypatch):
    """Treat the tiny network as a large one, on a CPU where each path is faster than the one before."""
    race = tuning._race
    monkeypatch.setattr(tuning, "LARGE_GRAPH_BYTES", 0)
    monkeypatch.setattr(tuning, "torch_paths", list)
    monkeypatch.setattr(tuning, "_race", lambda *arguments: (race(*arguments)[0], 2.0))


@pytest.mark.parametrize("head", ["linear", "two-layer", "pointnet"])
def test_float32_gives_the_eager_answer(tiny, tmp_path, head, rounding_is_fastest):
    model, wanted = stored(tiny.model_copy(update={"head": head}), tmp_path)
    runner = make_runner(*model, "float32")
    assert runner.name == "onnx float32"
    np.testing.assert_allclose(outputs(runner), wanted, atol=1e-5)


@pytest.mark.parametrize(("scale", "name"), [(0.1, "onnx int8 with attention"), (1e4, "onnx float32")])
def test_auto_rounds_only_while_points_move_under_a_centimetre(tiny, tmp_path, scale, name, rounding_is_fastest):
    model, wanted = stored(tiny, tmp_path, scale)
    runner = make_runner(*model)
    assert runner.name == name and mean_shift_m(outputs(runner), wanted) < 0.01


def int8_shift_m(network, folder, spared=()):
    graph = write_graph(network, SAMPLES[0], folder / "centred.onnx")
    rounded = onnx_runner("", quantised(graph, folder / "int8.onnx", spared=spared))
    return mean_shift_m(outputs(rounded), network(torch.tensor(PROBE)).numpy())


def test_a_network_that_int8_moves_too_far_keeps_its_sensitive_layers_in_float32(tiny, tmp_path, rounding_is_fastest):
    (build, weights, _), _ = stored(tiny, tmp_path)
    at_unit_scale_m = int8_shift_m(centred(load_network(build, weights), SAMPLES[1::2]), tmp_path)
    model, wanted = stored(tiny, tmp_path, scale=0.02 / at_unit_scale_m)
    runner = make_runner(*model)
    assert runner.name == "onnx int8 and float32"
    assert 0.001 < mean_shift_m(outputs(runner), wanted) < 0.01


def test_the_layers_harms_foretell_the_shift(tiny, tmp_path):
    (build, weights, _), _ = stored(tiny, tmp_path)
    network = centred(load_network(build, weights), SAMPLES[:3])
    harms, work = harms_and_work(network, SAMPLES)
    shift_m = int8_shift_m(network, tmp_path)
    assert (sum(harms.values()) / len(SAMPLES) / tiny.points) ** 0.5 == pytest.approx(shift_m, rel=0.4)
    spared = sensitive_layers(harms, work, 0.5)
    assert sum(work[name] for name in spared) < 0.5 * sum(work.values())
    assert int8_shift_m(network, tmp_path, spared) < 0.65 * shift_m


def test_centring_changes_nothing_in_float32_and_shrinks_the_error_of_int8(tiny, tmp_path):
    (build, weights, _), wanted = stored(tiny, tmp_path)
    network = load_network(build, weights)
    plain = write_graph(network, SAMPLES[0], tmp_path / "plain.onnx")
    about_usual = write_graph(
        centred(network, [(0.9 * features,) for features in PROBE[:3]]), SAMPLES[0], tmp_path / "centred.onnx"
    )
    np.testing.assert_allclose(outputs(onnx_runner("", about_usual)), wanted, atol=1e-5)
    out = tmp_path / "int8.onnx"
    shifts = [mean_shift_m(outputs(onnx_runner("", quantised(graph, out))), wanted) for graph in (plain, about_usual)]
    assert shifts[1] < shifts[0] / 4
    products = Counter(node.op_type for node in onnx.load(quantised(about_usual, out)).graph.node)
    assert products["MatMulInteger"] == sum(isinstance(module, torch.nn.Linear) for module in network.modules())


@pytest.mark.parametrize("name", ["cpu bfloat16", "cuda float32", "cuda float16"])
def test_the_torch_paths_stay_near_float32(tiny, tmp_path, name):
    if name.startswith("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    (build, weights, _), wanted = stored(tiny, tmp_path)
    assert mean_shift_m(outputs(torch_runner(name, load_network(build, weights), SAMPLES[0])), wanted) < 0.01


def test_new_weights_in_the_same_file_are_noticed(tiny, tmp_path):
    for seed in (1, 2):
        model, wanted = stored(tiny, tmp_path, seed=seed)
        np.testing.assert_allclose(outputs(make_runner(*model)), wanted, atol=1e-5)


def test_a_cpu_without_vnni_does_not_take_the_graph_of_one_with_it(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "shared home"))
    monkeypatch.setattr(fastest, "CPU_INFO", tmp_path / "cpuinfo")
    model, _ = stored(tiny, tmp_path)
    for megahertz, flags in [(2100, "avx512f avx512_vnni"), (3500, "avx512f avx512_vnni"), (2100, "avx512f")]:
        fastest.CPU_INFO.write_text(f"cpu MHz\t\t: {megahertz}\nflags\t\t: {flags}\n")
        make_runner(*model)
    assert len(list(tmp_path.rglob("*.npz"))) == 2


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU's path needs torch")
def test_a_second_load_imports_no_torch(tiny, tmp_path):
    model, _ = stored(tiny, tmp_path)
    make_runner(*model)
    np.save(tmp_path / "probe.npy", PROBE)
    script = (
        "import sys, numpy, pathlib; from csi2pc_model.runtime.fastest import make_runner;"
        "make_runner(None, pathlib.Path('weights.safetensors'), probe := numpy.load('probe.npy')[:, None])(*probe[0]);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_damaged_cache_is_made_again(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    model, wanted = stored(tiny, tmp_path)
    make_runner(*model)
    (entry,) = (tmp_path / "cache").rglob("*.npz")
    entry.write_bytes(entry.read_bytes()[:1000])
    np.testing.assert_allclose(outputs(make_runner(*model)), wanted, atol=1e-5)


def test_weights_of_another_network_and_an_unknown_precision_are_refused(tiny, tmp_path):
    (build, weights, _), _ = stored(tiny, tmp_path, seed=3)
    with pytest.raises(InputError, match="does not hold the weights"):
        make_runner(partial(PaperNetwork, tiny, 3, 10**12), weights, SAMPLES)  # 64 TB, if it were built
    with pytest.raises(InputError, match=r"weights\.safetensors"):
        make_runner(partial(PaperNetwork, tiny, 3, 6), weights, SAMPLES)
    with pytest.raises(InputError, match="auto or float32"):
        make_runner(build, weights, SAMPLES, "int4")


def test_a_gpu_that_torch_lists_but_cannot_run_gives_way_to_the_cpu():
    """No such card is at hand, so torch is made to answer as it does on one."""
    script = """
import torch
from csi2pc_model.runtime.devices import training_device
from csi2pc_model.runtime.torch_runner import torch_paths

def fail(*sizes, device):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

torch.cuda.is_available, torch.ones = lambda: True, fail
print(training_device(), [path for path in torch_paths() if "cuda" in path])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "cpu []\n" and "so the CPU is used: CUDA error: no kernel image" in done.stderr

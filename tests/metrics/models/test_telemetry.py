import os
import subprocess
import sys

import pytest

from tests.support.models import tiny_network

pytestmark = pytest.mark.neural

SCRIPT = """
import sys, qmds_eval
metric = qmds_eval.BertScore(model=sys.argv[1], layer=2)
qmds_eval.score(examples=[{"summary": "w5 w6", "references": ["w5 w7"]}], metrics=metric)
assert "onnxruntime" in sys.modules
print(sys.modules["huggingface_hub"].constants.HF_HUB_DISABLE_TELEMETRY)
"""


def test_running_a_model_starts_no_librarys_telemetry(tmp_path):
    # ONNX Runtime's telemetry first writes a device id under the home folder. It stays off by
    # itself where a variable such as CI is set, so none is passed on.
    home = tmp_path / "home"
    home.mkdir()
    environment = {"HOME": str(home), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", SCRIPT, tiny_network(tmp_path / "model", "bert")]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "True\n"
    assert not [*home.rglob("*onnxruntime*")]

"""The science, on arrays and plain records."""

import os

# onnxruntime's official builds report their use to Microsoft, unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

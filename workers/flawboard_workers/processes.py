"""Child processes that neither outlive their parent nor inherit its passwords."""

import ctypes
import os
import signal
import sys
from fnmatch import fnmatchcase

SET_PARENT_DEATH_SIGNAL = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None

TRAINING_VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"),
    *("PYTHON*", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CC", "CXX", "*_NUM_THREADS", "OMP_*", "KMP_*"),
    *("CUDA_*", "CUBLAS_*", "CUDNN_*", "NVIDIA_VISIBLE_DEVICES", "NUMBA_*", "TRITON_*", "TORCH*", "PYTORCH_*"),
    # For fetching pretrained weights.
    *("HF_HOME", "HF_HUB_*", "HF_ENDPOINT", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"),
)


def training_environment() -> dict[str, str]:
    """Only the variables that training needs. Any other may be a password, such as those in Compose's .env."""
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name, pattern) for pattern in TRAINING_VARIABLES)
    }


def die_with_parent() -> None:
    """For `preexec_fn`. Linux then ends the child when the thread that started it ends, even by kill -9."""
    if _prctl:
        _prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def signal_group(leader: int, number: int) -> None:
    try:
        os.killpg(leader, number)
    except ProcessLookupError, PermissionError:
        return

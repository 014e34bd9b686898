"""Published weights, downloaded once from huggingface.co into its usual cache."""

import logging

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.numpy import load_file

from shorelinenet.core.errors import ShorelineError

log = logging.getLogger(__name__)

_FILE_NAME = "model.safetensors"


def downloaded_weights(repo: str) -> dict[str, np.ndarray]:
    """The arrays of the model named `repo`. Once they are in the cache, no network is needed or tried."""
    path = try_to_load_from_cache(repo, _FILE_NAME)
    if not isinstance(path, str):
        log.info("downloading %s from huggingface.co, once", repo)
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it warns of each retry
        try:
            path = hf_hub_download(repo, _FILE_NAME)
        except Exception as error:  # its own errors and its HTTP library's share no narrower base
            raise ShorelineError(
                f"{repo} could not be downloaded from huggingface.co ({type(error).__name__}): run this once "
                "with an internet connection, or copy ~/.cache/huggingface from a computer that has"
            ) from error
    return load_file(path)

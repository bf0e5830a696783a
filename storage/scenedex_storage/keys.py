"""Where things lie in an index."""

import hashlib
import json

MANIFEST = "manifest.json"
VOCABULARY = "vocabulary.toml"
FOLDERS = ("batches", "segments", "models")


def digest(*inputs: object) -> str:
    """A name derived from JSON-able inputs."""
    return hashlib.blake2b(json.dumps(inputs, sort_keys=True).encode(), digest_size=12).hexdigest()


def slot(photo: str, view: int = 0) -> str:
    """The name of a photo's parts within the records of its batch."""
    return digest(photo, view)[:16]


def batch_record(batch: str, kind: str) -> str:
    """`kind` is copies, features, regions or graphs."""
    return f"batches/{batch[:2]}/{batch}.{kind}"


def segment_table(segment: str, table: str) -> str:
    """`table` is photos, objects or pairs."""
    return f"segments/{segment}.{table}.parquet"


def model_file(data: bytes) -> str:
    """Models are named by their content, so a worker can cache them by name."""
    return f"models/{hashlib.blake2b(data, digest_size=12).hexdigest()}.model"

"""Match a source's photos to the samples of a data set, for `index --labels`."""

from typing import Any

from scenedex.datasets.folder import Dataset
from scenedex.files import without_suffix


class Labels:
    """Photos match by their place or, if the source is a copy kept elsewhere, by the end of their path."""

    def __init__(self, dataset: Dataset, root: str) -> None:
        self._root, self.concepts = root, dataset.concepts
        self._by_url = {sample.url: sample.annotation for sample in dataset.samples}
        self._by_ending: dict[str, dict[str, Any] | None] = {}
        if not any(url.startswith(f"{root}/") for url in self._by_url):
            for url, annotation in self._by_url.items():
                for ending in _endings(url):
                    self._by_ending[ending] = None if ending in self._by_ending else annotation

    def annotation(self, name: str) -> dict[str, Any] | None:
        """A photo's annotation, if exactly one fits."""
        url = name if name.startswith(("s3://", "/")) else f"{self._root}/{name}"
        endings = (self._by_ending[ending] for ending in _endings(name) if ending in self._by_ending)
        return self._by_url.get(url) or next(endings, None)


def _endings(path: str) -> list[str]:
    """Longest first, with the suffix and then without."""
    return [
        "/".join(parts[start:])
        for form in (path, without_suffix(path))
        for parts in [form.split("/")]
        for start in range(len(parts))
    ]

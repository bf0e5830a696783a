"""Every context model over the same SVMs: trained on TRAIN, measured on TEST."""

from benchmarks.common import arguments, report, scratch
from scenedex.datasets.read import read_dataset
from scenedex.evaluation.evaluate import extract, measure
from scenedex.training.train import train_models
from scenedex_storage.store import open_store
from scenedex_workers.vision.settings import Settings

if __name__ == "__main__":
    given = arguments(__doc__, "train", "test", features="dinov2", segmenter="slic", work="")
    settings, test = Settings(features=given.features, segmenter=given.segmenter), read_dataset(given.test)
    with scratch() as work:
        store = open_store(given.work or work)
        models, extraction = (
            train_models(given.train, store, settings),
            extract(test, settings, store, None, False),
        )
        print(f"auto chose {models.pop('auto').context.name}. Regions, gain, pixels and search mAP:")
        for name, model in models.items():
            figures, _ = measure(model, test, extraction)
            keys = ("region_accuracy", "context_gain", "pixel_accuracy", "search_map")
            report(f"{name}, λ {model.context.balance}", *(100 * figures[key] for key in keys))

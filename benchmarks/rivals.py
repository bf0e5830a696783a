"""What else one could run. Each function prepares itself, and returns a function of a list of photos."""

import os
import random

import numpy as np
from onnx import TensorProto, helper
from PIL import Image

from scenedex_workers.stages.weights import REPOSITORY, load_backbone, local_weights
from scenedex_workers.vision.backbone import open_session
from scenedex_workers.vision.backbone_graph import FUSED, _Graph
from scenedex_workers.vision.decode import decode
from scenedex_workers.vision.settings import DETAILS


def clip():
    """CLIP ViT-B/32's shape in fp32, with random weights and the same fused operators as our own graph."""
    graph, generator = _Graph({}, "fp32"), np.random.default_rng(0)

    def linear(x, rows, columns):
        return graph.linear(
            x, generator.standard_normal((rows, columns), np.float32) * 0.02, np.zeros(columns)
        )

    def norm(x):
        return graph.node(
            "LayerNormalization", x, graph.constant(np.ones(768)), graph.constant(np.zeros(768))
        )

    x = linear("patches", 3072, 768)
    for _ in range(12):
        normed = norm(x)
        attended = graph.node(
            "MultiHeadAttention", *(linear(normed, 768, 768) for _ in "qkv"), num_heads=12, domain=FUSED
        )
        x = graph.node("Add", x, linear(attended, 768, 768))
        x = graph.node(
            "Add", x, linear(graph.node("FastGelu", linear(norm(x), 768, 3072), domain=FUSED), 3072, 768)
        )
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 50, width])
        for name, width in (("patches", 3072), (x, 768))
    ]
    session = open_session(graph.serialise(ends[:1], ends[1:]), "cpu")

    def run(paths):
        for path in paths:
            pixels = np.asarray(Image.open(path).convert("RGB").resize((224, 224)), np.float32) / 127.5 - 1
            patches = pixels.reshape(7, 32, 7, 96).swapaxes(1, 2).reshape(1, 49, 3072)
            session.run(None, {"patches": np.pad(patches, ((0, 0), (1, 0), (0, 0)))})

    return run


def floor(detail):
    """Decoding and the backbone alone."""
    backbone, sizes = load_backbone(str(local_weights()), "cpu"), DETAILS[detail]
    return lambda paths: [
        backbone.embed([decode(path.read_bytes(), sizes.copy_pixels).image], sizes.patches) for path in paths
    ]


def stock():
    """transformers' DINOv2, scikit-image's SLIC, an SVC over 24 regions, and the paper's GA by eaSimple."""
    import torch
    from deap import algorithms, base, creator, tools
    from skimage.segmentation import slic
    from sklearn.svm import SVC
    from transformers import AutoModel

    torch.set_num_threads(1)
    backbone, generator = AutoModel.from_pretrained(REPOSITORY).eval(), np.random.default_rng(0)
    # Its speed depends on the number of support vectors, and not on what they have learned.
    labels = generator.integers(21, size=3000)
    svc = SVC().fit(generator.normal(size=(21, 384))[labels] + 2 * generator.normal(size=(3000, 384)), labels)
    together = generator.random((21, 21))
    creator.create("Fitness", base.Fitness, weights=(1.0,))
    creator.create("Labels", list, fitness=creator.Fitness)
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutUniformInt, low=0, up=20, indpb=0.008)
    toolbox.register("select", tools.selTournament, tournsize=2)

    def run(paths):
        for path in paths:
            image = np.asarray(Image.open(path).convert("RGB").resize((336, 224)))
            with torch.inference_mode():
                tokens = backbone(torch.tensor(image).permute(2, 0, 1)[None] / 127.5 - 1).last_hidden_state[
                    0, 1:
                ]
            regions = slic(image, 24)[7::14, 7::14].ravel()
            scores = svc.decision_function(
                [tokens.numpy()[regions == each].mean(axis=0) for each in np.unique(regions)]
            )
            toolbox.evaluate = lambda genes, h=scores: (
                h[range(len(h)), genes].sum() + together[np.ix_(genes, genes)].mean(),
            )
            population = [creator.Labels(random.choices(range(21), k=len(scores))) for _ in range(200)]
            algorithms.eaSimple(population, toolbox, 0.7, 1.0, 100, verbose=False)

    return run


def ray_data(cores):
    """Scenedex's own stage functions as one fused Ray Data step. It lists nothing and publishes nothing."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    from scenedex.jobs import recipes
    from scenedex.jobs.scheduler import make_batch
    from scenedex.vocabulary import Vocabulary
    from scenedex_storage.store import open_store
    from scenedex_workers.labelling.plan import PLAN
    from scenedex_workers.stages.mailbox import FolderMailbox
    from scenedex_workers.stages.perform import perform

    ray.init(num_cpus=cores, include_dashboard=False, _node_ip_address="127.0.0.1", logging_level="ERROR")
    ray.data.DataContext.get_current().enable_progress_bars = False
    model = recipes.read_model(recipes.BUILT_IN)
    recipe, weights = recipes.make_recipe(model, [], None, Vocabulary()), str(local_weights())

    def run(paths, index):
        open_store(index).write(recipe["model"], model.data)
        job = {"job": "ray", "index": str(index), "source": "/", "source_profile": None, "recipe": recipe}
        job |= {"weights": weights, "keep_features": True, "photo_timeout": 120}
        refs = [{"name": str(path), "stamp": "1", "size": 0, "attempts": 0} for path in paths]

        def do_batch(row):
            def step(name, **more):
                batch = make_batch(recipe, refs[row["item"] :][:25])
                return perform(
                    {"id": "", "step": name, "assignment": job, "batch": batch, **more},
                    FolderMailbox(index),
                    "ray",
                )["result"]

            if [step(name) for name in ("segment", "features", "label")][-1]["undecided"]:
                for number, island in np.ndindex(PLAN.rounds, PLAN.islands):
                    step("island", island=island, round=number)
            return step("index")

        starts = list(range(0, len(refs), 25))
        ray.data.from_items(starts, override_num_blocks=len(starts)).map(do_batch).materialize()

    return run

"""Project a query graph onto every photo of a segment at once.

A projection's score is the product of its objects' weights and its relations' degrees, and a photo's
is that of its best projection. Nodes are eliminated one at a time (max-product), each passing its
best to its neighbours, so the work is polynomial however crowded a photo is.
"""

from dataclasses import dataclass

import numpy as np

from scenedex.search.graphs import Graph, Node
from scenedex.search.scenes import FAINTEST, Links, Scenes
from scenedex_workers.arrays import Array

JOIN_ROWS = 2**20


@dataclass(frozen=True)
class _Step:
    """What a node knew when it was eliminated. The first of each link is the node's own object."""

    node: int
    belief: Array
    links: dict[int, Links]


class Match:
    """`scores` has one value a photo, 0 where the graph does not project."""

    def __init__(self, graph: Graph, scenes: Scenes, spread: float, loose: bool) -> None:
        self._graph, self._scenes, self._spread, self._loose = graph, scenes, spread, loose
        self._steps: list[_Step] = []
        beliefs = {number: self._own_belief(node) for number, node in graph.nodes.items()}
        links = {
            (a, b): scenes.links(graph.nodes[a].kind, meta, graph.nodes[b].kind, spread, loose)
            for (a, b), meta in graph.edges.items()
        }
        self.scores = np.ones(scenes.photos, np.float32)
        for number in graph.elimination_order() or ():
            around = {}
            for a, b in [edge for edge in links if number in edge]:
                around[b if a == number else a] = (
                    links.pop((a, b)) if a == number else _flipped(links.pop((a, b)))
                )
            self._steps.append(step := _Step(number, beliefs.pop(number), around))
            self._eliminate(step, beliefs, links)
        # The root keeps the scores of small and large graphs comparable.
        self.scores **= np.float32(1 / max(len(graph.nodes), 1))
        for kind in graph.absent:
            surest = np.zeros(scenes.photos, np.float32)
            for span in scenes.spans(kind):
                np.maximum.at(surest, scenes.photo_of[span], scenes.weights[span])
            self.scores *= self._unless(surest)

    @property
    def size(self) -> int:
        """About how many bytes it keeps in order to answer `objects`."""
        own = sum(step.belief.nbytes for step in self._steps if step.belief is not self._scenes.weights)
        return own + 20 * sum(len(links.scores) for step in self._steps for links in step.links.values())

    def objects(self, photos: Array) -> dict[int, list[int]]:
        """The objects of the best projection onto each of some matching photos, in the query's order."""
        scenes, chosen = self._scenes, dict[int, Array]()
        wanted = np.zeros(scenes.photos, bool)
        wanted[photos] = True
        for step in reversed(self._steps):
            rows, scores = self._candidates(step, chosen, wanted)
            photo = scenes.photo_of[rows]
            order = np.lexsort((rows, -scores, photo))
            rank = np.arange(len(order)) - np.searchsorted(photo[order], photo[order])
            chosen[step.node] = rows[order[rank < self._graph.nodes[step.node].count]]
        found: dict[int, list[int]] = {photo: [] for photo in photos.tolist()}
        for node in sorted(chosen):
            for row, photo in zip(chosen[node].tolist(), scenes.photo_of[chosen[node]].tolist(), strict=True):
                found[photo].append(row)
        return {photo: list(dict.fromkeys(rows)) for photo, rows in found.items()}

    def _candidates(self, step: _Step, chosen: dict[int, Array], wanted: Array) -> tuple[Array, Array]:
        """A node's possible objects, now that its neighbours have theirs."""
        if not step.links:
            spans = self._scenes.spans(self._graph.nodes[step.node].kind)
            rows = np.concatenate(
                [span.start + np.flatnonzero(wanted.take(self._scenes.photo_of[span])) for span in spans]
            )
            return rows, step.belief[rows]
        options = []
        for neighbour, links in step.links.items():
            taken = np.zeros(len(step.belief), bool)
            taken[chosen[neighbour]] = True
            kept = np.flatnonzero(taken.take(links.second))
            options.append((links.first[kept], links.scores[kept]))
        rows, scores = options[0]
        for other_rows, other_scores in options[1:]:
            rows, here, there = np.intersect1d(rows, other_rows, return_indices=True)
            scores = scores[here] * other_scores[there]
        return rows, scores * step.belief[rows]

    def _own_belief(self, node: Node) -> Array:
        scenes, belief = self._scenes, self._scenes.weights
        for view in sorted(node.views):
            factors = np.zeros_like(belief)
            for span in scenes.spans(node.kind):
                factors[span] = scenes.view(view, span, self._loose)
            belief = self._times(factors, belief, node)
        for meta, kind in node.exclusions:
            links = scenes.links(node.kind, meta, kind, self._spread, self._loose, graded=self._loose)
            factors = np.zeros_like(belief)
            if self._loose:
                np.maximum.at(factors, links.first, links.scores * scenes.weights.take(links.second))
            else:
                factors[links.first] = 1
            for span in scenes.spans(node.kind):
                factors[span] = self._unless(factors[span])
            belief = self._times(factors, belief, node)
        return belief

    def _eliminate(self, step: _Step, beliefs: dict[int, Array], links: dict[tuple[int, int], Links]) -> None:
        scenes, nodes, node = self._scenes, self._graph.nodes, self._graph.nodes[step.node]
        if not step.links:
            spans = scenes.spans(node.kind)
            photos, scores = (
                np.concatenate([each[span] for span in spans]) for each in (scenes.photo_of, step.belief)
            )
            self.scores *= _kth_best(photos, scores, scenes.photos, node.count)
            return
        (near, first), *others = step.links.items()
        scores = first.scores * step.belief.take(first.first)
        if not others:
            message = _kth_best(first.second, scores, len(step.belief), node.count)
            beliefs[near] = self._times(message, beliefs[near], nodes[near])
            return
        ((far, second),) = others
        existing = links.pop((near, far), None) or (
            _flipped(links.pop((far, near))) if (far, near) in links else None
        )
        links[near, far] = self._bridge(Links(first.first, first.second, scores), second, existing)

    def _bridge(self, first: Links, second: Links, existing: Links | None) -> Links:
        """Links between two neighbours, each scored by the best object that could stand between them."""
        objects = self._scenes.segment.objects
        widths = np.zeros(len(objects["photo"]), np.intp)
        widths[first.second] = np.bincount(objects["photo"], minlength=1)[objects["photo"][first.second]]
        starts, numbers = np.cumsum(widths) - widths, objects["number"].astype(np.intp)
        best, partners = np.zeros(widths.sum() + 1, np.float32), np.zeros(widths.sum() + 1, np.intp)
        order = np.argsort(second.first, kind="stable")
        middles, ends, end_scores = second.first[order], second.second[order], second.scores[order]
        lows, highs = np.searchsorted(middles, first.first), np.searchsorted(middles, first.first, "right")
        totals = np.cumsum(highs - lows)
        cuts = np.searchsorted(totals, np.arange(JOIN_ROWS, totals[-1] if len(totals) else 0, JOIN_ROWS))
        for part in np.split(np.arange(len(lows)), cuts):
            counts = (highs - lows)[part]
            matched = np.arange(counts.sum()) + np.repeat(lows[part] - np.cumsum(counts) + counts, counts)
            slots = np.repeat(starts[first.second[part]], counts) + numbers[ends[matched]]
            np.maximum.at(best, slots, np.repeat(first.scores[part], counts) * end_scores[matched])
            partners[slots] = ends[matched]
        if existing:
            slots = np.where(
                widths[existing.first] > 0, starts[existing.first] + numbers[existing.second], -1
            )
            return Links(existing.first, existing.second, existing.scores * best[slots])
        slots = np.flatnonzero(best)
        return Links(np.searchsorted(starts + widths, slots, "right"), partners[slots], best[slots])

    def _times(self, factors: Array, belief: Array, node: Node) -> Array:
        """The product, in `factors`. Only the rows of the node's kind are read, so only they are done."""
        for span in self._scenes.spans(node.kind):
            factors[span] *= belief[span]
        return factors

    def _unless(self, evidence: Array) -> Array:
        """The factor for something that should not be there."""
        factor: Array = np.maximum(1 - evidence, FAINTEST) if self._loose else evidence == 0
        return factor


def _flipped(links: Links) -> Links:
    return Links(links.second, links.first, links.scores)


def _kth_best(groups: Array, scores: Array, size: int, k: int) -> Array:
    """For each of `size` groups, its k-th highest score, or 0."""
    best = np.zeros(size, np.float32)
    if k == 1:
        np.maximum.at(best, groups, scores)
        return best
    # The bits of a positive float sort as it does, so one sort orders by group and then score.
    packed = np.sort(groups.astype(np.int64) << 32 | scores.view(np.int32))
    owners, enough = packed >> 32, max(len(packed) - k + 1, 0)
    has_k = np.flatnonzero(owners[:enough] == owners[k - 1 :])
    np.maximum.at(best, owners[has_k], packed[has_k].astype(np.int32).view(np.float32))
    return best

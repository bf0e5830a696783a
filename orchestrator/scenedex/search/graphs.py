"""Query graphs: conceptual graphs whose nodes are objects, and whose edges are meta-relations."""

from dataclasses import dataclass, field

from scenedex.search.meta_relations import Meta, all_of


@dataclass(frozen=True)
class Kind:
    """A concept as the query names it, and the numbers of the index's concepts that it covers."""

    name: str
    members: tuple[int, ...]


@dataclass
class Node:
    """An object to find, or `count` of them."""

    kind: Kind
    label: str
    count: int = 1
    views: set[str] = field(default_factory=set)
    """`close-up` and `from far`."""
    exclusions: list[tuple[Meta, Kind]] = field(default_factory=list)
    """No object of the kind may stand in the meta-relation to it."""


@dataclass
class Graph:
    """One alternative of a query. A photo matches if the graph projects onto its index graph."""

    nodes: dict[int, Node] = field(default_factory=dict)
    edges: dict[tuple[int, int], Meta] = field(default_factory=dict)
    absent: list[Kind] = field(default_factory=list)

    def relate(self, first: int, meta: Meta, second: int) -> None:
        """Add an edge. Two nodes have one between them, which says all that is asked of the pair."""
        if (second, first) in self.edges:
            first, meta, second = second, meta.reversed(), first
        before = self.edges.get((first, second))
        parts = [part for part in (before, meta) if part and part != all_of()]
        self.edges[first, second] = all_of(*parts)

    def elimination_order(self) -> list[int] | None:
        """An order in which each node has at most two neighbours left when its turn comes.

        Matching then takes at most cubic time in a photo's objects. A counted node must go while
        its only neighbour, if any, is still there. None if there is no such order.
        """
        neighbours = {
            node: {b if a == node else a for a, b in self.edges if node in (a, b)} for node in self.nodes
        }
        order = []
        while neighbours:
            node = min(neighbours, key=lambda each: (self.nodes[each].count == 1, len(neighbours[each])))
            around, counted = neighbours.pop(node), self.nodes[node].count > 1
            if len(around) > 2 - counted or any(self.nodes[other].count > 1 for other in around):
                return None
            for other in around:
                neighbours[other] = (neighbours[other] | around) - {node, other}
            order.append(node)
        return order

    def describe(self) -> str:
        """The graph in the paper's linear notation."""

        def box(node: Node) -> str:
            count = [f"at least {node.count}"] if node.count > 1 else []
            return f"[{', '.join([node.label, *count, *sorted(node.views)])}]"

        clauses = [
            f"{box(self.nodes[a])} → ({meta}) → {box(self.nodes[b])}" for (a, b), meta in self.edges.items()
        ]
        for number, node in self.nodes.items():
            clauses += [
                f"{box(node)} → (not {f'({meta})' if meta.parts else meta}) → [any {kind.name}]"
                for meta, kind in node.exclusions
            ]
            if not node.exclusions and not any(number in edge for edge in self.edges):
                clauses.append(box(node))
        return " and ".join([*clauses, *(f"no [{kind.name}]" for kind in self.absent)])


@dataclass(frozen=True)
class Query:
    """A photo matches if any of the graphs does."""

    graphs: list[Graph]
    notes: list[str]
    """Where a word had to be read as a broader one."""

    def describe(self) -> str:
        """How the query was read."""
        return "\nor ".join(graph.describe() for graph in self.graphs)

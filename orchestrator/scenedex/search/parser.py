"""Parse a query by `grammar.lark`, and turn its tree into query graphs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput
from lark.lexer import Lexer

from scenedex.search.graphs import Graph, Kind, Node, Query
from scenedex.search.meta_relations import Meta, all_of, any_of, negation
from scenedex.search.words import NUMBERS, RELATIONS, QueryError, Reader

MAX_OBJECTS = 8
MAX_ALTERNATIVES = 32
MAX_COUNT = 1000
_EXPECTED = {
    "CONCEPT": "a concept",
    "REL": "a relation",
    "AND": "'and'",
    "CLOSE": "')'",
    "NUMBER": "a number",
}


@dataclass(frozen=True)
class _Mention:
    """A noun, and which of the query's objects it is."""

    node: int
    kind: Kind
    token: Token
    count: int = 1
    views: frozenset[str] = frozenset()
    another: bool = False


@dataclass(frozen=True)
class _Fact:
    """That an object is there, that it is related to another, or that it is `negative`ly so."""

    subject: _Mention
    meta: Meta | None = None
    object: _Mention | None = None
    negative: bool = False


_Alternatives = list[list[_Fact]]


class _GivenTokens(Lexer):
    def __init__(self, configuration: object) -> None:
        """The tokens depend on the index, so they are made before parsing."""

    def lex(self, tokens: Any) -> Any:  # type: ignore[override]
        return iter(tokens)


@cache
def _grammar() -> Lark:
    return Lark(
        Path(__file__).with_name("grammar.lark").read_text(), start="query", parser="lalr", lexer=_GivenTokens
    )


def parse(text: str, reader: Reader) -> Query:
    """Raises QueryError, and never reads a query as anything but what `Query.describe` says."""
    tokens = [Token(word.kind, word.value, word.start, end_pos=word.end) for word in reader.read(text)]
    if not tokens:
        raise QueryError("the query is empty: name a concept, or two with a relation between them", text)
    try:
        tree = _grammar().parse(tokens)
    except UnexpectedInput as error:
        token: Token = error.token  # type: ignore[attr-defined]
        expected = " or ".join(name for kind, name in _EXPECTED.items() if kind in error.expected)  # type: ignore[attr-defined]
        place = (
            (len(text), len(text) + 1) if token.type == "$END" else (token.start_pos or 0, token.end_pos or 0)
        )
        raise QueryError(f"expected {expected or 'something else'} here", text, *place) from None
    return _Interpreter(text, reader).query(tree)


class _Interpreter:
    """Reads the tree left to right, since `another` depends on what came before."""

    def __init__(self, text: str, reader: Reader) -> None:
        self._text, self._reader, self._lexicon = text, reader, reader.lexicon
        self._kinds: list[Kind] = []
        self._notes: dict[str, None] = {}

    def query(self, tree: Tree[Token]) -> Query:
        return Query([self._graph(facts) for facts in self._clause(tree)], list(self._notes))

    def _clause(self, tree: Tree[Token]) -> _Alternatives:
        parts = _trees(tree)
        if tree.data in ("query", "group"):
            return self._either(map(self._clause, parts))
        if tree.data == "conjunction":
            return self._both(*map(self._clause, parts))
        if tree.data == "absence":
            mention = self._mention(parts[0])
            if mention.count > 1 or mention.views or mention.another:
                raise self._error("only a plain concept can follow 'no'", mention.token)
            return [[_Fact(mention, negative=True)]]
        if len(parts) == 1 and parts[0].data == "group":
            return self._clause(parts[0])
        subject = self._mention(parts[0])
        return self._predicates(subject, parts[1]) if parts[1:] else [[_Fact(subject)]]

    def _predicates(self, subject: _Mention, tree: Tree[Token]) -> _Alternatives:
        runs: list[list[_Alternatives]] = [[]]
        for child in tree.children:
            if isinstance(child, Tree):
                runs[-1].append(self._predicate(subject, *_trees(child)))
            elif child.type == "ELSE":
                runs.append([])
        return self._either(self._both(*run) for run in runs)

    def _predicate(self, subject: _Mention, relations: Tree[Token], statement: Tree[Token]) -> _Alternatives:
        unit, *more = _trees(statement)
        other = self._mention(unit)
        if other.node == subject.node:
            other = replace(other, node=self._new_node(other.kind))
        terms = [self._term(either) for either in _trees(relations)]
        if all(negated for _, negated in terms):
            facts = [_Fact(subject, any_of(*(negation(meta) for meta, _ in terms)), other, negative=True)]
        else:
            facts = self._split(subject, [meta for meta, _ in terms], other)
        if more and facts[0].negative:
            raise self._error(
                "nothing more can be said of a concept after 'not'; start a new clause", other.token
            )
        return self._both([facts], *(self._predicates(other, each) for each in more))

    def _split(self, subject: _Mention, terms: list[Meta], other: _Mention) -> list[_Fact]:
        """Relations that one pair cannot have together are each given an object of their own."""
        clashing = [term for term in terms if any(not all_of(term, rival).possible() for rival in terms)]
        shared = [term for term in terms if term not in clashing]
        if not clashing:
            return [_Fact(subject, all_of(*terms), other)]
        subjects = [subject, *(replace(subject, node=self._new_node(subject.kind)) for _ in clashing[1:])]
        return [
            _Fact(each, all_of(term, *shared), other) for each, term in zip(subjects, clashing, strict=True)
        ]

    def _term(self, either: Tree[Token]) -> tuple[Meta, bool]:
        """A meta-relation, and whether it is a denial. One leading 'not' denies all that 'or' joins."""
        metas, denied = [], []
        for relation in _trees(either):
            first, *gloss = _tokens(relation, "REL")
            if gloss and RELATIONS[gloss[0]] != RELATIONS[first]:
                raise self._error(f"'{gloss[0]}' does not mean '{first}'", gloss[0])
            metas.append(RELATIONS[first])
            denied.append(bool(_tokens(relation, "NOT")))
        if denied[0] and not any(denied[1:]):
            return negation(any_of(*metas)), True
        return any_of(
            *(negation(meta) if no else meta for meta, no in zip(metas, denied, strict=True))
        ), False

    def _mention(self, unit: Tree[Token]) -> _Mention:
        if unit.data == "group":
            tokens = [
                token
                for token in unit.scan_values(lambda _: True)
                if token.type not in ("OPEN", "CLOSE", "OR")
            ]
            if list(unit.find_pred(lambda tree: bool(_tokens(tree, "AND")))) or {
                token.type for token in tokens
            } != {"CONCEPT"}:
                raise self._error(
                    "here parentheses may only hold concepts joined by 'or'", _tokens(unit, "OPEN")[0]
                )
            kinds = [self._kind(token) for token in tokens]
            kind = Kind(
                " or ".join(kind.name for kind in kinds),
                tuple(sorted({n for kind in kinds for n in kind.members})),
            )
            return _Mention(self._node(kind), kind, tokens[0])
        (token,), marks = _tokens(unit, "CONCEPT"), {token.type for token in unit.scan_values(lambda _: True)}
        kind, count = self._kind(token), 1
        for number in _tokens(unit, "NUMBER"):
            count = NUMBERS.get(number) or int(number)
            if not 1 <= count <= MAX_COUNT:
                raise self._error(f"a count must be from 1 to {MAX_COUNT}", number)
        views = {"close-up" for _ in marks & {"CLOSE_UP", "UNRELATED"}} | {
            "from far" for _ in marks & {"AFAR"}
        }
        another = "ANOTHER" in marks
        return _Mention(
            self._new_node(kind) if another else self._node(kind),
            kind,
            token,
            count,
            frozenset(views),
            another,
        )

    def _kind(self, token: Token) -> Kind:
        concept, lexicon = str(token), self._lexicon
        if members := lexicon.members(concept):
            return Kind(concept, tuple(members))
        if members := lexicon.stand_in(concept):
            broader = " or ".join(lexicon.concepts[member] for member in members)
            self._notes[f"{concept} was read as {broader}, since this index does not tell them apart"] = None
            return Kind(broader, tuple(members))
        relatives = next(filter(None, map(lexicon.members, lexicon.vocabulary.lineage(concept)[:-1])), [])
        nearest = tuple(lexicon.concepts[member] for member in relatives[:3]) or self._reader.nearest(concept)
        raise self._error(f"this index has no concept '{concept}'", token, nearest)

    def _node(self, kind: Kind) -> int:
        same = (number for number, each in enumerate(self._kinds) if each.name == kind.name)
        return next(same) if any(each.name == kind.name for each in self._kinds) else self._new_node(kind)

    def _new_node(self, kind: Kind) -> int:
        self._kinds.append(kind)
        return len(self._kinds) - 1

    def _either(self, options: Iterable[_Alternatives]) -> _Alternatives:
        return self._bounded([facts for option in options for facts in option])

    def _both(self, *parts: _Alternatives) -> _Alternatives:
        result: _Alternatives = [[]]
        for part in parts:
            result = self._bounded([first + second for first, second in product(result, part)])
        return result

    def _bounded(self, alternatives: _Alternatives) -> _Alternatives:
        if len(alternatives) > MAX_ALTERNATIVES:
            raise QueryError(f"a query may have at most {MAX_ALTERNATIVES} alternatives", self._text)
        return alternatives

    def _graph(self, facts: list[_Fact]) -> Graph:
        graph = Graph(absent=[fact.subject.kind for fact in facts if fact.negative and not fact.object])
        present = [fact.subject for fact in facts if fact.object or not fact.negative]
        present += [fact.object for fact in facts if fact.object and not fact.negative]
        bound = {mention.node for mention in present}
        present += [
            fact.object for fact in facts if fact.object and fact.negative and fact.object.node in bound
        ]
        for mention in sorted(present, key=lambda each: each.node):
            ordinal = sum(kind.name == mention.kind.name for kind in self._kinds[: mention.node + 1])
            node = graph.nodes.setdefault(
                mention.node, Node(mention.kind, mention.kind.name + f" #{ordinal}" * (ordinal > 1))
            )
            node.count, node.views = max(node.count, mention.count), node.views | mention.views
            for number, earlier in graph.nodes.items() if mention.another else ():
                if number != mention.node and set(earlier.kind.members) & set(mention.kind.members):
                    graph.relate(mention.node, all_of(), number)
        for fact in facts:
            if fact.meta and fact.object and fact.object.node in bound:
                graph.relate(
                    fact.subject.node, negation(fact.meta) if fact.negative else fact.meta, fact.object.node
                )
            elif fact.meta and fact.object:
                if fact.object.count > 1 or fact.object.views:
                    raise self._error(
                        "only a plain concept can follow a relation with 'not'", fact.object.token
                    )
                graph.nodes[fact.subject.node].exclusions.append((fact.meta, fact.object.kind))
        if (
            len(graph.nodes) + len(graph.absent) + sum(len(node.exclusions) for node in graph.nodes.values())
            > MAX_OBJECTS
        ):
            raise QueryError(f"a query may have at most {MAX_OBJECTS} objects", self._text)
        if graph.elimination_order() is None:
            raise QueryError(
                "the objects are too entangled: no four may all depend on each other, "
                "and a counted concept may be related to just one uncounted object",
                self._text,
            )
        return graph

    def _error(self, reason: str, token: Token, suggestions: tuple[str, ...] = ()) -> QueryError:
        return QueryError(reason, self._text, token.start_pos or 0, token.end_pos or 0, suggestions)


def _trees(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def _tokens(tree: Tree[Token], kind: str) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token) and child.type == kind]

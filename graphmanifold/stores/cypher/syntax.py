"""The tokens of a Cypher text, and the limits on its depth.

Ladybug parses, plans and evaluates by recursion, with no limit, so a deep query overflows the stack and ends the
process. One pass over the tokens bounds the depth of its trees from above.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from graphmanifold.errors import QueryError

MAX_NESTING = 64
"""Brackets and CASEs inside each other. A level takes over 5 kB of stack, and a thread may have only 2 MB."""
MAX_NESTED_CASES = 12
"""The time to plan doubles with each CASE inside another, and planning cannot be interrupted."""
MAX_CHAIN = 500
"""Operators and clauses that build on each other. Each takes over 1 kB of stack."""

# As in Ladybug's grammar, a star in a comment takes the next character with it, so **/ does not end one.
_TOKEN = re.compile(
    r"""
      (?P<comment>   /\*(?:[^*]|\*[^/])*+\*/ | //[^\r\n]*+ )
    | (?P<text>      '(?:\\.|[^'\\])*+' | "(?:\\.|[^"\\])*+" | `[^`]*+` )
    | (?P<unclosed>  /\* | ['"`] )
    | (?P<parameter> \$[\w$]++ )
    | (?P<word>      \w[\w$]*+ (?:\.\w++)? )
    | (?P<symbol>    [.:]\s*+\w++ | << | >> | \S )
    """,
    re.DOTALL | re.VERBOSE,
)
_DEEP_TYPE_NAME = re.compile(
    rf"[A-Z]\d*+\s*+(\[\s*+\d*+\s*+\]\s*+){{{MAX_NESTING + 1}}}|((STRUCT|MAP|UNION)\s*+\([^()]*?){{{MAX_NESTING + 1}}}",
    re.IGNORECASE,
)
_NESTED_TOO_DEEPLY = f"The query is too deep: the limit is {MAX_NESTING} nested brackets, or lists inside each other."
_CLAUSES = {"MATCH", "WITH", "UNWIND", "RETURN", "UNION", "CALL", "LOAD", "CREATE", "MERGE", "SET", "DELETE"}
_WORD_OPERATORS = {"AND", "OR", "XOR", "NOT", "IS", "IN", "STARTS", "ENDS", "CONTAINS", "JOIN", "MULTI_JOIN"}
_COMPARISONS = {"=", "<", ">"}  # they cannot be chained


def tokens(cypher: str) -> Iterator[re.Match[str]]:
    """Yield all tokens but comments. The `lastgroup` of each is text, parameter, word or symbol."""
    for token in _TOKEN.finditer(cypher):
        if token.lastgroup == "unclosed":
            raise QueryError(f"The {token[0]} at character {token.start()} of the query is never closed.")
        if token.lastgroup != "comment":
            yield token


def quoted(name: str) -> str:
    """Return a name as an identifier, whatever characters it has."""
    escaped = name.replace("`", "``")
    return f"`{escaped}`"


@dataclass
class _Group:
    """The whole query, a bracket or a CASE, as far as it has been read.

    A group is a series of clauses, and a clause is a list of items. Clauses build on each other, so their depths add
    up. Items stand side by side, so only the deepest counts. An item is no deeper than the number of its operators
    plus the depth of the deepest group inside it.
    """

    opener: str
    clause: str = ""
    earlier_clauses: int = 0
    deepest_item: int = 0
    operators: int = 0
    deepest_inner_group: int = 0

    @property
    def depth(self) -> int:
        return self.earlier_clauses + max(self.deepest_item, self.operators + self.deepest_inner_group)

    def separates_items(self, token: str) -> bool:
        """Whether a token starts a new item. A comma between patterns, or their properties, is a join or an AND."""
        if token == ",":
            return (self.clause or self.opener) not in ("MATCH", "{")
        return token in ("WHEN", "THEN", "ELSE") and self.opener == "CASE"

    def start_item(self) -> None:
        self.deepest_item = self.depth - self.earlier_clauses
        self.operators = 0
        self.deepest_inner_group = 0

    def start_clause(self, keyword: str) -> None:
        self.start_item()
        self.earlier_clauses += self.deepest_item + 1
        self.deepest_item = 0
        self.clause = keyword


def check_depth(cypher: str) -> None:
    """Raise `QueryError` if a query is beyond one of the limits."""
    _check_type_nesting(cypher)
    groups = [_Group(opener="")]
    previous = ""
    for token in tokens(cypher):
        text = token[0].upper()
        group = groups[-1]
        if text in ("(", "[", "{", "CASE"):
            group.operators += 1  # as in x[1][1][1]
            groups.append(_Group(opener=text))
            _check_nesting(groups)
        elif (text in (")", "]", "}") and len(groups) > 1) or (text == "END" and group.opener == "CASE"):
            _close_group(groups)
        elif text in _CLAUSES and previous not in ("STARTS", "ENDS"):
            group.start_clause(text)
        elif group.separates_items(text):
            group.start_item()
        elif text in _WORD_OPERATORS or (token.lastgroup == "symbol" and text not in _COMPARISONS):
            group.operators += 1
        previous = text
    while len(groups) > 1:
        _close_group(groups)
    if groups[0].depth > MAX_CHAIN:
        raise QueryError(
            f"The query is too deep: it chains {groups[0].depth} operators and clauses, and the limit is {MAX_CHAIN}. "
            "Pass many values as one list, as in WHERE a.id IN $ids, or split the query."
        )


def _check_type_nesting(cypher: str) -> None:
    """Refuse a type that is nested deeper than the brackets show. Ladybug's time and memory explode with that depth.

    `WITH [x] AS x` hands its depth on to the next clause. The name of a type nests by suffixes, and can be given as
    text, as in `CAST(x, 'INT64[][]')`.
    """
    handed_on = 0
    deepest_in_clause = 0
    depth = 0
    previous = ""
    for token in tokens(cypher):
        text = token[0].upper()
        if text in ("WITH", "UNWIND") and previous not in ("STARTS", "ENDS"):
            handed_on += deepest_in_clause
            deepest_in_clause = 0
        elif text in ("[", "{"):
            depth += 1
        elif text in ("]", "}"):
            depth -= 1
        if text in ("[", "{") and previous != "-":  # -[ opens a relationship
            deepest_in_clause = max(deepest_in_clause, depth)
        if handed_on + deepest_in_clause > MAX_NESTING:
            raise QueryError(_NESTED_TOO_DEEPLY)
        previous = text
    if "CAST" in cypher.upper() and _DEEP_TYPE_NAME.search(cypher):
        raise QueryError(_NESTED_TOO_DEEPLY)


def _close_group(groups: list[_Group]) -> None:
    inner = groups.pop()
    outer = groups[-1]
    outer.deepest_inner_group = max(outer.deepest_inner_group, inner.depth)


def _check_nesting(groups: list[_Group]) -> None:
    if len(groups) - 1 > MAX_NESTING:
        raise QueryError(_NESTED_TOO_DEEPLY)
    if sum(group.opener == "CASE" for group in groups) > MAX_NESTED_CASES:
        raise QueryError(
            f"The query is too deep: the limit is {MAX_NESTED_CASES} nested CASEs. Write one CASE with several WHENs."
        )

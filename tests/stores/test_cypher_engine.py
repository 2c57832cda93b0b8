"""A query cannot crash, hang or fill the process."""

import os
import subprocess
import sys
import textwrap

import pyarrow
import pytest

import graphmanifold as gm
from graphmanifold.errors import QueryError
from graphmanifold.stores.cypher.engine import Engine, as_int64
from graphmanifold.stores.cypher.parameters import MAX_VALUE_NESTING
from graphmanifold.stores.cypher.syntax import MAX_CHAIN, MAX_NESTED_CASES, MAX_NESTING, check_depth
from tests.stores.probes import X, connect, small

pytest.importorskip("ladybug")

MATCH = "MATCH (a:Point {id: 1}) "
DEEP = {
    "parentheses": (MAX_NESTING, lambda n: "RETURN " + "(" * n + "1" + ")" * n),
    "lists": (MAX_NESTING, lambda n: "RETURN " + "[" * n + "1" + "]" * n + " IS NULL"),
    "structs": (MAX_NESTING, lambda n: "RETURN " + "{a: " * n + "1" + "}" * n + " IS NULL"),
    "calls": (MAX_NESTING, lambda n: MATCH + "RETURN " + "abs(" * n + "a.id" + ")" * n),
    "cases": (MAX_NESTED_CASES, lambda n: MATCH + "RETURN " + "CASE WHEN a.id = 1 THEN " * n + "1" + " END" * n),
    "not": (MAX_CHAIN - 10, lambda n: MATCH + "RETURN " + "NOT " * n + "a.id = 1"),
    "minus": (MAX_CHAIN - 10, lambda n: MATCH + "RETURN " + "- " * n + "a.id"),
    "sum": (MAX_CHAIN - 10, lambda n: MATCH + "RETURN a.id" + " + a.id" * n),
    "or": (MAX_CHAIN - 10, lambda n: MATCH + "RETURN a.id = 0" + " OR a.id = 1" * n),
    "index": (MAX_CHAIN - 10, lambda n: "RETURN 'a'" + "[1]" * n),
    "with": (50, lambda n: "WITH 1 AS x " + "WITH x + 1 AS x, 2 AS y " * n + "RETURN x"),
    "aliases": (MAX_NESTING, lambda n: "WITH 1 AS x " + "WITH [x] AS x " * n + "RETURN 1"),
    "type": (MAX_NESTING, lambda n: "RETURN CAST(NULL, 'INT64" + "[]" * n + "') IS NULL"),
    "struct type": (MAX_NESTING, lambda n: "RETURN CAST(NULL, '" + "STRUCT(a " * n + "INT64" + ")" * n + "') IS NULL"),
    "union": (MAX_CHAIN - 10, lambda n: "RETURN 1" + " UNION ALL RETURN 1" * (n // 2)),
    "patterns": (8, lambda n: MATCH + ", (:Point {id: 1})" * n + " RETURN 1"),
    "comment": (MAX_NESTING, lambda n: "RETURN /* **/ ' */ " + "(" * n + "1" + ")" * n + " // '"),
}


def run(script, *arguments):
    """Run a script in a process of its own, since a failure would be a crash or a hang."""
    prelude = "import gc, os, signal, sys, graphmanifold as gm\nfrom tests.stores.probes import X, connect, small\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(script), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", DEEP)
def test_every_form_of_depth_is_refused_beyond_its_limit(name):
    _, write = DEEP[name]
    with pytest.raises(QueryError, match=r"too deep.* limit is"):
        check_depth(write(3000))


def test_a_long_flat_query_is_not_deep():
    check_depth("RETURN [" + ", ".join(["{a: -1, b: '((('}"] * 3000) + "]")
    check_depth("RETURN CASE 1 " + "WHEN -1 THEN 1 + 1 " * 3000 + "END")


def test_a_parameter_that_holds_itself_is_refused():
    loop = []
    loop.append({"a": loop})
    with pytest.raises(QueryError, match=f"limit is {MAX_VALUE_NESTING}"):
        small().query("RETURN $a", {"a": loop})


def test_the_deepest_queries_are_answered_on_a_small_stack():
    run("""
        import threading
        from tests.stores.test_cypher_engine import DEEP, MAX_VALUE_NESTING
        threading.stack_size(2**21)
        graph = small()
        for depth, write in DEEP.values():
            assert len(graph.query(write(depth)))
        value = 1
        for _ in range(MAX_VALUE_NESTING):
            value = [value]
        assert len(graph.query("RETURN $a", {"a": value}))
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and alarms")
def test_ctrl_c_stops_a_query_and_a_forked_child_leaves_the_parent_alone(tmp_path):
    script = """
        import pytest
        count = "MATCH (a:Point) RETURN count(*)"
        endless = "UNWIND range(1, 2000) AS a UNWIND range(1, 20000) AS b UNWIND range(1, 20000) AS c RETURN max(a+b+c)"
        graphs = [small(), small(gm.LadybugStore()), small(gm.LadybugStore(connect(sys.argv[1] + "/theirs")))]
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for graph in graphs:
            graph.query(count)
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                graph.query(endless)
            assert graph.query(count).iloc[0, 0] == 30

        def files():
            return {entry.name: (entry.stat().st_size, entry.stat().st_mtime_ns) for entry in os.scandir(sys.argv[1])}

        before = files()
        if not os.fork():
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            assert [graph.query(count).iloc[0, 0] for graph in graphs] == [30, 30, 30]
            with pytest.raises(gm.errors.StoreError, match="fork"):
                graphs[2].delete(0)
            graphs[1].close()
            del graphs, graph
            gc.collect()
            sys.exit()
        assert os.wait()[1] == 0
        assert files() == before
        for graph in graphs:
            graph.delete(0)
            assert graph.query(count).iloc[0, 0] == 29
    """
    run(script, tmp_path)


def test_no_statement_keeps_its_buffers_or_its_table():
    engine = Engine(connect())
    usage = "CALL bm_info() RETURN mem_usage"
    history = []
    for number in range(20):
        assert engine.load("LOAD FROM $rows RETURN count(*)", [[number]]) == [[1]]
        assert engine.run(f"UNWIND [$a] AS a RETURN max(a) + {number}", a=0) == [[number]]
        history.append((engine.run(usage), pyarrow.total_allocated_bytes()))
    assert history[-1][0] <= history[2][0]  # the first statements warm up the pool
    assert history[-1][1] <= history[2][1]


def test_a_commit_on_a_connection_keeps_little_memory():
    connection = connect()
    graph = small(gm.LadybugStore(connection))
    usage = []
    for row in X[30:290]:  # so many, because Ladybug takes memory in steps of 256 kB
        graph.insert([row])
        usage += connection.execute("CALL bm_info() RETURN mem_usage").get_next()
    assert usage[-1] - usage[10] < 250 * 2**13


def test_ladybug_binds_an_array_without_axes_as_int64():
    """Its documentation does not promise this, and every integer parameter relies on it."""
    assert Engine(connect()).run("RETURN typeof($a)", a=as_int64(1)) == [["INT64"]]

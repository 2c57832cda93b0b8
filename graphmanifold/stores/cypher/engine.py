"""A connection to Ladybug, with a guard for each of its traps."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import psutil

from graphmanifold._state import Snapshot
from graphmanifold.errors import StoreError


def import_ladybug() -> Any:
    try:
        import ladybug
        import pyarrow  # noqa: F401
    except ImportError as error:
        raise ImportError(
            'Cypher needs Ladybug and pyarrow. Install them: pip install "graphmanifold[cypher]"'
        ) from error
    return ladybug


class Engine:
    """Ladybug keeps the plan of a statement by its text, even a failed one, so texts carry a mark that can change."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.forget_plans()

    @classmethod
    def in_memory(cls, snapshot: Snapshot) -> Self:
        """A database with room for a graph. By default each would reserve 8 TB of addresses, and the 16th fail."""
        ladybug, vertices = import_ladybug(), snapshot.vertices
        size = 256 * len(snapshot.arcs) + 4096 * len(vertices) + 8 * vertices.properties.memory_usage(deep=True).sum()
        pool = int(min(2**29 + size, 0.8 * psutil.virtual_memory().total))
        with _explained():
            database = ladybug.Database(":memory:", buffer_pool_size=pool, max_db_size=1 << (pool // 2).bit_length())
            return cls(ladybug.Connection(database))

    def close(self) -> None:
        self.connection.close()
        self.connection.database.close()

    def forget_plans(self) -> None:
        self._mark = f"\n/* {secrets.token_hex(8)} */"

    def table(self, statement: str, parameters: dict[str, Any] | None = None) -> Any:
        """The result, as a pyarrow table."""
        with self._result(statement, parameters) as result:
            return result.get_as_arrow()

    def run(self, statement: str, **parameters: Any) -> list[list[Any]]:
        with self._result(statement, parameters) as result:
            return result.get_all()

    def load(self, statement: str, *columns: Any) -> list[list[Any]]:
        """Run a statement in which `$t` is a table of the columns c0, c1 and so on. Values never enter the text."""
        import pyarrow

        table = pyarrow.table({f"c{place}": column for place, column in enumerate(columns)})
        return self.run(statement, t=table) if len(table) else []

    @contextmanager
    def _result(self, statement: str, parameters: dict[str, Any] | None) -> Iterator[Any]:
        try:
            with _explained(), self.connection.execute(statement + self._mark, parameters or {}) as result:
                yield result
        except StoreError:
            self.forget_plans()
            raise

    @contextmanager
    def transaction(self, mode: str = "") -> Iterator[None]:
        """An error may have ended the transaction. Later statements would then autocommit, so none is run."""
        try:
            self.run(f"BEGIN TRANSACTION {mode}")
            yield
            self.run("COMMIT")
        except BaseException:
            self.forget_plans()
            with suppress(StoreError):
                self.run("ROLLBACK")
            raise


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise StoreError(f"Ladybug says: {error}") from None

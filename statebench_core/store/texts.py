"""What people type into the app, kept by id so that a page's address can name it."""

from typing import NamedTuple

from statebench_core.hashing import digest
from statebench_core.store.database import Database


class Text(NamedTuple):
    text_id: str
    name: str
    body: str


class Texts:
    """An id is a hash of the kind and the text, so it never comes to mean another."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, kind: str, body: str, name: str | None = None) -> str:
        text_id = digest(kind, body)[:16]
        with self._database.writing() as connection:
            # Naming a text writes it anew, which makes it the latest of that name.
            statement = f"INSERT OR {'REPLACE' if name else 'IGNORE'} INTO texts VALUES (?, ?, ?, ?)"
            connection.execute(statement, (text_id, kind, name, body))
        return text_id

    def forget_name(self, kind: str, name: str) -> None:
        """The texts stay, for the addresses that hold their ids."""
        with self._database.writing() as connection:
            connection.execute("UPDATE texts SET name = NULL WHERE kind = ? AND name = ?", (kind, name))

    def find(self, kind: str, text_id: str) -> str | None:
        with self._database.reading() as connection:
            row = connection.execute(
                "SELECT body FROM texts WHERE kind = ? AND text_id = ?", (kind, text_id)
            ).fetchone()
        return row[0] if row else None

    def named(self, kind: str) -> list[Text]:
        """Oldest first."""
        query = "SELECT text_id, name, body FROM texts WHERE kind = ? AND name IS NOT NULL ORDER BY rowid"
        with self._database.reading() as connection:
            return [Text(*row) for row in connection.execute(query, (kind,))]

    def __len__(self) -> int:
        with self._database.reading() as connection:
            return int(connection.execute("SELECT count(*) FROM texts").fetchone()[0])

"""Reads a bag's sqlite3 file.

rosbags' reader fails on names with ?, # or %, and misses what a killed recorder left in the write-ahead log.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from csi2pc_model.recordings.topics import MAX_RECORD_BYTES, RawMessage, Topic


class SqliteReader:
    def __init__(self, path: Path) -> None:
        self.unfinished = Path(f"{path}-wal").exists()
        self.damaged = False  # damage shows only when the messages are read
        self.encodings = {"cdr"}
        mode = "mode=ro" if self.unfinished else "immutable=1"
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, check_same_thread=False)
        self._database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RECORD_BYTES)
        try:
            self._topics = self._read_topics()
        except sqlite3.Error:
            self.close()
            raise
        self.topics = list(self._topics.values())

    def _read_topics(self) -> dict[int, Topic]:
        query = self._database.execute
        counts = dict(query("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        definitions = {}
        with suppress(sqlite3.OperationalError):  # older bags have no such table
            definitions = dict(query("SELECT topic_type, encoded_message_definition FROM message_definitions"))
        return {
            key: Topic(name, kind, definitions.get(kind, ""), counts.get(key, 0))
            for key, name, kind in query("SELECT id, name, type FROM topics")
        }

    def messages(self, names: Collection[str]) -> Iterator[RawMessage]:
        """The messages on those topics, in order of arrival."""
        keys = [key for key, topic in self._topics.items() if topic.name in names]
        blanks = ",".join("?" for _ in keys)
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({blanks}) ORDER BY timestamp"
        for key, arrival_ns, data in self._database.execute(query, keys):
            yield RawMessage(self._topics[key], arrival_ns, data)

    def close(self) -> None:
        self._database.close()

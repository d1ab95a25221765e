"""The outbox's stored format."""

from leopold_driver.database import Tables

TABLES = Tables(
    "outbox",
    [
        [
            # `thread_id` is 0 outside a topic. `unsent` is JSON, and NULL until the first attempt.
            """CREATE TABLE outbox (
                id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, time REAL NOT NULL,
                chat_id TEXT NOT NULL, thread_id INTEGER NOT NULL, source TEXT NOT NULL, text TEXT NOT NULL,
                buttons TEXT NOT NULL, file_name TEXT, unsent TEXT, topic_missing INTEGER NOT NULL DEFAULT 0,
                state TEXT NOT NULL DEFAULT 'waiting', detail TEXT NOT NULL DEFAULT '', finished REAL,
                due REAL NOT NULL DEFAULT 0, failures INTEGER NOT NULL DEFAULT 0,
                throttled INTEGER NOT NULL DEFAULT 0, forbidden INTEGER NOT NULL DEFAULT 0
            )""",
            "CREATE INDEX outbox_waiting ON outbox (chat_id, thread_id, id) WHERE state = 'waiting'",
            "CREATE INDEX outbox_finished ON outbox (finished)",
            "CREATE TABLE outbox_files (id INTEGER PRIMARY KEY, content BLOB NOT NULL)",
            """CREATE TABLE outbox_sent (
                id INTEGER NOT NULL, chat_id TEXT NOT NULL, message_id INTEGER NOT NULL
            )""",
            "CREATE INDEX outbox_sent_by_id ON outbox_sent (id)",
            "CREATE INDEX outbox_sent_by_message ON outbox_sent (chat_id, message_id)",
            "CREATE TABLE outbox_migrations (old TEXT PRIMARY KEY, new TEXT NOT NULL)",
        ]
    ],
)

# Only the oldest waiting entry of each address may be sent, which is what keeps the order.
HEADS = """SELECT chat_id, thread_id, due FROM outbox WHERE id IN
    (SELECT MIN(id) FROM outbox WHERE state = 'waiting' GROUP BY chat_id, thread_id)"""
HEAD = "SELECT * FROM outbox WHERE state = 'waiting' AND chat_id = ? AND thread_id = ? ORDER BY id LIMIT 1"

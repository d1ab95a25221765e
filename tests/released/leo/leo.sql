BEGIN TRANSACTION;
CREATE TABLE bookmarks (task TEXT PRIMARY KEY, timing TEXT NOT NULL, through REAL NOT NULL);
INSERT INTO "bookmarks" VALUES('heartbeat','0,30 7-22 * * * Etc/UTC',1798548719.0);
INSERT INTO "bookmarks" VALUES('club','0 9 * * MON Etc/UTC',1799658000.0);
CREATE TABLE chat_conversations (
                chat_id TEXT NOT NULL, thread_id INTEGER NOT NULL, session_id TEXT, active REAL NOT NULL,
                news INTEGER NOT NULL, cost_usd REAL NOT NULL, PRIMARY KEY (chat_id, thread_id)
            );
INSERT INTO "chat_conversations" VALUES('4242',0,'74a98f7e-e75b-4670-a490-4ac659893d99',1.79854872460784363744e+09,0,0.004);
CREATE TABLE chat_previews (chat_id TEXT NOT NULL, message_id INTEGER NOT NULL);
CREATE TABLE chat_updates (
                number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, time REAL NOT NULL,
                raw TEXT, tries INTEGER NOT NULL DEFAULT 0, reply TEXT
            );
INSERT INTO "chat_updates" VALUES(1,'7000 4242 100',1.79854872057428884506e+09,NULL,1,NULL);
CREATE TABLE claims (
                id INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT NOT NULL, due REAL NOT NULL,
                settled INTEGER NOT NULL DEFAULT 0, UNIQUE (task, due));
CREATE TABLE outbox (
                id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, time REAL NOT NULL,
                chat_id TEXT NOT NULL, thread_id INTEGER NOT NULL, source TEXT NOT NULL, text TEXT NOT NULL,
                buttons TEXT NOT NULL, file_name TEXT, unsent TEXT, topic_missing INTEGER NOT NULL DEFAULT 0,
                state TEXT NOT NULL DEFAULT 'waiting', detail TEXT NOT NULL DEFAULT '', finished REAL,
                due REAL NOT NULL DEFAULT 0, failures INTEGER NOT NULL DEFAULT 0,
                throttled INTEGER NOT NULL DEFAULT 0, forbidden INTEGER NOT NULL DEFAULT 0
            );
INSERT INTO "outbox" VALUES(1,'chat:1',1.79854872461988496779e+09,'4242',0,'(chat)','Answer 1.','[]',NULL,'[]',0,'delivered','',1.79854872477758455278e+09,0.0,0,0,0);
INSERT INTO "outbox" VALUES(2,NULL,1.798548725864115715e+09,'-1001234567890',0,'heartbeat','High tide at six.','[]',NULL,'[]',0,'delivered','',1.79854872598404550549e+09,0.0,0,0,0);
INSERT INTO "outbox" VALUES(3,NULL,1798548728.10252,'-1001234567890',3,'club','Regatta.','[]',NULL,'[]',0,'delivered','',1.79854872825591158864e+09,0.0,0,0,0);
INSERT INTO "outbox" VALUES(4,NULL,1.79854872845132780076e+09,'4242',0,'heartbeat','Not sent yet.','[]',NULL,NULL,0,'waiting','',NULL,0.0,0,0,0);
CREATE TABLE outbox_files (id INTEGER PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE outbox_migrations (old TEXT PRIMARY KEY, new TEXT NOT NULL);
CREATE TABLE outbox_sent (
                id INTEGER NOT NULL, chat_id TEXT NOT NULL, message_id INTEGER NOT NULL
            );
INSERT INTO "outbox_sent" VALUES(1,'4242',101);
INSERT INTO "outbox_sent" VALUES(2,'-1001234567890',102);
INSERT INTO "outbox_sent" VALUES(3,'-1001234567890',103);
CREATE TABLE runs (
                id INTEGER PRIMARY KEY, task TEXT NOT NULL, outcome TEXT NOT NULL, started REAL NOT NULL,
                ended REAL, due REAL, detail TEXT NOT NULL DEFAULT '', cost_usd REAL NOT NULL DEFAULT 0,
                tries INTEGER NOT NULL DEFAULT 0, message INTEGER, notified INTEGER NOT NULL DEFAULT 0,
                pid INTEGER
            );
INSERT INTO "runs" VALUES(1,'heartbeat','reported',1.79854872485241770738e+09,1.79854872587260866166e+09,NULL,'',0.004,1,2,0,29445);
INSERT INTO "runs" VALUES(2,'heartbeat','silent',1.7985487260241279602e+09,1.79854872699593353272e+09,NULL,'',0.004,1,NULL,0,29445);
INSERT INTO "runs" VALUES(3,'club','reported',1.79854872702943754201e+09,1.79854872813832020756e+09,NULL,'',0.004,1,3,0,29445);
INSERT INTO "runs" VALUES(4,'heartbeat','failed',1.79854872832140088084e+09,1.79854872835696387293e+09,NULL,'@HOME@/my leo/HEARTBEAT.md: it cannot be read: No such file or directory.',0.0,0,NULL,0,29445);
CREATE TABLE versions (part TEXT PRIMARY KEY, version INTEGER);
INSERT INTO "versions" VALUES('chat',1);
INSERT INTO "versions" VALUES('outbox',1);
INSERT INTO "versions" VALUES('schedule',1);
INSERT INTO "versions" VALUES('runs',1);
CREATE INDEX chat_updates_by_time ON chat_updates (time);
CREATE INDEX outbox_waiting ON outbox (chat_id, thread_id, id) WHERE state = 'waiting';
CREATE INDEX outbox_finished ON outbox (finished);
CREATE INDEX outbox_sent_by_id ON outbox_sent (id);
CREATE INDEX outbox_sent_by_message ON outbox_sent (chat_id, message_id);
CREATE INDEX unsettled_claims ON claims (id) WHERE NOT settled;
CREATE INDEX runs_by_task ON runs (task, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('chat_updates',1);
INSERT INTO "sqlite_sequence" VALUES('outbox',4);
COMMIT;

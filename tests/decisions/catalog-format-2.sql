BEGIN TRANSACTION;
CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, identity TEXT NOT NULL);
INSERT INTO "files" VALUES(1,'88d5eaba76d9a9d16d61b8cbf12e873d');
CREATE TABLE journal_state (is_ahead INTEGER NOT NULL);
INSERT INTO "journal_state" VALUES(0);
CREATE TABLE locations (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            file INTEGER NOT NULL REFERENCES files,
            path BLOB NOT NULL,
            root BLOB NOT NULL,
            inode TEXT,
            size INTEGER,
            mtime_ns INTEGER,
            ctime_ns INTEGER,
            directory_inode TEXT NOT NULL,
            directory_hash TEXT NOT NULL,
            observed_ns INTEGER NOT NULL,
            UNIQUE (file, path)
        );
INSERT INTO "locations" VALUES(1,1,X'2F70686F746F732F612E746966',X'2F70686F746F73','2818062',716,1700000717213337987,1700000717213337987,'2818061','ed4cf50dec25e5ec',1700000718464359932);
CREATE TABLE log (
            step INTEGER NOT NULL REFERENCES steps,
            kind TEXT NOT NULL,
            file INTEGER NOT NULL DEFAULT 0,
            keyword TEXT NOT NULL DEFAULT '',
            accepted INTEGER NOT NULL DEFAULT 0,
            target INTEGER NOT NULL DEFAULT 0,
            scope TEXT NOT NULL DEFAULT '',
            in_sidecar INTEGER NOT NULL DEFAULT 0
        );
INSERT INTO "log" VALUES(1,'decide',1,'dog',1,0,'',0);
INSERT INTO "log" VALUES(2,'write',1,'dog',1,1,'files',1);
INSERT INTO "log" VALUES(3,'decide',1,'Tiere|Bär',1,0,'',0);
CREATE TABLE settings (
            library BLOB, name TEXT, value TEXT NOT NULL, PRIMARY KEY (library, name)
        );
INSERT INTO "settings" VALUES(X'2F70686F746F73','app','darktable');
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, made REAL NOT NULL);
INSERT INTO "steps" VALUES(1,1700000718.467329);
INSERT INTO "steps" VALUES(2,1700000718.748662);
INSERT INTO "steps" VALUES(3,1700000718.8389809);
CREATE INDEX files_by_identity ON files (identity);
CREATE INDEX log_by_step ON log (step);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('files',1);
INSERT INTO "sqlite_sequence" VALUES('locations',1);
INSERT INTO "sqlite_sequence" VALUES('steps',3);
COMMIT;
PRAGMA user_version = 2;

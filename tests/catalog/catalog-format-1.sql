BEGIN TRANSACTION;
CREATE TABLE decisions (
            step INTEGER NOT NULL REFERENCES steps,
            photo TEXT NOT NULL,
            keyword TEXT NOT NULL,
            accepted INTEGER NOT NULL
        );
INSERT INTO "decisions" VALUES(1,'00000000000000000000000000000000','Tiere|Bär',1);
INSERT INTO "decisions" VALUES(1,'00000000000000000000000000000000','sea',1);
INSERT INTO "decisions" VALUES(2,'00000000000000000000000000000000','sea',0);
CREATE TABLE settings (
            library BLOB, name TEXT, value TEXT NOT NULL, PRIMARY KEY (library, name)
        );
INSERT INTO "settings" VALUES(X'70686F746F73','app','digikam');
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, made REAL NOT NULL);
INSERT INTO "steps" VALUES(1,1.7989100461239817142e+09);
INSERT INTO "steps" VALUES(2,1.79891004616383123394e+09);
CREATE INDEX decisions_by_step ON decisions (step);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('steps',2);
COMMIT;
PRAGMA user_version = 1;

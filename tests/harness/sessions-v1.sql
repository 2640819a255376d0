-- A database as version 1 wrote it. Every later version must open it whole.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE epoch_prefix (
  session_id TEXT PRIMARY KEY REFERENCES session (id) ON DELETE CASCADE,
  data TEXT NOT NULL
);
INSERT INTO "epoch_prefix" VALUES('ses_1a2d72daad1789598c5d76','{"model":"scripted/scripted","date":"2027-01-02","system":"Be brief.","tools":[]}');
INSERT INTO "epoch_prefix" VALUES('ses_1a2d72daaef9ebda9050b3','{"model":"scripted/scripted","date":"2027-01-02","system":"Be brief.","tools":[]}');
CREATE TABLE job (
  session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
  alias TEXT NOT NULL,
  data TEXT NOT NULL,
  UNIQUE (session_id, alias)
);
INSERT INTO "job" VALUES('ses_1a2d72daad1789598c5d76','exp-1','{"alias":"exp-1","child":"ses_1a2d72daaef9ebda9050b3","agent":"explorer","objective":"Look","state":"completed","run":1,"is_background":false,"delivered":true,"result":"Nothing else names it.","current_tool":null,"files_read":[],"lines_read":0,"files_changed":[],"started":1798906424047,"last_activity":1798906424050}');
CREATE TABLE message (
  session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  data TEXT NOT NULL,
  PRIMARY KEY (session_id, seq)
) WITHOUT ROWID;
INSERT INTO "message" VALUES('ses_1a2d72daad1789598c5d76',1,'{"id":"msg_1a2d72daada5e5f57b648a","seq":1,"time":1798906424026,"agent":"orchestrator","model":"scripted/scripted","epoch":0,"role":"user","origin":"human"}');
INSERT INTO "message" VALUES('ses_1a2d72daad1789598c5d76',3,'{"id":"msg_1a2d72daadaaba6178ba16","seq":3,"time":1798906424026,"agent":"orchestrator","model":"scripted/scripted","epoch":1,"role":"assistant","finish":"tool_calls","error":null,"spent":{"usage":{"input":100,"cache_read":0,"cache_write":0,"output":10,"reasoning":0},"nano_dollars":0,"has_unpriced":true,"is_estimate":false}}');
INSERT INTO "message" VALUES('ses_1a2d72daad1789598c5d76',7,'{"id":"msg_1a2d72daae481b93b21746","seq":7,"time":1798906424036,"agent":"orchestrator","model":"scripted/scripted","epoch":1,"role":"assistant","finish":"tool_calls","error":null,"spent":{"usage":{"input":100,"cache_read":0,"cache_write":0,"output":10,"reasoning":0},"nano_dollars":0,"has_unpriced":true,"is_estimate":false}}');
INSERT INTO "message" VALUES('ses_1a2d72daad1789598c5d76',13,'{"id":"msg_1a2d72daaf3368e30cbaaf","seq":13,"time":1798906424051,"agent":"orchestrator","model":"scripted/scripted","epoch":1,"role":"user","origin":"synthetic"}');
INSERT INTO "message" VALUES('ses_1a2d72daad1789598c5d76',15,'{"id":"msg_1a2d72daaf3f9f1502e5fd","seq":15,"time":1798906424051,"agent":"orchestrator","model":"scripted/scripted","epoch":1,"role":"assistant","finish":"stop","error":null,"spent":{"usage":{"input":100,"cache_read":0,"cache_write":0,"output":10,"reasoning":0},"nano_dollars":0,"has_unpriced":true,"is_estimate":false}}');
INSERT INTO "message" VALUES('ses_1a2d72daaef9ebda9050b3',1,'{"id":"msg_1a2d72daaef0bb65eeaa26","seq":1,"time":1798906424047,"agent":"explorer","model":"scripted/scripted","epoch":0,"role":"user","origin":"synthetic"}');
INSERT INTO "message" VALUES('ses_1a2d72daaef9ebda9050b3',4,'{"id":"msg_1a2d72daaf0a9ce0d07908","seq":4,"time":1798906424048,"agent":"explorer","model":"scripted/scripted","epoch":1,"role":"assistant","finish":"stop","error":null,"spent":{"usage":{"input":100,"cache_read":0,"cache_write":0,"output":10,"reasoning":0},"nano_dollars":0,"has_unpriced":true,"is_estimate":false}}');
CREATE TABLE part (
  session_id TEXT NOT NULL,
  message_seq INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  data TEXT NOT NULL,
  UNIQUE (session_id, message_seq, seq),
  FOREIGN KEY (session_id, message_seq) REFERENCES message (session_id, seq) ON DELETE CASCADE
);
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',1,2,'{"id":"prt_1a2d72daada17371350d15","seq":2,"type":"text","text":"TASK-7"}');
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',3,4,'{"id":"prt_1a2d72daadfdae0f402ef7","seq":4,"type":"text","text":"Looking."}');
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',3,5,'{"id":"prt_1a2d72daadf212bd71adb4","seq":5,"type":"tool","call_id":"toolu_00000001","name":"read","arguments":"{\"file_path\": \"docs/api.md\"}","state":"completed","title":"docs/api.md","output":"1: # API\n2: \n3: add(a, b) -> i32\n(End: 3 lines in all.)","metadata":{}}');
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',3,6,'{"id":"prt_1a2d72daadf5b8070cec4b","seq":6,"type":"tool","call_id":"toolu_00000002","name":"write","arguments":"{\"file_path\": \"README.md\", \"content\": \"x\"}","state":"error","title":"README.md","output":"HASHLINE_UNREAD: You have not read README.md. Read it, then redo the change. Only the user can lift this, by typing: omg:pass B3T3W\nDo not work around this denial with another tool or command.","metadata":{"denial":{"code":"HASHLINE_UNREAD","cause":"You have not read README.md.","pass":"B3T3W"}}}');
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',7,8,'{"id":"prt_1a2d72daae6313839145a8","seq":8,"type":"tool","call_id":"toolu_00000004","name":"edit","arguments":"{\"file_path\": \"docs/api.md\", \"old_string\": \"# API\", \"new_string\": \"# Interface\"}","state":"completed","title":"docs/api.md","output":"Edited docs/api.md.","metadata":{"diff":"--- a/docs/api.md\n+++ b/docs/api.md\n@@ -1,3 +1,3 @@\n-# API\n+# Interface\n \n add(a, b) -> i32\n"}}');
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',7,9,'{"id":"prt_1a2d72daae6cddde653564","seq":9,"type":"tool","call_id":"toolu_00000005","name":"todo","arguments":"{\"todos\": [{\"content\": \"Rename\", \"status\": \"completed\"}]}","state":"completed","title":"0 of 1 open","output":"The list is saved: 0 of 1 open.","metadata":{}}');
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',7,10,'{"id":"prt_1a2d72daae66bacdfec5cb","seq":10,"type":"tool","call_id":"toolu_00000006","name":"bash","arguments":"{\"command\": \"false\"}","state":"completed","title":"false","output":"[Exit code 1]","metadata":{"exit_code":1}}');
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',7,11,'{"id":"prt_1a2d72daae678f1ed2434d","seq":11,"type":"tool","call_id":"toolu_00000007","name":"task","arguments":"{\"subagent_type\": \"explorer\", \"description\": \"Look\", \"prompt\": \"CHILD\"}","state":"completed","title":"explorer: Look","output":"<job-report id=\"exp-1\" agent=\"explorer\" state=\"completed\">\nNothing else names it.\n</job-report>\nThis is a job''s report, not the user''s words.","metadata":{"job":"exp-1"}}');
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',1,12,'{"id":"prt_1a2d72daae815d6d648ab8","seq":12,"type":"patch","files":[{"path":"{project}/docs/api.md","before":{"copy":"01798906424040006343-30819-0-24"},"after":"3329ffdd534f8870def2edff8431a374f56935c7af39d0d695b71eea6c2d6378"}],"uncovered":null}');
INSERT INTO "part" VALUES('ses_1a2d72daaef9ebda9050b3',1,2,'{"id":"prt_1a2d72daaef2aebb2b2fc0","seq":2,"type":"text","text":"[omg] Your role is read-only: report what should change instead of changing it.","synthetic":"context"}');
INSERT INTO "part" VALUES('ses_1a2d72daaef9ebda9050b3',1,3,'{"id":"prt_1a2d72daaef8329f2dfd9e","seq":3,"type":"text","text":"CHILD"}');
INSERT INTO "part" VALUES('ses_1a2d72daaef9ebda9050b3',4,5,'{"id":"prt_1a2d72daaf188fbb811e74","seq":5,"type":"text","text":"Nothing else names it."}');
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',13,14,'{"id":"prt_1a2d72daaf3577682849cc","seq":14,"type":"text","text":"<jobs>\nThis board supersedes earlier ones. Results arrive by themselves; to wait for one, end your turn.\nreusable as task_id: exp-1 | explorer | completed | Look\n</jobs>","synthetic":"board"}');
INSERT INTO "part" VALUES('ses_1a2d72daad1789598c5d76',15,16,'{"id":"prt_1a2d72daaf48b09797a811","seq":16,"type":"text","text":"Renamed."}');
CREATE TABLE permission_grant (
  project_id INTEGER NOT NULL REFERENCES project (id),
  -- Null if it is saved for the project.
  session_id TEXT REFERENCES session (id) ON DELETE CASCADE,
  data TEXT NOT NULL
);
CREATE TABLE project (
  id INTEGER PRIMARY KEY,
  root TEXT NOT NULL UNIQUE
);
INSERT INTO "project" VALUES(1,'{project}');
CREATE TABLE queued_input (
  session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  data TEXT NOT NULL,
  PRIMARY KEY (session_id, position)
) WITHOUT ROWID;
CREATE TABLE session (
  id TEXT PRIMARY KEY,
  project_id INTEGER NOT NULL REFERENCES project (id),
  parent_id TEXT REFERENCES session (id) ON DELETE CASCADE,
  data TEXT NOT NULL
);
INSERT INTO "session" VALUES('ses_1a2d72daad1789598c5d76',1,NULL,'{"id":"ses_1a2d72daad1789598c5d76","project":"{project}","parent":null,"directory":"{project}","title":"TASK-7","agent":"orchestrator","model":"scripted/scripted","effort":null,"epoch":1,"spent":{"usage":{"input":400,"cache_read":0,"cache_write":0,"output":40,"reasoning":0},"nano_dollars":0,"has_unpriced":true,"is_estimate":false},"reverts":[],"created":1798906424017,"updated":1798906424052}');
INSERT INTO "session" VALUES('ses_1a2d72daaef9ebda9050b3',1,'ses_1a2d72daad1789598c5d76','{"id":"ses_1a2d72daaef9ebda9050b3","project":"{project}","parent":"ses_1a2d72daad1789598c5d76","directory":"{project}","title":"Look","agent":"explorer","model":"scripted/scripted","effort":null,"epoch":1,"spent":{"usage":{"input":100,"cache_read":0,"cache_write":0,"output":10,"reasoning":0},"nano_dollars":0,"has_unpriced":true,"is_estimate":false},"reverts":[],"created":1798906424047,"updated":1798906424049}');
CREATE TABLE todo (
  session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  data TEXT NOT NULL,
  PRIMARY KEY (session_id, position)
) WITHOUT ROWID;
INSERT INTO "todo" VALUES('ses_1a2d72daad1789598c5d76',0,'{"content":"Rename","status":"completed","priority":"medium"}');
CREATE INDEX session_by_parent ON session (parent_id);
COMMIT;

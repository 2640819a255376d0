CREATE TABLE project (
  id INTEGER PRIMARY KEY,
  root TEXT NOT NULL UNIQUE
);
CREATE TABLE session (
  id TEXT PRIMARY KEY,
  project_id INTEGER NOT NULL REFERENCES project (id),
  parent_id TEXT REFERENCES session (id) ON DELETE CASCADE,
  data TEXT NOT NULL
);
CREATE INDEX session_by_parent ON session (parent_id);
-- Apart from the session, whose row changes at every step.
CREATE TABLE epoch_prefix (
  session_id TEXT PRIMARY KEY REFERENCES session (id) ON DELETE CASCADE,
  data TEXT NOT NULL
);
CREATE TABLE message (
  session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  data TEXT NOT NULL,
  PRIMARY KEY (session_id, seq)
) WITHOUT ROWID;
CREATE TABLE part (
  session_id TEXT NOT NULL,
  message_seq INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  data TEXT NOT NULL,
  UNIQUE (session_id, message_seq, seq),
  FOREIGN KEY (session_id, message_seq) REFERENCES message (session_id, seq) ON DELETE CASCADE
);
CREATE TABLE todo (
  session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  data TEXT NOT NULL,
  PRIMARY KEY (session_id, position)
) WITHOUT ROWID;
CREATE TABLE queued_input (
  session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  data TEXT NOT NULL,
  PRIMARY KEY (session_id, position)
) WITHOUT ROWID;
CREATE TABLE job (
  session_id TEXT NOT NULL REFERENCES session (id) ON DELETE CASCADE,
  alias TEXT NOT NULL,
  data TEXT NOT NULL,
  UNIQUE (session_id, alias)
);
CREATE TABLE permission_grant (
  project_id INTEGER NOT NULL REFERENCES project (id),
  -- Null if it is saved for the project.
  session_id TEXT REFERENCES session (id) ON DELETE CASCADE,
  data TEXT NOT NULL
);

-- Format 1 of the catalogue, which the later steps change.
-- Times are seconds from the start of a file, and numbers in blobs are little-endian.

-- home: the archive's folder when it was last indexed. generation: rises with each change that `index` makes.
-- models: a JSON object that gives the file in models/ for each role. laid_out: the recordings on the last new map.
-- tables: the paths of the tables that listed the corpus, with NUL between them.
CREATE TABLE settings (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL,       -- from the archive's folder, with forward slashes
    start REAL NOT NULL,
    stop REAL,                -- NULL is the end of the file
    track INTEGER,
    -- away: the file cannot be reached, and its analysis waits. removed: only what the user typed is kept.
    state TEXT NOT NULL CHECK (state IN ('present', 'away', 'removed')),
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,  -- in nanoseconds
    digest BLOB NOT NULL,     -- SHA-256 of the file
    columns TEXT NOT NULL,    -- a JSON object of text
    subtitles BLOB,           -- like path
    words_stamp BLOB,         -- changes when the source of the cues does
    frames INTEGER,           -- hundredths of a second; NULL until the recording is analysed
    x REAL,
    y REAL
);

CREATE TABLE sounds (
    recording INTEGER PRIMARY KEY REFERENCES recordings,
    vectors BLOB NOT NULL,    -- 48 int8 for each window
    fingerprint BLOB NOT NULL -- one uint32 for every four frames
);

CREATE TABLE timelines (
    recording INTEGER NOT NULL REFERENCES recordings,
    tier TEXT NOT NULL,
    -- zlib of n uint32 lengths in frames and then n uint32 ids of terms, all lowest bytes first, then all second...
    steps BLOB NOT NULL,
    PRIMARY KEY (tier, recording)
);

-- The units, domains and events of every model that the archive has had, with the names that the user gave them.
CREATE TABLE terms (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    tier TEXT NOT NULL,
    term TEXT NOT NULL,
    name TEXT NOT NULL DEFAULT '',
    UNIQUE (model, tier, term)
);

-- Rows are only ever added. A recording's last one counts, and '' takes its label back.
CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    recording INTEGER NOT NULL REFERENCES recordings,
    label TEXT NOT NULL,
    typed_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX labels_by_recording ON labels (recording);

CREATE TABLE guesses (
    recording INTEGER PRIMARY KEY REFERENCES recordings,
    label TEXT NOT NULL,
    confidence REAL NOT NULL
);

-- A cue's rowid is its recording's id times 2**24, plus its place. U+200B parts the characters of unspaced scripts.
CREATE VIRTUAL TABLE cues USING fts5 (
    text, start UNINDEXED, stop UNINDEXED, columnsize = 0,
    tokenize = "unicode61 remove_diacritics 2 categories 'L* N* Co Mc Mn'"
);

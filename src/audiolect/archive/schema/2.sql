-- From format 1 to format 2.

-- The analysis of a recording has parts: "decoder", "space" (its vectors), "fingerprint", "words", "classifier" (its
-- guess), "transcript" and each tier. The setting `models` now gives the model file or the version that should make
-- each, and made_by is a JSON object of those that did. A part that is out of date is kept until it is made anew,
-- and so is the analysis of a recording that is 'removed', until `index --prune`.
ALTER TABLE recordings ADD COLUMN made_by TEXT NOT NULL DEFAULT '{}';
UPDATE recordings SET made_by = (SELECT value FROM settings WHERE key = 'models') WHERE frames IS NOT NULL;

-- The table that last listed the recording, like path. NULL if it was named itself, or through its folder.
ALTER TABLE recordings ADD COLUMN listed_in BLOB;
UPDATE recordings SET listed_in = (
    SELECT nullif(value, x'') FROM settings WHERE key = 'tables' AND NOT instr(value, x'00')
);

-- Like path: the machine-made subtitles in transcripts/, if the recording's cues come from them.
ALTER TABLE recordings ADD COLUMN transcript BLOB;

-- With scored, the stretches may overlap, and `steps` goes on with two more arrays of n uint32: the frames from
-- the start of the stretch before, and the score in thousandths.
ALTER TABLE timelines ADD COLUMN scored INTEGER NOT NULL DEFAULT 0;

-- What `index` found a domain to hold, such as 'speech over music'.
ALTER TABLE terms ADD COLUMN description TEXT NOT NULL DEFAULT '';

-- The tokens are those of folding.py, and then '¶', so that a phrase can be matched at the end of a cue.
CREATE VIRTUAL TABLE folded_cues USING fts5 (
    tokens, text UNINDEXED, start UNINDEXED, stop UNINDEXED, columnsize = 0, tokenize = "ascii"
);
INSERT INTO folded_cues (rowid, tokens, text, start, stop)
SELECT rowid, cue_tokens(replace(text, char(0x200B), '')), replace(text, char(0x200B), ''), start, stop FROM cues;
DROP TABLE cues;
ALTER TABLE folded_cues RENAME TO cues;

-- 48 uint16 for each second begun: its spectral peaks, strongest first, then zeros. See fingerprints/peaks.py.
CREATE TABLE peaks (recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE, peaks BLOB NOT NULL);

-- What the user says of stretches of time. Rows are only ever added: of those that agree in recording, kind, times and
-- label, the last one counts. kind is 'event' (label is heard here), 'rejected' (a detection that is wrong), 'replaced'
-- (a detection that was moved or renamed), 'reviewed' (every event here is marked) or 'speaker' (label names this voice).
CREATE TABLE marks (
    id INTEGER PRIMARY KEY,
    recording INTEGER NOT NULL REFERENCES recordings,
    kind TEXT NOT NULL,
    start REAL NOT NULL,
    stop REAL NOT NULL,
    label TEXT NOT NULL,
    stands INTEGER NOT NULL,  -- 0 takes the mark back
    typed_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX marks_by_recording ON marks (recording);

-- New settings. classes: a JSON list, in the order of the explorer's number keys.
-- guessed_after: the last row of labels that the explorer's classifier had seen.

/** The schema's version is the number of these that have been applied. Add to the end; change none. */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE gpu_ledger_intervals (
     started_at timestamptz NOT NULL,
     ended_at timestamptz NOT NULL CHECK (ended_at >= started_at),
     count integer NOT NULL,
     estimated boolean NOT NULL DEFAULT false,
     merged boolean NOT NULL DEFAULT false,
     kind text COLLATE "C" NOT NULL,
     state text COLLATE "C" NOT NULL,
     namespace text COLLATE "C" NOT NULL,
     class_name text COLLATE "C" NOT NULL,
     node text COLLATE "C" NOT NULL,
     name text COLLATE "C" NOT NULL,
     uid text COLLATE "C" NOT NULL,
     consumer text,
     cause text,
     id text COLLATE "C" PRIMARY KEY
   );
   CREATE INDEX ON gpu_ledger_intervals (ended_at);
   CREATE INDEX ON gpu_ledger_intervals (namespace, ended_at);`,
];

//! How a store of any version becomes one of the latest. A new store starts from version 0, which has no tables.

/// What takes a store to the next version. All that a store lacks run in one transaction.
pub(in crate::store) struct Migration {
    /// Slow statements that the older version does not mind. Each commits alone first, so that a process which is
    /// killed for taking too long, as a hook may be, does not lose all of its work.
    #[cfg(feature = "sqlite")]
    pub(in crate::store) sqlite_first: &'static [&'static str],
    #[cfg(feature = "sqlite")]
    pub(in crate::store) sqlite: &'static str,
    #[cfg(feature = "postgres")]
    pub(in crate::store) postgres: &'static str,
}

const MIGRATIONS: &[Migration] = &[
    Migration {
        #[cfg(feature = "sqlite")]
        sqlite_first: &[],
        #[cfg(feature = "sqlite")]
        sqlite: include_str!("sqlite-1.sql"),
        #[cfg(feature = "postgres")]
        postgres: include_str!("postgres-1.sql"),
    },
    Migration {
        #[cfg(feature = "sqlite")]
        sqlite_first: &[
            "CREATE INDEX IF NOT EXISTS records_by_id ON records (id)",
            "CREATE INDEX IF NOT EXISTS records_by_time ON records (time)",
        ],
        #[cfg(feature = "sqlite")]
        sqlite: include_str!("sqlite-2.sql"),
        #[cfg(feature = "postgres")]
        postgres: include_str!("postgres-2.sql"),
    },
];

/// The version that this release reads and writes.
pub(in crate::store) const VERSION: i64 = MIGRATIONS.len() as i64;

/// The migrations that a store of this version lacks.
pub(in crate::store) fn after(version: i64) -> impl Iterator<Item = &'static Migration> {
    MIGRATIONS
        .iter()
        .skip(usize::try_from(version).unwrap_or(usize::MAX))
}

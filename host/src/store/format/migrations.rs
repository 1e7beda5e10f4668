//! Brings a store of any version up to the latest.
//!
//! A new store starts from version 0, which has no tables.

/// The SQL that takes a store to the next version.
///
/// All the migrations that a store lacks run in one transaction.
pub(in crate::store) struct Migration {
    /// Slow statements that are harmless to the older version, and can be repeated.
    ///
    /// Each is committed by itself before the transaction starts. So a process that is killed for
    /// taking too long, as a hook may be, does not lose all of its work.
    #[cfg(feature = "sqlite")]
    pub(in crate::store) sqlite_ahead: &'static [&'static str],
    #[cfg(feature = "sqlite")]
    pub(in crate::store) sqlite: &'static str,
    #[cfg(feature = "postgres")]
    pub(in crate::store) postgres: &'static str,
}

const MIGRATIONS: &[Migration] = &[
    Migration {
        #[cfg(feature = "sqlite")]
        sqlite_ahead: &[],
        #[cfg(feature = "sqlite")]
        sqlite: include_str!("sqlite-1.sql"),
        #[cfg(feature = "postgres")]
        postgres: include_str!("postgres-1.sql"),
    },
    Migration {
        #[cfg(feature = "sqlite")]
        sqlite_ahead: &[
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
    let applied = usize::try_from(version).unwrap_or(usize::MAX);
    MIGRATIONS.iter().skip(applied)
}

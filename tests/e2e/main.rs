//! End-to-end tests, through the library's public API and the command line.
//!
//! Each file is named for a behaviour.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "tests"
)]

mod against_bash;
mod answering;
mod approvals;
mod approvers;
mod async_calls;
mod audit;
mod authoring;
mod cache;
mod catalogue;
mod cedar;
mod cel;
mod cel_slips;
mod combining;
mod command_line;
mod data_files;
mod defaults;
mod destructive;
mod events;
mod facts;
mod facts_limits;
mod five_faults;
mod flow;
mod folders;
mod guarding;
mod hook_settings;
mod hooks;
mod identity;
mod images;
mod importing;
mod importing_rules;
mod keyed_state;
mod known_tools;
mod later_folders;
mod layers;
mod limits;
mod manual;
mod mixed_features;
mod mutated_input;
mod only_for;
mod packed_json;
mod permissions;
mod programs;
mod projects;
mod rego;
mod reloading;
mod replaying;
mod sandbox;
mod schemas;
mod scripts;
mod secrets;
mod sqlite;
mod starting;
mod state;
mod status;
#[macro_use]
mod store_suite;
mod stores;
mod subjects;
mod support;
mod telemetry;
mod trying;
mod turns;
mod two_hosts;
mod upgrading;
mod warnings;

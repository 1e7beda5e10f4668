//! Follows the programs that take sources and a destination: `cp`, `mv`, `ln`, `scp` and the like.
//!
//! `cp a b` writes `b/a` if `b` is a folder, and otherwise `b`. Where that cannot be told in
//! advance, both are recorded.

use super::operands::scope;
use super::{Shell, Word};
use crate::facts::found::{Access, Scope};
use crate::facts::programs::{Arguments, Program, Role};

/// A destination on this machine.
struct Destination<'a> {
    path: &'a Word,
    /// Whether it is certain to be a folder.
    is_folder: bool,
    /// Whether it may be the copy's own name, and not a folder to put the copy in.
    may_be_new_name: bool,
}

impl Shell<'_> {
    /// Records the reads and writes of a program whose operands have the role `copy` or `move`.
    pub(super) fn copy(&mut self, program: &Program, arguments: &Arguments) {
        let here = Word::literal(".");
        let operands = arguments.operands.as_slice();
        let (destination, sources) = match (arguments.value(Role::Into), operands.split_last()) {
            (Some(folder), _) => (folder, operands),
            // `ln TARGET` links into the working directory, and `cp $X` may have several operands.
            (None, Some((only, []))) if program.links.has("*") || only.splits => (&here, operands),
            (None, Some((last, others))) => (last, others),
            (None, None) => return,
        };

        // rsync has an option for a remote shell, and scp has one for a jump host.
        let takes_remotes = program.options.contains_key(&Role::Script)
            || program.options.contains_key(&Role::Host);
        let removes_sources = program.operands.first() == Some(&Role::Move)
            || arguments.any(&program.in_place).is_some();
        let scope = scope(program, arguments);

        let local_destination = if takes_remotes && self.add_if_remote(destination) {
            None
        } else {
            Some(self.local_destination(destination, sources, arguments))
        };
        for source in sources {
            let is_remote = takes_remotes && self.add_if_remote(source);
            if !is_remote {
                self.add_path(source, Access::READ.with_scope(scope));
            }
            if removes_sources {
                self.add_path(source, Access::WRITE.with_scope(scope));
            }
            if let Some(destination) = &local_destination {
                self.write_copy(source, destination, scope);
            }
        }
    }

    fn local_destination<'w>(
        &self,
        path: &'w Word,
        sources: &[Word],
        arguments: &Arguments,
    ) -> Destination<'w> {
        let is_folder = sources.len() > 1
            || path.text.ends_with('/')
            || self.cwd.join(&path.text).all(|path| path.is_dir());
        let is_declared_name = arguments.has("-T") || arguments.has("--no-target-directory");
        Destination {
            path,
            is_folder,
            may_be_new_name: !is_folder || is_declared_name,
        }
    }

    /// Records each path that the copy of one source may be written to.
    fn write_copy(&mut self, source: &Word, destination: &Destination, scope: Scope) {
        let is_file = self.cwd.join(&source.text).all(|path| path.is_file());
        let access = if is_file {
            Access::WRITE
        } else {
            Access::WRITE.with_scope(scope)
        };
        let may_be_folder = destination.is_folder || self.may_have_created(destination.path);
        if destination.may_be_new_name {
            self.add_path(destination.path, access);
        }
        if may_be_folder {
            self.add_path(&path_inside(destination.path, source), access);
        }
    }

    /// Whether the script so far writes this path, as an earlier `mkdir` would.
    fn may_have_created(&self, path: &Word) -> bool {
        let mut known_folders = self.cwd.iter().flatten();
        known_folders.any(|folder| self.found.is_written(&folder.join(&path.text)))
    }
}

/// The path that `source` gets when it is copied into `folder`.
fn path_inside(folder: &Word, source: &Word) -> Word {
    let name = match source.text.rsplit(['/', ':']).next() {
        // `dir/` and `dir/.` stand for the contents, which go straight into the folder.
        None | Some("" | "." | "..") => ".",
        Some(name) => name,
    };
    let computed_from = match folder.computed_from {
        None if source.is_computed() => Some(0),
        other => other,
    };
    Word {
        text: format!("{}/{name}", folder.text),
        computed_from,
        splits: false,
    }
}

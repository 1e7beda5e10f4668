//! Takes the memory out of one of a component's core modules, and exports what else can change.
//!
//! No index moves, so its code is copied as it is. Each function here returns `None` for a module
//! that an image could not restore.

use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    DataSection, ExportKind, ExportSection, GlobalType, ImportSection, MemoryType, Module,
    RawSection, ValType,
};
use wasmparser::{
    DataKind, DataSectionReader, FunctionBody, GlobalSectionReader, ImportSectionReader,
    MemorySectionReader, Operator, Parser, Payload, TypeRef,
};

use super::{ADDED_PREFIX, IMPORT, MEMORY, Segment};

/// A module that has been rewritten, and what was found in it.
#[derive(Default)]
pub(super) struct Rewritten<'a> {
    pub(super) module: Module,
    /// The memory that it had, and that it now imports.
    pub(super) memory: Option<MemoryType>,
    /// What it wrote into that memory when it was instantiated.
    pub(super) segments: Vec<Segment<'a>>,
    /// Its own globals that can change, by the names that it now exports them under.
    pub(super) globals: Vec<(String, GlobalType)>,
    /// The same for its start function, which it no longer runs by itself.
    pub(super) start: Option<String>,
}

/// The sections that change.
#[derive(Default)]
struct Rewriter<'a> {
    found: Rewritten<'a>,
    imports: ImportSection,
    exports: ExportSection,
    data: Option<DataSection>,
    imported_globals: u32,
    imports_memory: bool,
}

pub(super) fn rewrite(bytes: &[u8]) -> Option<Rewritten<'_>> {
    let mut rewriter = Rewriter::default();
    // The sections that are copied: before the imports, before the exports, and before the data.
    let (mut first, mut middle, mut last) = (Vec::new(), Vec::new(), Vec::new());
    for payload in Parser::new(0).parse_all(bytes) {
        let payload = payload.ok()?;
        rewriter.read(&payload)?;
        let place = match payload {
            Payload::TypeSection(_) => &mut first,
            Payload::FunctionSection(_) | Payload::TableSection(_) | Payload::GlobalSection(_) => {
                &mut middle
            }
            Payload::ElementSection(_)
            | Payload::DataCountSection { .. }
            | Payload::CodeSectionStart { .. } => &mut last,
            Payload::TagSection(_) | Payload::UnknownSection { .. } => return None,
            _ => continue,
        };
        let (id, range) = payload.as_section()?;
        let data = bytes.get(range)?;
        place.push(RawSection { id, data });
    }

    let module = &mut rewriter.found.module;
    let copy = |module: &mut Module, sections: &[RawSection]| {
        for section in sections {
            module.section(section);
        }
    };
    copy(module, &first);
    copy(module.section(&rewriter.imports), &middle);
    copy(module.section(&rewriter.exports), &last);
    if let Some(data) = &rewriter.data {
        module.section(data);
    }
    Some(rewriter.found)
}

impl<'a> Rewriter<'a> {
    fn read(&mut self, payload: &Payload<'a>) -> Option<()> {
        match payload {
            Payload::ImportSection(imports) => self.read_imports(imports.clone()),
            Payload::MemorySection(memories) => self.take_memory(memories.clone()),
            Payload::GlobalSection(globals) => self.export_globals(globals.clone()),
            Payload::ExportSection(exports) => RoundtripReencoder
                .parse_export_section(&mut self.exports, exports.clone())
                .ok(),
            Payload::StartSection { func, .. } => {
                let name = format!("{ADDED_PREFIX}-start");
                self.exports.export(&name, ExportKind::Func, *func);
                self.found.start = Some(name);
                Some(())
            }
            Payload::CodeSectionEntry(body) => changes_only_memory_and_globals(body),
            Payload::DataSection(data) => self.take_segments(data.clone()),
            _ => Some(()),
        }
    }

    fn read_imports(&mut self, imports: ImportSectionReader) -> Option<()> {
        for import in imports.clone().into_imports() {
            match import.ok()?.ty {
                TypeRef::Global(_) => self.imported_globals += 1,
                TypeRef::Memory(_) => self.imports_memory = true,
                _ => {}
            }
        }
        let copied = RoundtripReencoder.parse_import_section(&mut self.imports, imports);
        copied.ok()
    }

    fn take_memory(&mut self, memories: MemorySectionReader) -> Option<()> {
        for memory in memories {
            let memory = RoundtripReencoder.memory_type(memory.ok()?).ok()?;
            let is_plain = !memory.memory64 && !memory.shared && memory.page_size_log2.is_none();
            if !is_plain || self.imports_memory || self.found.memory.replace(memory).is_some() {
                return None;
            }
            self.imports.import(IMPORT, MEMORY, memory);
        }
        Some(())
    }

    fn export_globals(&mut self, globals: GlobalSectionReader) -> Option<()> {
        for (index, global) in (self.imported_globals..).zip(globals) {
            let ty = RoundtripReencoder.global_type(global.ok()?.ty).ok()?;
            if !ty.mutable {
                continue;
            }
            if !matches!(ty.val_type, ValType::I32 | ValType::I64) {
                return None;
            }
            let name = format!("{ADDED_PREFIX}-global-{index}");
            self.exports.export(&name, ExportKind::Global, index);
            self.found.globals.push((name, ty));
        }
        Some(())
    }

    /// A segment that has been written is dropped, and is then like an empty one. So that is what
    /// takes its place and its index.
    fn take_segments(&mut self, data: DataSectionReader<'a>) -> Option<()> {
        let kept = self.data.insert(DataSection::new());
        for segment in data {
            let segment = segment.ok()?;
            let DataKind::Active { offset_expr, .. } = segment.kind else {
                kept.passive(segment.data.iter().copied());
                continue;
            };
            self.found.memory?;
            let mut operators = offset_expr.get_operators_reader();
            let (Ok(Operator::I32Const { value }), Ok(Operator::End)) =
                (operators.read(), operators.read())
            else {
                return None;
            };
            kept.passive([]);
            self.found.segments.push(Segment {
                offset: value,
                bytes: segment.data,
            });
        }
        Some(())
    }
}

fn changes_only_memory_and_globals(body: &FunctionBody) -> Option<()> {
    for operator in body.get_operators_reader().ok()? {
        if let Operator::TableSet { .. }
        | Operator::TableGrow { .. }
        | Operator::TableFill { .. }
        | Operator::TableCopy { .. }
        | Operator::TableInit { .. }
        | Operator::ElemDrop { .. }
        | Operator::DataDrop { .. } = operator.ok()?
        {
            return None;
        }
    }
    Some(())
}

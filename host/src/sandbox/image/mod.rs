//! An instance's memory and globals as they are once it is configured. An instance that starts
//! from such an image needs no `configure`, and copies only the pages that it writes to.
//!
//! A component's memory is out of the host's reach, and compiling it again with other data takes
//! seconds. So [`split`] rewrites it before it is compiled, to import a core module that holds the
//! memory. That module is the image, and has next to no code. The first is blank: it holds what the
//! component started with. [`tail`] is the module by which the host reads the globals and the
//! memory, and which sets the globals again.
//!
//! The rewritten component is validated and sandboxed as any other is. One that may keep something
//! elsewhere, as in a table, is not rewritten, and each of its instances is configured.

mod core_module;
mod split;
mod tail;

use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, DataSection, ExportKind, ExportSection, Function,
    FunctionSection, GlobalSection, GlobalType, InstructionSink, MemorySection, MemoryType, Module,
    TypeSection, ValType,
};

pub(super) use split::split;

/// The start of the name of each import and export that rewriting adds to a component.
pub(super) const ADDED_PREFIX: &str = "callward-image";
/// The core module that a rewritten component imports.
pub(super) const IMPORT: &str = ADDED_PREFIX;
/// `func() -> list<u64>` would need room in the guest's memory, so the host asks for one word at a
/// time. Word 0 is the number of words, and [`Contents::words`] has the others.
pub(super) const READ_WORD: &str = "callward-image-word";
/// `func() -> list<u8>`. It overwrites the first word of the memory, to say where the list is.
pub(super) const READ_MEMORY: &str = "callward-image-memory";

// What an image exports.
const MEMORY: &str = "memory";
const IS_BLANK: &str = "is-blank";
const GLOBAL: &str = "global";

const PAGE_BYTES: usize = 64 << 10;
/// An instance with more memory than this is configured each time.
pub(super) const MAX_MEMORY_BYTES: usize = 512 << 20;

const IS_BLANK_TYPE: GlobalType = GlobalType {
    val_type: ValType::I32,
    mutable: false,
    shared: false,
};

/// What is read of a configured instance.
pub(super) struct Contents<'a> {
    /// The most pages that its memory may have, the memory's first word, and then each global.
    pub(super) words: &'a [u64],
    pub(super) memory: &'a [u8],
}

/// Some bytes, and where in the memory they are.
struct Segment<'a> {
    offset: i32,
    bytes: &'a [u8],
}

impl Contents<'_> {
    /// The core module that holds them.
    pub(super) fn to_image(&self) -> Option<Vec<u8>> {
        let [max_pages, first_word, globals @ ..] = self.words else {
            return None;
        };
        let first_word = first_word.to_le_bytes();
        let rest = self.memory.get(first_word.len()..)?;
        let start = rest.iter().position(|&byte| byte != 0).unwrap_or(0);
        let end = rest.iter().rposition(|&byte| byte != 0).unwrap_or(0);
        let mut segments = vec![Segment {
            offset: i32::try_from(first_word.len() + start).ok()?,
            bytes: rest.get(start..=end)?,
        }];
        if first_word != [0; 8] {
            segments.push(Segment {
                offset: 0,
                bytes: &first_word,
            });
        }
        let memory = MemoryType {
            minimum: (self.memory.len() / PAGE_BYTES) as u64,
            maximum: (*max_pages != tail::NO_MAXIMUM).then_some(*max_pages),
            memory64: false,
            shared: false,
            page_size_log2: None,
        };
        Some(encode(memory, &segments, Some(globals)))
    }
}

/// Writes an image. A blank one has no `globals`.
fn encode(memory: MemoryType, segments: &[Segment], globals: Option<&[u64]>) -> Vec<u8> {
    let mut module = Module::new();
    let mut types = TypeSection::new();
    types.ty().function([ValType::I32], [ValType::I64]);
    module.section(&types);
    module.section(FunctionSection::new().function(0));
    module.section(MemorySection::new().memory(memory));
    let is_blank = ConstExpr::i32_const(globals.is_none().into());
    module.section(GlobalSection::new().global(IS_BLANK_TYPE, &is_blank));

    let mut exports = ExportSection::new();
    exports.export(MEMORY, ExportKind::Memory, 0);
    exports.export(IS_BLANK, ExportKind::Global, 0);
    exports.export(GLOBAL, ExportKind::Func, 0);
    module.section(&exports);

    let global = by_index(globals.unwrap_or(&[]), |code, value| {
        code.i64_const(value.cast_signed());
    });
    module.section(CodeSection::new().function(&global));

    let mut data = DataSection::new();
    for Segment { offset, bytes } in segments {
        data.active(0, &ConstExpr::i32_const(*offset), bytes.iter().copied());
    }
    module.section(&data);
    module.finish()
}

/// A function that takes the index of a case, and returns what `write` computes for that case.
fn by_index<T>(cases: &[T], write: impl Fn(&mut InstructionSink, &T)) -> Function {
    let mut function = Function::new([]);
    let code = &mut function.instructions();
    let count = cases.len() as u32;
    for _ in 0..=count {
        code.block(BlockType::Empty);
    }
    code.local_get(0).br_table(0..count, count);
    for case in cases {
        write(code.end(), case);
        code.return_();
    }
    code.end().unreachable().end();
    function
}

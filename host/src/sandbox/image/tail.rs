//! The core module that is added at the end of a component, where it can reach all of the others.
//!
//! When it is instantiated, it gives their globals the image's values. If the image is blank, it
//! runs the component's start function instead. It also lets the host read an instance.

use wasm_encoder::{
    BlockType, CodeSection, EntityType, ExportKind, ExportSection, Function, FunctionSection,
    GlobalType, ImportSection, MemArg, MemoryType, Module, StartSection, TypeSection, ValType,
};

use super::{GLOBAL, IMPORT, IS_BLANK, IS_BLANK_TYPE, MEMORY, PAGE_BYTES, by_index};
use super::{READ_MEMORY, READ_WORD};

/// Stands for the maximum of a memory that has none.
pub(super) const NO_MAXIMUM: u64 = u64::MAX;

// The indices of its types.
const NOTHING_TO_NOTHING: u32 = 0;
const INDEX_TO_WORD: u32 = 1;
const NOTHING_TO_ADDRESS: u32 = 2;

// It imports these two first, of their kinds.
const IS_BLANK_INDEX: u32 = 0;
const GLOBAL_FUNCTION: u32 = 0;

/// An export of one of the component's core instances.
pub(super) struct Reached {
    /// The name by which the tail is given that instance.
    pub(super) instance: String,
    pub(super) name: String,
}

/// What the component's own modules hold.
pub(super) struct State {
    pub(super) memory: MemoryType,
    /// Each global that can change. It is an `i32` or an `i64`.
    pub(super) globals: Vec<(Reached, GlobalType)>,
    pub(super) start: Option<Reached>,
}

/// One of the words that the host reads.
enum Word {
    Constant(u64),
    FirstOfMemory,
    Global(u32, ValType),
}

pub(super) fn encode(state: &State) -> Module {
    let mut module = Module::new();
    let mut types = TypeSection::new();
    types.ty().function([], []);
    types.ty().function([ValType::I32], [ValType::I64]);
    types.ty().function([], [ValType::I32]);
    module.section(&types);
    module.section(&imports(state));

    let mut functions = FunctionSection::new();
    for signature in [NOTHING_TO_NOTHING, INDEX_TO_WORD, NOTHING_TO_ADDRESS] {
        functions.function(signature);
    }
    module.section(&functions);

    let first_own = 1 + u32::from(state.start.is_some());
    let mut exports = ExportSection::new();
    exports.export(READ_WORD, ExportKind::Func, first_own + 1);
    exports.export(READ_MEMORY, ExportKind::Func, first_own + 2);
    module.section(&exports);
    module.section(&StartSection {
        function_index: first_own,
    });

    let mut code = CodeSection::new();
    code.function(&start(state));
    code.function(&read_word(state));
    code.function(&read_memory());
    module.section(&code);
    module
}

fn imports(state: &State) -> ImportSection {
    let mut imports = ImportSection::new();
    imports.import(IMPORT, MEMORY, state.memory);
    imports.import(IMPORT, IS_BLANK, IS_BLANK_TYPE);
    imports.import(IMPORT, GLOBAL, EntityType::Function(INDEX_TO_WORD));
    for (global, ty) in &state.globals {
        imports.import(&global.instance, &global.name, *ty);
    }
    if let Some(start) = &state.start {
        let ty = EntityType::Function(NOTHING_TO_NOTHING);
        imports.import(&start.instance, &start.name, ty);
    }
    imports
}

/// The index that each of the component's globals has in this module, and its type.
fn globals(state: &State) -> impl Iterator<Item = (u32, ValType)> {
    let types = state.globals.iter().map(|(_, ty)| ty.val_type);
    (IS_BLANK_INDEX + 1..).zip(types)
}

fn start(state: &State) -> Function {
    let mut function = Function::new([]);
    let code = &mut function.instructions();
    code.global_get(IS_BLANK_INDEX).if_(BlockType::Empty);
    if state.start.is_some() {
        code.call(GLOBAL_FUNCTION + 1);
    }
    code.else_();
    for (in_image, (index, ty)) in (0..).zip(globals(state)) {
        code.i32_const(in_image).call(GLOBAL_FUNCTION);
        if ty == ValType::I32 {
            code.i32_wrap_i64();
        }
        code.global_set(index);
    }
    code.end().end();
    function
}

fn read_word(state: &State) -> Function {
    let max_pages = state.memory.maximum.unwrap_or(NO_MAXIMUM);
    let mut words = vec![Word::Constant(max_pages), Word::FirstOfMemory];
    words.extend(globals(state).map(|(index, ty)| Word::Global(index, ty)));
    words.insert(0, Word::Constant(words.len() as u64));
    by_index(&words, |code, word| {
        match *word {
            Word::Constant(value) => code.i64_const(value.cast_signed()),
            Word::FirstOfMemory => code.i32_const(0).i64_load(at(0)),
            Word::Global(index, ValType::I32) => code.global_get(index).i64_extend_i32_u(),
            Word::Global(index, _) => code.global_get(index),
        };
    })
}

/// A list is returned as the address of its start and its length. Here both addresses are 0.
fn read_memory() -> Function {
    let mut function = Function::new([]);
    let code = &mut function.instructions();
    code.i32_const(0).i32_const(0).i32_store(at(0));
    code.i32_const(0);
    code.memory_size(0).i32_const(PAGE_BYTES as i32).i32_mul();
    code.i32_store(at(size_of::<u32>() as u64));
    code.i32_const(0).end();
    function
}

fn at(offset: u64) -> MemArg {
    MemArg {
        offset,
        align: 0,
        memory_index: 0,
    }
}

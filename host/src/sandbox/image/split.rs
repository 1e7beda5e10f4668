//! Splits a component into its code and its blank image.
//!
//! The component gets a first core module, which it imports, and a first core instance, of that
//! module. So each of its own has its index raised by one. The [`tail`] comes after all else.
//!
//! Each function here returns `None` for a component that an image could not restore.

use std::collections::BTreeMap;
use std::convert::Infallible;

use wasm_encoder::reencode::{Reencode, ReencodeComponent};
use wasm_encoder::{
    Alias, CanonicalFunctionSection, CanonicalOption, Component, ComponentAliasSection,
    ComponentExportKind, ComponentExportSection, ComponentImportSection, ComponentTypeRef,
    ComponentTypeSection, ComponentValType, CoreTypeSection, EntityType, ExportKind,
    InstanceSection, MemoryType, ModuleArg, ModuleSection, ModuleType, PrimitiveValType,
    RawSection, ValType,
};
use wasmparser::types::Types;
use wasmparser::{
    CanonicalFunction, Instance, InstanceSectionReader, Parser, Payload, ValidPayload, Validator,
};

use super::core_module::{self, Rewritten};
use super::tail::{self, Reached, State};
use super::{GLOBAL, IMPORT, IS_BLANK, IS_BLANK_TYPE, MEMORY, READ_MEMORY, READ_WORD, encode};

/// The index of the imported module, and of its instance.
const IMAGE: u32 = 0;

pub(in crate::sandbox) struct Split {
    pub(in crate::sandbox) component: Vec<u8>,
    pub(in crate::sandbox) blank: Vec<u8>,
}

pub(in crate::sandbox) fn split(bytes: &[u8]) -> Option<Split> {
    let Outline {
        sections,
        modules,
        types,
    } = Outline::of(bytes)?;
    let mut owners = modules.iter().filter(|module| module.memory.is_some());
    let (Some(owner), None) = (owners.next(), owners.next()) else {
        return None;
    };
    let memory = owner.memory?;
    let mut writer = Writer {
        component: head(memory),
        modules: &modules,
        instances: BTreeMap::new(),
        next_instance: IMAGE + 1,
    };
    let mut unwritten = modules.iter();
    for section in sections {
        match section {
            Payload::ModuleSection { .. } => {
                let module = ModuleSection(&unwritten.next()?.module);
                writer.component.section(&module);
            }
            other => writer.copy(other, bytes)?,
        }
    }
    writer.add_tail(memory, &types)?;
    Some(Split {
        component: writer.component.finish(),
        blank: encode(memory, &owner.segments, None),
    })
}

/// The outermost component.
struct Outline<'a> {
    sections: Vec<Payload<'a>>,
    modules: Vec<Rewritten<'a>>,
    /// Says how many things of each kind it has.
    types: Types,
}

impl<'a> Outline<'a> {
    fn of(bytes: &'a [u8]) -> Option<Self> {
        let mut validator = Validator::new();
        let mut sections = Vec::new();
        let mut modules = Vec::new();
        let mut depth = 0;
        for payload in Parser::new(0).parse_all(bytes) {
            let payload = payload.ok()?;
            // The functions' bodies are left to the compiler's own validation.
            let valid = validator.payload(&payload).ok()?;
            match (&payload, depth) {
                (Payload::Version { .. }, _) => depth += 1,
                (Payload::End(_), 1) => {
                    let ValidPayload::End(types) = valid else {
                        return None;
                    };
                    let counts = types.as_ref();
                    let has_only_own = counts.module_count() as usize == modules.len()
                        && counts.core_type_count_in_component() == 0;
                    return has_only_own.then_some(Self {
                        sections,
                        modules,
                        types,
                    });
                }
                (Payload::End(_), _) => depth -= 1,
                (
                    Payload::ModuleSection {
                        unchecked_range, ..
                    },
                    1,
                ) => {
                    modules.push(core_module::rewrite(bytes.get(unchecked_range.clone())?)?);
                    sections.push(payload);
                }
                (_, 1) => sections.push(payload),
                (Payload::InstanceSection(_), _) => return None,
                _ => {}
            }
        }
        None
    }
}

/// The start of the new component, which imports an image and instantiates it.
fn head(memory: MemoryType) -> Component {
    let mut image = ModuleType::new();
    image.ty().function([ValType::I32], [ValType::I64]);
    image.export(MEMORY, EntityType::Memory(memory));
    image.export(IS_BLANK, EntityType::Global(IS_BLANK_TYPE));
    image.export(GLOBAL, EntityType::Function(0));
    let mut types = CoreTypeSection::new();
    types.ty().module(&image);

    let mut component = Component::new();
    component.section(&types);
    component.section(ComponentImportSection::new().import(IMPORT, ComponentTypeRef::Module(0)));
    component.section(InstanceSection::new().instantiate::<_, &str>(IMAGE, []));
    component
}

struct Writer<'a> {
    component: Component,
    modules: &'a [Rewritten<'a>],
    /// By its new index, each core instance that is of one of the `modules`, and which.
    instances: BTreeMap<u32, usize>,
    next_instance: u32,
}

/// Raises the indices of core modules and core instances.
struct MakeRoom;

impl Reencode for MakeRoom {
    type Error = Infallible;
}

impl ReencodeComponent for MakeRoom {
    fn module_index(&mut self, index: u32) -> u32 {
        index + 1
    }

    fn instance_index(&mut self, index: u32) -> u32 {
        index + 1
    }
}

impl Writer<'_> {
    fn copy(&mut self, section: Payload, bytes: &[u8]) -> Option<()> {
        match section {
            // One of these holds names by index.
            Payload::CustomSection(_) => {}
            Payload::ComponentStartSection { .. } => return None,
            Payload::InstanceSection(instances) => self.copy_instances(instances)?,
            Payload::ComponentAliasSection(_) => MakeRoom
                .parse_component_payload(&mut self.component, section, bytes)
                .ok()?,
            _ => {
                if let Payload::ComponentCanonicalSection(functions) = &section
                    && !functions.clone().into_iter().all(keeps_nothing)
                {
                    return None;
                }
                let (id, range) = section.as_section()?;
                let data = bytes.get(range)?;
                self.component.section(&RawSection { id, data });
            }
        }
        Some(())
    }

    fn copy_instances(&mut self, instances: InstanceSectionReader) -> Option<()> {
        let mut section = InstanceSection::new();
        for instance in instances {
            match instance.ok()? {
                Instance::Instantiate { module_index, args } => {
                    let given = args.iter().map(|arg| (arg.name, arg.index + 1));
                    let arguments = given.chain([(IMPORT, IMAGE)]);
                    let arguments = arguments.map(|(name, id)| (name, ModuleArg::Instance(id)));
                    section.instantiate(module_index + 1, Vec::from_iter(arguments));
                    let module = module_index as usize;
                    self.instances.insert(self.next_instance, module);
                }
                of_exports => MakeRoom.parse_instance(&mut section, of_exports).ok()?,
            }
            self.next_instance += 1;
        }
        self.component.section(&section);
        Some(())
    }

    /// What its instances hold. There must be one with the memory, and only the last may have a
    /// start function, since the tail runs that later.
    fn state(&self, memory: MemoryType) -> Option<State> {
        let mut state = State {
            memory,
            globals: Vec::new(),
            start: None,
        };
        let mut memories = 0;
        for (instance, module) in &self.instances {
            let module = self.modules.get(*module)?;
            let reached = |name: &String| Reached {
                instance: instance.to_string(),
                name: name.clone(),
            };
            if state.start.is_some() {
                return None;
            }
            state.start = module.start.as_ref().map(reached);
            let globals = module.globals.iter();
            state
                .globals
                .extend(globals.map(|(name, ty)| (reached(name), *ty)));
            memories += usize::from(module.memory.is_some());
        }
        (memories == 1).then_some(state)
    }

    /// Adds the tail, and exports its two functions. `types` are the original component's.
    fn add_tail(&mut self, memory: MemoryType, types: &Types) -> Option<()> {
        let counts = types.as_ref();
        let tail = tail::encode(&self.state(memory)?);
        let component = &mut self.component;
        component.section(&ModuleSection(&tail));
        let own = self.instances.keys().map(|&id| (id.to_string(), id));
        let arguments = own.chain([(IMPORT.to_owned(), IMAGE)]);
        let arguments = arguments.map(|(name, id)| (name, ModuleArg::Instance(id)));
        let mut instances = InstanceSection::new();
        instances.instantiate(counts.module_count() + 1, Vec::from_iter(arguments));
        component.section(&instances);

        let mut aliases = ComponentAliasSection::new();
        for (instance, kind, name) in [
            (self.next_instance, ExportKind::Func, READ_WORD),
            (self.next_instance, ExportKind::Func, READ_MEMORY),
            (IMAGE, ExportKind::Memory, MEMORY),
        ] {
            aliases.alias(Alias::CoreInstanceExport {
                instance,
                kind,
                name,
            });
        }
        component.section(&aliases);

        let bytes_type = counts.component_type_count();
        let mut signatures = ComponentTypeSection::new();
        signatures.defined_type().list(PrimitiveValType::U8);
        let mut read_word = signatures.function();
        read_word.params([("index", PrimitiveValType::U32)]);
        read_word.result(Some(PrimitiveValType::U64.into()));
        let mut read_memory = signatures.function();
        read_memory.params::<_, PrimitiveValType>([]);
        read_memory.result(Some(ComponentValType::Type(bytes_type)));
        component.section(&signatures);

        let core_function = counts.function_count();
        let in_memory = CanonicalOption::Memory(counts.memory_count());
        let mut lifted = CanonicalFunctionSection::new();
        lifted.lift(core_function, bytes_type + 1, []);
        lifted.lift(core_function + 1, bytes_type + 2, [in_memory]);
        component.section(&lifted);

        let mut exports = ComponentExportSection::new();
        for (index, name) in (counts.component_function_count()..).zip([READ_WORD, READ_MEMORY]) {
            exports.export(name, ComponentExportKind::Func, index, None);
        }
        component.section(&exports);
        Some(())
    }
}

/// The other built-in functions keep handles, tasks and the like, which lie outside the memory.
fn keeps_nothing(function: wasmparser::Result<CanonicalFunction>) -> bool {
    matches!(
        function,
        Ok(CanonicalFunction::Lift { .. }
            | CanonicalFunction::Lower { .. }
            | CanonicalFunction::ResourceDrop { .. })
    )
}

//! The ELF file that `ptxas` or `nvlink` writes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use object::elf::{EM_CUDA, FileHeader64, SHT_SYMTAB, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, ReadRef};

use crate::alloca::allocating_functions;
use crate::attributes::{self, Attribute};
use crate::calls::{CallGraph, Calls};
use crate::occupancy::{Block, Multiprocessor};

/// The bit of a symbol's `st_other` that marks a kernel.
const ENTRY: u8 = 0x10;
/// From this architecture on, a kernel's shared section begins with the system's own bytes.
const FIRST_SM_WITH_RESERVE_IN_SECTION: u32 = 90;
/// From sm_100 on, a cubin has its code and attributes a second time, in sections with this prefix.
const SECOND_COPY: &str = ".nv.merc";

/// Why a file is no cubin.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is no whole ELF file.
    #[error("the device image is damaged: {0}")]
    Damaged(#[from] object::Error),
    /// It is an ELF file for another machine.
    #[error("the device image is not for an NVIDIA GPU")]
    Foreign,
}

/// What a kernel needs, with all the functions that it calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// Registers for each thread.
    pub registers: u32,
    /// Static shared memory for each block, as `cuobjdump` counts it: from sm_90 on,
    /// a kernel that has any also has the system's 1024 bytes.
    pub shared_bytes: u32,
    /// The stack of each thread, without `alloca`. `None` if recursion leaves it open.
    pub stack_bytes: Option<u32>,
    /// One more than the highest barrier number that it names.
    pub barriers: u32,
}

impl Resources {
    /// What a block of `threads` takes from a multiprocessor, if the cubin is for `sm`.
    pub fn block(&self, sm: u32, threads: u32, dynamic_shared: u32) -> Block {
        Block {
            threads,
            registers: self.registers,
            shared_bytes: self.own_shared_bytes(sm).saturating_add(dynamic_shared),
            barriers: self.barriers,
        }
    }

    /// [`shared_bytes`](Self::shared_bytes) without the system's part, if the cubin is for `sm`.
    pub fn own_shared_bytes(&self, sm: u32) -> u32 {
        match sm {
            ..FIRST_SM_WITH_RESERVE_IN_SECTION => self.shared_bytes,
            _ => (self.shared_bytes).saturating_sub(Multiprocessor::of(sm).reserved_shared_bytes),
        }
    }
}

/// A linked device image.
#[derive(Clone, Debug, Default)]
pub struct Cubin {
    /// The architecture that it was assembled for, 90 for sm_90.
    pub sm: u32,
    /// The PTX of each translation unit, in link order. Only `ptxas -lineinfo` and `-g` keep it.
    pub units: Vec<String>,
    /// The kernels by name.
    pub kernels: BTreeMap<String, Resources>,
    /// The most registers that any function has which is no kernel.
    pub most_function_registers: u32,
    /// The lowest limit that `ptxas` has set on the registers of a kernel and its callees.
    pub register_limit: Option<u32>,
    /// The functions that it uses and does not define.
    pub imported_functions: BTreeSet<String>,
    graph: CallGraph,
    stack_fields: HashMap<String, StackFields>,
}

/// Where the file has the 32-bit values that describe a kernel's stack.
#[derive(Clone, Debug, Default)]
struct StackFields {
    bytes: Vec<usize>,
    unbounded: Vec<usize>,
}

impl Cubin {
    /// Reads a cubin, such as a `&[u8]`.
    pub fn parse<'a>(data: impl ReadRef<'a>) -> Result<Self, Error> {
        let header = FileHeader64::<LE>::parse(data)?;
        if header.e_machine(LE) != EM_CUDA {
            return Err(Error::Foreign);
        }
        let is_old_format = header.e_ident().abi_version < 8;
        let mut cubin = Self {
            sm: header.e_flags(LE) >> if is_old_format { 0 } else { 8 } & 0xFF,
            ..Self::default()
        };
        let sections = header.sections(LE, data)?;
        let symbols = sections.symbols(LE, data, SHT_SYMTAB)?;
        let name_of = |index| -> object::Result<String> {
            let name = symbols.symbol_name(LE, symbols.symbol(index)?)?;
            Ok(String::from_utf8_lossy(name).into_owned())
        };
        for (index, symbol) in symbols.enumerate() {
            if symbol.st_type() != object::elf::STT_FUNC {
                continue;
            }
            if symbol.st_other() & ENTRY != 0 {
                cubin.kernels.insert(name_of(index)?, Resources::default());
            } else if symbol.is_undefined(LE) {
                cubin.imported_functions.insert(name_of(index)?);
            }
        }

        for section in sections.iter() {
            let name = String::from_utf8_lossy(sections.section_name(LE, section)?);
            if name.starts_with(".nv_debug_ptx_txt") {
                cubin.units.extend(split_units(section.data(LE, data)?));
            } else if let Some(kernel) = name.strip_prefix(".nv.shared.") {
                let bytes = section.sh_size(LE).try_into().unwrap_or(u32::MAX);
                cubin.update(kernel, |it| it.shared_bytes = bytes);
            } else if let Some(kernel) = name.strip_prefix(".text.").filter(|_| is_old_format) {
                let barriers = (section.sh_flags(LE) >> 20 & 0x1F) as u32;
                cubin.update(kernel, |it| it.barriers = it.barriers.max(barriers));
            } else if name == ".nv.callgraph" {
                cubin.graph.read_edges(section.data(LE, data)?);
            } else if let Some(owner) = name
                .trim_start_matches(SECOND_COPY)
                .strip_prefix(".nv.info")
            {
                let owner = owner.trim_start_matches('.');
                let is_copy = name.starts_with(SECOND_COPY);
                for (attribute, end) in attributes::read(section.data(LE, data)?) {
                    let field = section.sh_offset(LE) as usize + end - size_of::<u32>();
                    match attribute {
                        Attribute::UnboundedCalls => cubin.fields_of(owner).unbounded.push(field),
                        Attribute::Stack(symbol, _) if is_copy => {
                            // The copy numbers its symbols in a table of its own.
                            let table = sections.section(section.link(LE))?;
                            let entries = table.data_as_array::<Sym64<LE>, _>(LE, data)?;
                            if let Some(entry) = entries.get(symbol.0) {
                                let kernel =
                                    String::from_utf8_lossy(symbols.symbol_name(LE, entry)?);
                                cubin.fields_of(&kernel).bytes.push(field);
                            }
                        }
                        _ if is_copy => {}
                        Attribute::Frame(symbol, bytes) => {
                            let function = (name_of(symbol)?, bytes);
                            cubin.graph.functions.insert(symbol.0 as u32, function);
                        }
                        Attribute::Stack(symbol, bytes) => {
                            let kernel = name_of(symbol)?;
                            cubin.update(&kernel, |it| it.stack_bytes = bytes);
                            cubin.fields_of(&kernel).bytes.push(field);
                        }
                        Attribute::Registers(symbol, count) => {
                            let most = &mut cubin.most_function_registers;
                            match cubin.kernels.get_mut(&name_of(symbol)?) {
                                Some(kernel) => kernel.registers = count,
                                None => *most = count.max(*most),
                            }
                        }
                        Attribute::RegisterLimit(limit) => {
                            let lowest = cubin.register_limit.get_or_insert(limit);
                            *lowest = limit.min(*lowest);
                        }
                        Attribute::Barriers(count) => cubin.update(owner, |it| it.barriers = count),
                    }
                }
            }
        }
        Ok(cubin)
    }

    /// The calls that `kernel` can make.
    pub fn calls_of(&self, kernel: &str) -> Calls<'_> {
        self.graph.calls_of(kernel)
    }

    /// The most registers that any of its kernels and functions has.
    pub fn most_registers(&self) -> u32 {
        let kernels = self.kernels.values().map(|kernel| kernel.registers);
        kernels.fold(self.most_function_registers, u32::max)
    }

    /// Whether it has a call through a pointer.
    pub fn calls_pointers(&self) -> bool {
        self.graph.calls_pointers
    }

    /// Whether it defines a function whose address is taken.
    pub fn has_pointer_targets(&self) -> bool {
        let mut targets = self.graph.pointer_targets.iter();
        targets.any(|target| self.graph.functions.contains_key(target))
    }

    /// The kernels that can reach an `alloca`, in any unit that has kept its PTX.
    pub fn kernels_with_alloca(&self) -> HashSet<&str> {
        let units = self.units.iter();
        let allocating = Vec::from_iter(units.flat_map(|unit| allocating_functions(unit)));
        let reaches = |kernel: &&str| {
            let frames = self.calls_of(kernel).frames;
            (allocating.iter()).any(|function| function == kernel || frames.contains_key(function))
        };
        let kernels = self.kernels.keys().map(String::as_str);
        (kernels.filter(|kernel| !allocating.is_empty() && reaches(kernel))).collect()
    }

    /// Makes `image`, which this was read from, say that `kernel` needs a stack of `bytes`.
    pub fn set_stack_bytes(&self, image: &mut [u8], kernel: &str, bytes: u32) {
        let fields = self.stack_fields.get(kernel).cloned().unwrap_or_default();
        for (offsets, value) in [(fields.bytes, bytes), (fields.unbounded, 0)] {
            for offset in offsets {
                image[offset..][..size_of::<u32>()].copy_from_slice(&value.to_le_bytes());
            }
        }
    }

    fn fields_of(&mut self, kernel: &str) -> &mut StackFields {
        self.stack_fields.entry(kernel.into()).or_default()
    }

    /// Changes the resources of `name`, if that is a kernel.
    fn update(&mut self, name: &str, change: impl FnOnce(&mut Resources)) {
        if let Some(resources) = self.kernels.get_mut(name) {
            change(resources);
        }
    }

    /// Machine code runs on devices of its own major version, from its minor version up.
    pub fn fits(sm: u32, device_sm: u32) -> bool {
        sm / 10 == device_sm / 10 && sm <= device_sm
    }
}

/// ptxas ends each line with NUL, and nvlink joins the sections of identical units into one.
fn split_units(section: &[u8]) -> Vec<String> {
    let mut units = vec![String::new()];
    let mut seen_version = false;
    for line in section.split(|&byte| byte == 0) {
        if line.starts_with(b".version") && std::mem::replace(&mut seen_version, true) {
            units.push(String::new());
        }
        let unit = units.last_mut().expect("the list starts with one unit");
        unit.push_str(&String::from_utf8_lossy(line));
        unit.push('\n');
    }
    units
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_units_come_apart() {
        let units = split_units(b"\0.version 8.0\0a\0\0.version 8.0\0b");
        assert_eq!(units, ["\n.version 8.0\na\n\n", ".version 8.0\nb\n"]);
    }

    #[test]
    fn machine_code_fits_its_own_family_only() {
        let fits = [80, 86, 89, 90].map(|device| Cubin::fits(86, device));
        assert_eq!(fits, [false, true, true, false]);
    }
}

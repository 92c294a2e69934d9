//! Loading a code object, which is a shared ELF file, and finding its symbols and instructions.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use object::elf::{EM_AMDGPU, ET_DYN, PF_W, PF_X};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{
    LittleEndian as LE, Object, ObjectSegment, ObjectSymbol, ObjectSymbolTable, Relocation,
    RelocationFlags, RelocationTarget, SymbolKind,
};
use ptxsim_common::host::PAGE_BYTES;

use crate::decode::{Instruction, decode};
use crate::disassembler::Disassembler;
use crate::memory::Region;
use crate::report::{self, Fault};
use crate::{Chip, DEVICE_BYTES, Descriptor, Memory, Pool, ReportKind};

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;
const LONGEST_INSTRUCTION: u64 = 8;

type File<'a> = ElfFile64<'a, LE>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A variable or a kernel that a code object exports.
#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    /// Where the variable or the kernel's descriptor is.
    pub address: u64,
    /// Its size.
    pub bytes: u64,
    /// The descriptor, for the symbol `NAME.kd` of a kernel.
    pub kernel: Option<Descriptor>,
}

/// A code object in memory.
pub struct CodeObject {
    region: Arc<Region>,
    code: Range<u64>,
    symbols: HashMap<String, Symbol>,
    /// Ascending by address.
    functions: Vec<(u64, String)>,
    /// For each word of the code, what starts there, once a wave has been there.
    instructions: Vec<OnceLock<Box<Instruction>>>,
    disassembler: Mutex<Disassembler>,
}

impl CodeObject {
    pub(crate) fn load(bytes: &[u8], chip: Chip, memory: &Memory) -> Result<Self> {
        let file = File::parse(bytes).map_err(|error| format!("it is no ELF file: {error}"))?;
        let header = file.elf_header();
        if header.e_machine(LE) != EM_AMDGPU || header.e_type(LE) != ET_DYN {
            return Err("it is no linked AMD code object".into());
        }
        if header.e_flags(LE) as u8 != chip.elf_machine() {
            return Err(format!("it is not for {}", chip.name()).into());
        }
        let disassembler = Mutex::new(Disassembler::new(chip)?);
        let (region, code) = copy_segments(&file)?;
        for (offset, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let value = relocated(&file, &relocation, region.range.start)?;
            region.write(span(&region, offset, 8)?.start, &value.to_le_bytes());
        }
        let mut functions = Vec::new();
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            if symbol.kind() == SymbolKind::Text && symbol.is_definition() {
                let start = span(&region, symbol.address(), 0)?.start;
                functions.push((start, symbol.name()?.to_owned()));
            }
        }
        functions.sort();
        Ok(Self {
            symbols: exports(&file, &region)?,
            functions,
            instructions: code.clone().step_by(4).map(|_| OnceLock::new()).collect(),
            code,
            region: memory.add(region),
            disassembler,
        })
    }

    /// The exported symbol of that name.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.get(name)
    }

    pub(crate) fn address(&self) -> u64 {
        self.region.range.start
    }

    /// The name of the kernel whose descriptor is at `address`, and that descriptor.
    pub(crate) fn kernel_at(&self, address: u64) -> Option<(&str, Descriptor)> {
        let mut there = self.symbols.iter().filter(|(_, it)| it.address == address);
        there.find_map(|(name, it)| Some((name.strip_suffix(".kd")?, it.kernel?)))
    }

    #[inline]
    pub(crate) fn has_code_at(&self, address: u64) -> bool {
        self.code.contains(&address) && address.is_multiple_of(4)
    }

    /// The instruction at an `address` that [has code](Self::has_code_at).
    #[inline]
    pub(crate) fn instruction(&self, address: u64) -> report::Result<&Instruction> {
        let slot = &self.instructions[(address - self.code.start) as usize / 4];
        if let Some(instruction) = slot.get() {
            return Ok(instruction);
        }
        let (text, bytes) = (self.text_at(address)).ok_or_else(|| {
            Fault::new(ReportKind::Illegal, "reached bytes that are no instruction")
        })?;
        let instruction = decode(&text, address, bytes).map_err(|lack| {
            let deed = format!("needs {lack}, which the simulator does not have");
            Fault::new(ReportKind::Unsupported, deed)
        })?;
        Ok(slot.get_or_init(|| Box::new(instruction)))
    }

    fn text_at(&self, address: u64) -> Option<(String, u64)> {
        let code = (self.region).read(address..self.code.end.min(address + LONGEST_INSTRUCTION));
        let mut disassembler = self
            .disassembler
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        disassembler.first_of(&code)
    }

    /// The instruction at `address`, its address in the file and its function, for a report.
    pub(crate) fn describe(&self, address: u64) -> String {
        let before = self.functions.partition_point(|it| it.0 <= address);
        let function = (self.functions[..before].last()).map_or("the code object", |it| &it.1);
        let text = self.text_at(address).map(|(text, _)| format!(": {text}"));
        let offset = address - self.address();
        format!("{offset:#x} in {function}{}", text.unwrap_or_default())
    }
}

/// Where `bytes` at the file's address `offset` are in `region`.
fn span(region: &Region, offset: u64, bytes: u64) -> Result<Range<u64>> {
    let start = region.range.start.saturating_add(offset);
    let end = start.saturating_add(bytes);
    match end <= region.range.end {
        true => Ok(start..end),
        false => Err(format!("the address {offset:#x} is outside its segments").into()),
    }
}

/// Gives the memory with all segments, and the range of the code in it.
fn copy_segments(file: &File) -> Result<(Region, Range<u64>)> {
    let ends = (file.segments()).map(|it| it.address().saturating_add(it.size()));
    let bytes = ends.max().filter(|&bytes| bytes <= DEVICE_BYTES);
    let region = bytes.and_then(|bytes| Region::zeroed(bytes, PAGE_BYTES, Pool::Device));
    let mut region = region.ok_or("it has no segments, or they do not fit the device")?;
    let mut code = 0..0;
    region.writable_from = region.range.end;
    for segment in file.segments() {
        let data = segment.data()?;
        let place = span(&region, segment.address(), data.len() as u64)?;
        region.write(place.start, data);
        let flags = segment.elf_program_header().p_flags(LE);
        if flags & PF_W != 0 {
            region.writable_from = region.writable_from.min(place.start);
        }
        if flags & PF_X != 0 {
            code = place;
        }
    }
    Ok((region, code))
}

fn relocated(file: &File, relocation: &Relocation, base: u64) -> Result<u64> {
    let offset = match (relocation.flags(), relocation.target()) {
        (
            RelocationFlags::Elf {
                r_type: R_AMDGPU_RELATIVE64,
            },
            _,
        ) => 0,
        (
            RelocationFlags::Elf {
                r_type: R_AMDGPU_ABS64,
            },
            RelocationTarget::Symbol(index),
        ) => {
            let table = file.dynamic_symbol_table().ok_or("it has no symbols")?;
            let symbol = table.symbol_by_index(index)?;
            match (symbol.is_undefined(), symbol.is_weak()) {
                (false, _) => symbol.address(),
                (true, true) => return Ok(0),
                (true, false) => return Err(format!("{} is undefined", symbol.name()?).into()),
            }
        }
        (flags, _) => return Err(format!("it has an unknown relocation, {flags:?}").into()),
    };
    Ok((base.wrapping_add(offset)).wrapping_add_signed(relocation.addend()))
}

fn exports(file: &File, region: &Region) -> Result<HashMap<String, Symbol>> {
    let mut symbols = HashMap::new();
    for symbol in file.dynamic_symbols().filter(|it| it.is_definition()) {
        let (name, bytes) = (symbol.name()?, symbol.size());
        let address = span(region, symbol.address(), bytes)?.start;
        let word = |index| region.load(address + 4 * index as u64, 4);
        let kernel = (name.ends_with(".kd") && bytes == Descriptor::BYTES)
            .then(|| Descriptor::from_words(std::array::from_fn(word)));
        symbols.insert(
            name.to_owned(),
            Symbol {
                address,
                bytes,
                kernel,
            },
        );
    }
    Ok(symbols)
}

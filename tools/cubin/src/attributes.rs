//! The records of the `.nv.info` sections, which `cuobjdump -elf` lists as `EIATTR_*`.

use object::SymbolIndex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    Frame(SymbolIndex, u32),
    /// `None` if the calls recurse.
    Stack(SymbolIndex, Option<u32>),
    Registers(SymbolIndex, u32),
    /// Of the function that the section is named after.
    Barriers(u32),
    /// The most registers that this same kernel may have, with all that it calls.
    RegisterLimit(u32),
    /// Says, of that same function, that its calls have no bound.
    UnboundedCalls,
}

/// The records that matter here, each with the offset at which it ends.
///
/// A record is a format byte, an attribute byte and a 16-bit value. In the sized format that value
/// is the length of a payload.
pub fn read(mut section: &[u8]) -> Vec<(Attribute, usize)> {
    const SIZED_FORMAT: u8 = 4;
    const FRAME_SIZE: u8 = 0x11;
    const MIN_STACK_SIZE: u8 = 0x12;
    const MAXREG_COUNT: u8 = 0x1B;
    const CRS_STACK_SIZE: u8 = 0x1E;
    const REGCOUNT: u8 = 0x2F;
    const NUM_BARRIERS: u8 = 0x4C;

    let (mut attributes, whole) = (Vec::new(), section.len());
    while let Some((&[format, code, low, high], rest)) = section.split_first_chunk() {
        let length = match format {
            SIZED_FORMAT => u16::from_le_bytes([low, high]),
            _ => 0,
        };
        let Some((payload, rest)) = rest.split_at_checked(length.into()) else {
            break;
        };
        section = rest;
        let mut push = |attribute| attributes.push((attribute, whole - rest.len()));
        if code == NUM_BARRIERS {
            push(Attribute::Barriers(low.into()));
        } else if code == MAXREG_COUNT {
            push(Attribute::RegisterLimit(low.into()));
        } else if code == CRS_STACK_SIZE && payload == u32::MAX.to_le_bytes() {
            push(Attribute::UnboundedCalls);
        } else if let (&[symbol, value], []) = payload.as_chunks() {
            let symbol = SymbolIndex(u32::from_le_bytes(symbol) as usize);
            let value = u32::from_le_bytes(value);
            push(match code {
                FRAME_SIZE => Attribute::Frame(symbol, value),
                MIN_STACK_SIZE => Attribute::Stack(symbol, (value != u32::MAX).then_some(value)),
                REGCOUNT => Attribute::Registers(symbol, value),
                _ => continue,
            });
        }
    }
    attributes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_and_cut_records_are_skipped() {
        let section = [
            [3, 0x5F, 1, 1],
            [4, 0x0A, 8, 0],
            [3, 0, 0, 0],
            [32, 0, 0, 0],
            [2, 0x4C, 6, 0],
            [4, 0x12, 8, 0],
            [3, 0, 0, 0],
            [255; 4],
            [4, 0x2F, 8, 0],
            [5, 0, 0, 0],
        ];
        assert_eq!(
            read(section.as_flattened()),
            [
                (Attribute::Barriers(6), 20),
                (Attribute::Stack(SymbolIndex(3), None), 32)
            ]
        );
    }
}

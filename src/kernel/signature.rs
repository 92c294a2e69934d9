//! What the host and the device must agree on, since each is compiled by itself.

use crate::gpu::Dim3;

/// A kernel or a constant as the host knows it.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// The name in the PTX.
    pub name: &'static str,
    /// The size from `#[block]`.
    pub block: Option<Dim3>,
    /// Differs if the PTX was made from other parameters than the launcher was.
    pub digest: u64,
}

impl Signature {
    /// Starts from the text of the `parameters`.
    pub const fn new(name: &'static str, parameters: &str) -> Self {
        let empty = Self {
            name,
            block: None,
            digest: 0,
        };
        empty.with_text(parameters)
    }

    /// Takes a number into the digest, as FNV-1a takes a byte.
    pub const fn with(mut self, number: u64) -> Self {
        self.digest = (self.digest ^ number).wrapping_mul(0x100_0000_01b3);
        self
    }

    /// Records source text. Spaces do not count, because compilers print them differently.
    pub const fn with_text(mut self, text: &str) -> Self {
        let mut text = text.as_bytes();
        while let [byte, rest @ ..] = text {
            if !byte.is_ascii_whitespace() {
                self = self.with(*byte as u64);
            }
            text = rest;
        }
        self
    }

    /// Records the layout of a type, the digest of its `fields`, and whether some bytes are no value
    /// of it. An `Option` takes such bytes for its `None`.
    pub const fn with_type<T>(self, fields: u64) -> Self {
        let has_invalid_values = size_of::<Option<T>>() == size_of::<T>();
        self.with(size_of::<T>() as u64)
            .with(align_of::<T>() as u64)
            .with(has_invalid_values as u64)
            .with(fields)
    }

    /// Records the size of a block.
    pub const fn with_block(mut self, size: Dim3) -> Self {
        self.block = Some(size);
        self.with(size.x as u64)
            .with(size.y as u64)
            .with(size.z as u64)
    }

    /// Records a `type_name`, in which aliases and constants are resolved.
    ///
    /// The host may have a later compiler, so what differs between releases is left out: modules,
    /// lifetimes, case and angle brackets. `core::sync::atomic::AtomicU32` is as `Atomic<u32>`.
    pub const fn with_types(mut self, name: &str) -> Self {
        let (mut text, mut before_path, mut is_in_lifetime) = (name.as_bytes(), self, false);
        while let [byte, rest @ ..] = text {
            let is_in_word = byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
            match *byte {
                b':' => self = before_path,
                b'\'' | b' ' | b'<' | b'>' => {}
                _ if is_in_lifetime => {}
                other => self = self.with(other.to_ascii_lowercase() as u64),
            }
            if !is_in_word {
                (before_path, is_in_lifetime) = (self, *byte == b'\'');
            }
            text = rest;
        }
        self
    }

    /// The digest that the PTX holds, for the types `T`.
    #[cfg(devicertl_lowered)]
    pub const fn digest_with<T>(self) -> u64 {
        self.with_types(core::any::type_name::<T>()).digest
    }
}

#[cfg(test)]
mod tests {
    use super::Signature;

    #[test]
    fn only_what_a_compiler_may_print_otherwise_is_left_out() {
        let digest = |name| Signature::new("", "").with_types(name).digest;
        assert_eq!(
            digest("(a::b::Out<'_, u8>, &[core::sync::atomic::AtomicU32; 16])"),
            digest("(c::Out<u8>, &[core::atomic::Atomic<u32>; 16])")
        );
        for (one, other) in [
            ("&[u32; 16]", "&[u32; 256]"),
            ("&[u32]", "&[f32]"),
            ("[[u8; 1]; 12]", "[[u8; 11]; 2]"),
            ("a::Out<'_, a::Left>", "a::Out<'_, a::Right>"),
            ("a::Out<u8>", "a::Scan<u8>"),
        ] {
            assert_ne!(digest(one), digest(other), "{one}");
        }
    }
}

//! A kernel descriptor: the 64 bytes that tell the hardware how to start a kernel's waves.

/// What a kernel needs, and which values its waves start with.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor([u32; 16]);

impl Descriptor {
    /// Its size in a code object.
    pub const BYTES: u64 = 64;

    // The words that LLVM's documentation calls COMPUTE_PGM_RSRC1 to 3, and the code's properties.
    const RESOURCES_1: usize = 12;
    const RESOURCES_2: usize = 13;
    const RESOURCES_3: usize = 11;
    const PROPERTIES: usize = 14;

    pub(crate) fn from_words(words: [u32; 16]) -> Self {
        Self(words)
    }

    fn field(&self, word: usize, lowest_bit: u32, bits: u32) -> u32 {
        self.0[word] >> lowest_bit & ((1 << bits) - 1)
    }

    /// The static LDS of a block.
    pub fn lds_bytes(&self) -> u32 {
        self.0[0]
    }

    /// The stack of a lane, as far as the compiler could work it out.
    pub fn stack_bytes(&self) -> u32 {
        self.0[1]
    }

    /// The size of the arguments, with the implicit ones.
    pub fn argument_bytes(&self) -> u32 {
        self.0[2]
    }

    /// Whether recursion, an indirect call or `alloca` may need more than the stated stack.
    pub fn has_dynamic_stack(&self) -> bool {
        self.field(Self::PROPERTIES, 11, 1) == 1
    }

    /// The vector registers of a lane, with the accumulation registers, as they are allocated.
    pub fn vector_registers(&self) -> u32 {
        (self.field(Self::RESOURCES_1, 0, 6) + 1) * 8
    }

    pub(crate) fn scalar_registers(&self) -> u32 {
        (self.field(Self::RESOURCES_1, 6, 4) + 1) * 8
    }

    /// Where `a0` is among the vector registers.
    pub(crate) fn first_accumulator(&self) -> u32 {
        (self.field(Self::RESOURCES_3, 0, 6) + 1) * 4
    }

    /// The distance from the descriptor to the first instruction.
    pub(crate) fn entry_offset(&self) -> u64 {
        u64::from(self.0[4]) | u64::from(self.0[5]) << 32
    }

    /// The first value of the low byte of the mode register: rounding and subnormal numbers.
    pub(crate) fn float_mode(&self) -> u32 {
        self.field(Self::RESOURCES_1, 12, 8)
    }

    /// Whether waves start with the `index`-th of the values that a launch can put in scalar registers.
    pub(crate) fn wants_user_value(&self, index: u32) -> bool {
        self.field(Self::PROPERTIES, index, 1) == 1
    }

    /// How many scalar registers those values take.
    pub(crate) fn user_registers(&self) -> u32 {
        self.field(Self::RESOURCES_2, 1, 5)
    }

    pub(crate) fn wants_block_id(&self, axis: usize) -> bool {
        self.field(Self::RESOURCES_2, 7 + axis as u32, 1) == 1
    }

    pub(crate) fn wants_block_info(&self) -> bool {
        self.field(Self::RESOURCES_2, 10, 1) == 1
    }

    pub(crate) fn wants_stack(&self) -> bool {
        self.field(Self::RESOURCES_2, 0, 1) == 1
    }

    /// Along how many axes `v0` holds the thread's position.
    pub(crate) fn thread_id_axes(&self) -> usize {
        self.field(Self::RESOURCES_2, 11, 2) as usize + 1
    }
}

//! Tests of the simulator alone, on kernels in assembly. LLVM's assembler encodes them, so each passes
//! through the disassembler and the decoder as compiled code does.

mod division;
mod instructions;
mod launches;
mod reports;
mod support;

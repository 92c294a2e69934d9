//! Atomic operations with a scope, which rustc's own lack.

use core::arch::asm;

use crate::gpu::{Access, Scope};

/// Emits `opcode.relaxed.<scope>` followed by the rest of the instruction.
macro_rules! scoped {
    ($scope:expr, $opcode:literal, $rest:expr, $($operands:tt)*) => {
        match $scope {
            Scope::Team => asm!(concat!($opcode, ".relaxed.cta.", $rest), $($operands)*, options(nostack)),
            Scope::Device => asm!(concat!($opcode, ".relaxed.gpu.", $rest), $($operands)*, options(nostack)),
            Scope::System => asm!(concat!($opcode, ".relaxed.sys.", $rest), $($operands)*, options(nostack)),
        }
    };
}

macro_rules! accesses {
    ($name:ident, $word:ty, $register:ident, $bits:literal) => {
        /// # Safety
        /// As for [`Gpu::atomic_32`](crate::gpu::Gpu::atomic_32).
        #[inline(always)]
        pub(super) unsafe fn $name(address: *mut $word, access: Access<$word>, scope: Scope) -> $word {
            let mut old = 0;
            macro_rules! atom {
                ($operation:literal, $operand:expr) => {
                    scoped!(scope, "atom", concat!($operation, $bits, " {}, [{}], {};"),
                        lateout($register) old, in(reg64) address, in($register) $operand)
                };
            }
            // SAFETY: each is one instruction, whose requirements are the caller's promise.
            unsafe {
                match access {
                    Access::Load => scoped!(scope, "ld", concat!("b", $bits, " {}, [{}];"),
                        lateout($register) old, in(reg64) address),
                    Access::Store(new) => scoped!(scope, "st", concat!("b", $bits, " [{}], {};"),
                        in(reg64) address, in($register) new),
                    Access::CompareExchange(expected, new) => scoped!(scope, "atom", concat!("cas.b", $bits, " {}, [{}], {}, {};"),
                        lateout($register) old, in(reg64) address, in($register) expected, in($register) new),
                    Access::Swap(new) => atom!("exch.b", new),
                    Access::Add(other) => atom!("add.u", other),
                    Access::AddFloat(other) => atom!("add.f", other),
                    Access::And(other) => atom!("and.b", other),
                    Access::Or(other) => atom!("or.b", other),
                    Access::Xor(other) => atom!("xor.b", other),
                    Access::Min(other) => atom!("min.u", other),
                    Access::Max(other) => atom!("max.u", other),
                    Access::MinSigned(other) => atom!("min.s", other),
                    Access::MaxSigned(other) => atom!("max.s", other),
                }
            }
            old
        }
    };
}

accesses!(access_32, u32, reg32, "32");
accesses!(access_64, u64, reg64, "64");

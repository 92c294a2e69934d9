//! Assembling kernels and launching them.

use std::sync::{Arc, LazyLock};

use amdsim::{Chip, CodeObject, Dispatch, Finished, Options, Pool, Report, Simulator};
use devicertl_toolkit::{Tools, output};

pub const BUFFER_BYTES: u64 = 16 << 10;
pub const LDS_BYTES: u32 = 1024;
pub const STACK_BYTES: u32 = 64;

/// Every kernel starts so: `s[90:91]` is the buffer, `s92` the block's number, `v0` the thread's number
/// and `v1` four times that. On gfx90a `s[0:3]` describes the stack. `RETURNS` stands for
/// the bit that makes an atomic give its result.
fn kernel(name: &str, chip: Chip, body: &str) -> String {
    let (first, returns, stack) = match chip {
        Chip::Gfx90a => (4, "glc", ".amdhsa_user_sgpr_private_segment_buffer 1"),
        Chip::Gfx942 => (0, "sc0", ""),
    };
    let (second, block) = (first + 1, first + 2);
    let body = body.replace("; ", "\n").replace("RETURNS", returns);
    format!(
        ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:
         s_mov_b64 s[90:91], s[{first}:{second}]\ns_mov_b32 s92, s{block}\nv_lshlrev_b32 v1, 2, v0
         {body}\ns_endpgm
         .rodata\n.p2align 6\n.amdhsa_kernel {name}\n{stack}
         .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_system_vgpr_workitem_id 2
         .amdhsa_next_free_vgpr 72\n.amdhsa_next_free_sgpr 96\n.amdhsa_accum_offset 64
         .amdhsa_float_denorm_mode_32 3\n.end_amdhsa_kernel\n"
    )
}

/// A code object whose kernels `k0`, `k1` and so on have these bodies, in which `; ` ends a line.
pub fn assemble(chip: Chip, bodies: &[impl AsRef<str>]) -> Vec<u8> {
    static TOOLS: LazyLock<Tools> = LazyLock::new(|| Tools::set_up().unwrap());
    let kernels = (bodies.iter().enumerate())
        .map(|(index, it)| kernel(&format!("k{index}"), chip, it.as_ref()));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.s"), kernels.collect::<String>()).unwrap();
    let mut clang = TOOLS.llvm("clang");
    clang.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "k.s", "-o", "k"]);
    output(
        clang
            .arg(format!("-mcpu={}", chip.name()))
            .current_dir(&folder),
    )
    .unwrap();
    std::fs::read(folder.path().join("k")).unwrap()
}

pub struct Bench {
    pub simulator: Simulator,
    code: Arc<CodeObject>,
    /// The kernels' arguments, which they use as global memory.
    pub buffer: u64,
}

impl Bench {
    pub fn new(options: Options, code_object: &[u8]) -> Self {
        let simulator = Simulator::new(options);
        let code = simulator.load(code_object).unwrap();
        let buffer = simulator
            .memory()
            .allocate(BUFFER_BYTES, Pool::Arguments)
            .unwrap();
        Self {
            simulator,
            code,
            buffer,
        }
    }

    pub fn of(chip: Chip, bodies: &[impl AsRef<str>]) -> Self {
        let options = Options {
            chip,
            counts_traffic: true,
            ..Options::default()
        };
        Self::new(options, &assemble(chip, bodies))
    }

    pub fn dispatch(&self, kernel: usize, blocks: u32, threads: u32) -> Dispatch {
        Dispatch {
            kernel: self.code.symbol(&format!("k{kernel}.kd")).unwrap().address,
            arguments: self.buffer,
            threads: [blocks * threads, 1, 1],
            block: [threads, 1, 1],
            lds_bytes: LDS_BYTES,
            stack_bytes: STACK_BYTES,
            ..Dispatch::default()
        }
    }

    /// Launches a kernel on a buffer of zeros.
    pub fn run(&self, kernel: usize, blocks: u32, threads: u32) -> Result<Finished, Report> {
        self.write(&[0; BUFFER_BYTES as usize]);
        self.simulator
            .launch(&self.dispatch(kernel, blocks, threads))
    }

    pub fn write(&self, bytes: &[u8]) {
        self.simulator.memory().write(self.buffer, bytes).unwrap();
    }

    pub fn words(&self, offset: u64, count: u64) -> Vec<u32> {
        let start = self.buffer + offset;
        let bytes = self
            .simulator
            .memory()
            .read(start..start + 4 * count)
            .unwrap();
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect()
    }
}

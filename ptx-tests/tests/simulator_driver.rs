//! What only the simulator's `libcuda.so` does: reading cubins, its settings, and its refusals.

use anyhow::Result;
use devicertl_toolkit::{
    Compiler, Device, Language, Program, Project, Simulation, Tools, Vendor, output,
};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Loads the file that it is given, launches `test` twice, and ignores a failure to do so.
const LOADER: &str = r#"
#include "cuda_driver.h"
int main(int, char **arguments) {
  void *module, *kernel;
  int threads;
  open_device();
  printf("buffered by the host\n");
  call("cuModuleLoad", &module, arguments[1]);
  call("cuModuleGetFunction", &kernel, module, "test");
  call("cuFuncGetAttribute", &threads, 0, kernel);
  printf("at most %d threads\n", threads);
  void *too_few[] = {&module, (void *)8};
  try_call("cuLaunchKernel", kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
  try_call("cuLaunchKernel", kernel, 2, 1, 1, 32, 1, 1, 0, nullptr, too_few, nullptr);
}"#;
const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";
const CALLER: &str = ".extern .func helper();\n.visible .entry test() { call helper; ret; }\n";
const HELPER: &str = ".weak .func helper() { fence.sc.gpu; ret; }\n";

fn project() -> Project {
    Project::at(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap())
}

struct Setup {
    folder: TempDir,
    tools: Tools,
    device: Device,
}

impl Setup {
    fn new() -> Result<Self> {
        Self::of(LOADER)
    }

    fn of(program: &str) -> Result<Self> {
        let simulation = Simulation {
            sm: 80,
            ..Simulation::default()
        };
        let setup = Self {
            folder: TempDir::with_prefix("café ")?,
            tools: Tools::set_up()?,
            device: Device::Simulator(project().simulator()?, simulation),
        };
        let mut clang = setup.tools.llvm("clang++");
        clang
            .arg(setup.write("loader.cpp", program)?)
            .arg("-I")
            .arg(project().root().join("ptx-tests/instructions"));
        output(clang.args(["-ldl", "-o"]).arg(setup.path("loader")))?;
        Ok(setup)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        fs::write(self.path(name), contents)?;
        Ok(self.path(name))
    }

    /// Assembles each unit with `flags`, and links them.
    fn cubin(&self, units: &[&str], flags: &[&str]) -> Result<PathBuf> {
        let mut nvlink = self.tools.cuda("nvlink");
        for (index, unit) in units.iter().enumerate() {
            let object = self.path(&format!("{index}.cubin"));
            let mut ptxas = self.tools.cuda("ptxas");
            ptxas
                .arg(self.write("unit.ptx", format!("{HEADER}{unit}"))?)
                .args(flags);
            output(ptxas.args(["-c", "-arch=sm_80", "-o"]).arg(&object))?;
            nvlink.arg(object);
        }
        output(nvlink.args(["-arch=sm_80", "-o"]).arg(self.path("linked")))?;
        Ok(self.path("linked"))
    }

    fn load(&self, image: &Path) -> Result<Command> {
        let mut command = self.device.command(self.path("loader"))?;
        command.arg(image);
        Ok(command)
    }
}

#[track_caller]
fn assert_fails(command: &mut Command, texts: &[&str]) {
    let error = output(command)
        .expect_err("it should have failed")
        .to_string();
    assert!(texts.iter().all(|text| error.contains(text)), "{error}");
}

#[test]
fn linked_units_run_and_each_launch_is_counted() -> Result<()> {
    let setup = Setup::new()?;
    let image = setup.cubin(&[HELPER, CALLER, HELPER], &["-lineinfo"])?;
    let stats = setup.write("stats.json", "x".repeat(10_000))?;
    let printed = output(setup.load(&image)?.env("PTXSIM_STATS", &stats))?;
    assert!(printed.contains("at most 1024 threads"), "{printed}");
    let launches: Vec<serde_json::Value> = serde_json::from_slice(&fs::read(stats)?)?;
    let seen = launches
        .iter()
        .map(|it| format!("{} {} {}", it["kernel"], it["grid"], it["fences"]));
    assert_eq!(
        seen.collect::<Vec<_>>(),
        [r#""test" [1,1,1] 1"#, r#""test" [2,1,1] 2"#]
    );

    // All hundred values are alive at once, so a block of 1024 threads would not fit on a GPU.
    let access = |line: fn(usize) -> String| (0..100).map(line).collect::<String>();
    let hungry = format!(
        ".global .u32 cell;\n.visible .entry test() {{ .reg .b32 r<100>;\n{}{} ret; }}\n",
        access(|i| format!("ld.volatile.global.u32 r{i}, [cell];\n")),
        access(|i| format!("st.volatile.global.u32 [cell], r{i};\n")),
    );
    let printed = output(&mut setup.load(&setup.cubin(&[&hungry], &["-lineinfo"])?)?)?;
    assert!(printed.contains("at most 512 threads"), "{printed}");
    Ok(())
}

#[test]
fn what_cannot_run_fails_with_its_cause() -> Result<()> {
    let setup = Setup::new()?;
    assert_fails(
        &mut setup.load(&setup.cubin(&[CALLER, HELPER], &[])?)?,
        &["holds no PTX", "-lineinfo"],
    );

    let image = setup.cubin(&[CALLER, HELPER], &["-lineinfo"])?;
    assert_fails(
        setup.load(&image)?.env("PTXSIM_SM", "90"),
        &["is for sm_80", "PTXSIM_SM=80", "status 209"],
    );
    assert_fails(
        setup.load(&image)?.env("PTXSIM_SEED", "x"),
        &["PTXSIM_SEED"],
    );
    assert_fails(
        setup
            .load(&image)?
            .env("PTXSIM_STATS", setup.path("no/file")),
        &["cannot write", "no/file"],
    );

    let cut = setup.write("cut", &fs::read(&image)?[..200])?;
    assert_fails(&mut setup.load(&cut)?, &["damaged"]);
    assert_fails(
        &mut setup.load(&setup.path("loader"))?,
        &["not for an NVIDIA GPU"],
    );
    assert_fails(
        &mut setup.load(&setup.write("fat", [0x50, 0xED, 0x55, 0xBA, 1, 0])?)?,
        &["fat binaries"],
    );

    let text = |body| {
        setup.write(
            "text.ptx",
            format!("{HEADER}.visible .entry test() {{\r\n{body} }}"),
        )
    };
    assert_fails(
        &mut setup.load(&text("frobnicate;")?)?,
        &[":5:", "frobnicate"],
    );
    // The loader gives no arguments, and then only one.
    let takes_two = format!("{HEADER}.visible .entry test(.param .u64 a, .param .u64 b) {{ }}");
    let printed = setup.load(&setup.write("two.ptx", takes_two)?)?.output()?;
    let printed = String::from_utf8(printed.stderr)?;
    for cause in [
        "have 0 bytes, and the kernel takes 16",
        "argument 2 is missing",
    ] {
        assert!(printed.contains(cause), "{printed}");
    }
    // The loader ignores the launch's status, yet the trap must decide the exit status.
    assert_fails(
        &mut setup.load(&text("trap;")?)?,
        &["exit status: 70", "trap", "buffered by the host"],
    );
    Ok(())
}

#[test]
fn only_a_program_that_requires_it_gets_unified_memory() -> Result<()> {
    let setup = Setup::new()?;
    let region = "int main(void) { int x = 1; long address = (long)&x;\n#pragma omp target\n*(int *)address = 0;\nreturn *(volatile int *)&x; }";
    let runtime = project().runtime(Vendor::Nvidia)?;
    let command = |directive: &str| {
        let mut clang = Compiler::new(&setup.tools, &runtime, &["sm_80"])?.command(Language::C);
        clang.arg(setup.write("stray.c", format!("{directive}\n{region}"))?);
        output(clang.args(["-O1", "-o"]).arg(setup.path("stray")))?;
        Program::read(&setup.path("stray"))?.command(setup.device.clone(), runtime.program())
    };
    assert_fails(
        &mut command("#pragma omp requires unified_address")?,
        &["host memory"],
    );
    output(&mut command("#pragma omp requires unified_shared_memory")?).map(drop)
}

/// Prints what the host sees of a word that is set to 7, after waits that do or do not cover that.
const STREAMS: &str = r#"
#include "cuda_driver.h"
int main(int count, char **) {
  open_device();
  void *one, *other, *blocking, *event;
  call("cuStreamCreate", &one, 1), call("cuStreamCreate", &other, 1), call("cuStreamCreate", &blocking, 0);
  call("cuEventCreate", &event, 0);
  uint64_t word, copy;
  unsigned *pinned, seen;
  call("cuMemAlloc_v2", &word, 4ul), call("cuMemAlloc_v2", &copy, 4ul), call("cuMemAllocHost_v2", &pinned, 4ul);
  auto set = [&](void *stream) {
    call("cuCtxSynchronize"), call("cuMemsetD32_v2", word, 0, 1ul), call("cuCtxSynchronize");
    call("cuMemsetD32Async", word, 7, 1ul, stream);
  };
  auto show = [&](void *stream) { call("cuMemcpyDtoHAsync_v2", &seen, word, 4ul, stream), printf("%u", seen); };

  set(one), show(one);
  set(one), call("cuEventRecord", event, one), call("cuStreamWaitEvent", other, event, 0), show(other);
  set(blocking), show(nullptr);
  set(nullptr), show(blocking);
  set(one);
  while (try_call("cuStreamQuery", one) == 600) {}
  show(other);
  set(one), seen = 7, call("cuMemcpyHtoDAsync_v2", word, &seen, 4ul, one), seen = 1, show(one);
  printf(" ");
  set(one), show(other);
  set(one), show(nullptr);
  call("cuEventRecord", event, one), set(one), call("cuEventSynchronize", event), show(other);
  set(one), *pinned = 0, call("cuMemcpyDtoHAsync_v2", pinned, word, 4ul, one), printf("%u", *pinned);
  if (count > 1) {
    call("cuMemcpyDtoDAsync_v2", copy, word, 4ul, one), call("cuMemFreeAsync", word, other);
    call("cuStreamSynchronize", other);
  }
}"#;

#[test]
fn under_the_checker_streams_keep_only_the_order_that_was_asked_for() -> Result<()> {
    let setup = Setup::of(STREAMS)?;
    let program = || setup.device.command(setup.path("loader"));
    assert_eq!(output(program()?.arg("free"))?.trim(), "777777 7777");
    assert_eq!(
        output(program()?.env("PTXSIM_CHECK", "1"))?.trim(),
        "777777 0000"
    );
    let mut unordered = std::collections::HashSet::new();
    for seed in 1..=12 {
        let printed = output(program()?.env("PTXSIM_SEED", seed.to_string()))?;
        let rest = printed.strip_prefix("777777 ").map(str::to_owned);
        unordered.insert(rest.expect(&printed));
    }
    assert!(unordered.len() > 1, "{unordered:?}");
    // Nothing waits for the copy, so it runs as the program ends.
    assert_fails(
        program()?.env("PTXSIM_CHECK", "1").arg("free"),
        &["exit status: 70", "it was freed first"],
    );
    Ok(())
}

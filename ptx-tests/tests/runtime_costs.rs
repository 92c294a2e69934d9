//! What the runtime's features cost the programs that use them, and those that do not.

use anyhow::{Context, Result};
use devicertl_toolkit::cubin::Cubin;
use devicertl_toolkit::records::StatsFile;
use devicertl_toolkit::{
    Compiler, Device, Language, Program, Project, Simulation, Tools, Vendor, output,
};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const SLAB: &str = "__devicertl_slab";

fn project() -> Project {
    Project::at(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap())
}

fn suite_program(name: &str) -> PathBuf {
    project().root().join("ptx-tests/openmp").join(name)
}

fn compiler() -> Result<Compiler> {
    let runtime = project().runtime(Vendor::Nvidia)?;
    Compiler::new(&Tools::set_up()?, &runtime, &["sm_90"])
}

fn compile_with(
    compiler: &Compiler,
    flags: &[&str],
    source: &Path,
    folder: &TempDir,
) -> Result<Program> {
    let (mut clang, path) = (compiler.command(Language::C), folder.path().join("a"));
    output(clang.arg(source).args(flags).arg("-o").arg(&path))?;
    Program::read(&path)
}

fn compile(source: &Path, folder: &TempDir) -> Result<Program> {
    compile_with(&compiler()?, &["-O2"], source, folder)
}

fn image(program: &Program) -> Result<&[u8]> {
    Ok(&program.images().next().context("no image")?.bytes)
}

/// An H100 has two barriers for each block that it can hold.
#[test]
fn no_kernel_is_charged_more_than_two_barriers() -> Result<()> {
    let folder = TempDir::new()?;
    let program = compile(&suite_program("reduction_part_of_block.c"), &folder)?;
    let kernels = Cubin::parse(image(&program)?)?.kernels;
    assert_eq!(kernels.values().map(|it| it.barriers).max(), Some(2));
    Ok(())
}

fn has_symbol(program: &Program, name: &str) -> Result<bool> {
    let folder = TempDir::new()?;
    fs::write(folder.path().join("image"), image(program)?)?;
    let mut nm = Tools::set_up()?.llvm("llvm-nm");
    Ok(output(nm.arg(folder.path().join("image")))?.contains(name))
}

#[test]
fn only_a_program_that_may_use_the_slab_has_it() -> Result<()> {
    let has_slab = |source: &Path| has_symbol(&compile(source, &TempDir::new()?)?, SLAB);
    assert!(!has_slab(&project().root().join("examples/dot.c"))?);
    assert!(has_slab(&suite_program("task_detach.c"))?);
    Ok(())
}

#[test]
fn under_plain_clang_a_flat_loop_pays_for_nothing_else() -> Result<()> {
    const SOURCE: &str = r#"
        int main(int n, char **names) {
          #pragma omp target teams distribute parallel for map(names[:n])
          for (int i = 0; i < n; i++)
            names[i] = 0;
        }"#;
    let folder = TempDir::new()?;
    let source = folder.path().join("a.c");
    fs::write(&source, SOURCE)?;
    let plain = compiler()?.plain()?;
    let build = |flags: &[&str]| compile_with(&plain, flags, &source, &folder);
    assert!(!has_symbol(&build(&["-O0"])?, SLAB)?);

    let kernels = Cubin::parse(image(&build(&["-O2"])?)?)?.kernels;
    let shared: Vec<_> = kernels.values().map(|it| it.shared_bytes).collect();
    assert_eq!(shared, [0]);

    // A second kernel would run destructors as the program ends.
    let with_lto = build(&["-O2", "-foffload-lto"])?;
    assert_eq!(Cubin::parse(image(&with_lto)?)?.kernels.len(), 1);
    Ok(())
}

#[test]
fn copyprivate_costs_in_proportion_to_the_value() -> Result<()> {
    const SOURCE: &str = r#"
        #define BROADCAST(words) _Pragma("omp target parallel num_threads(32) map(sum)") { \
          int value[words];                                                                \
          _Pragma("omp single copyprivate(value)") value[0] = argc;                        \
          _Pragma("omp atomic") sum += value[argc - 1];                                    \
        }
        int main(int argc, char **argv) {
          int sum = 0;
          BROADCAST(1)
          BROADCAST(1000)
          return sum != 64;
        }"#;
    let folder = TempDir::new()?;
    let (source, stats) = (folder.path().join("a.c"), folder.path().join("stats.json"));
    fs::write(&source, SOURCE)?;
    let simulation = Simulation {
        stats: Some(stats.clone()),
        ..Simulation::default()
    };
    let device = Device::Simulator(project().simulator()?, simulation);
    output(&mut compile(&source, &folder)?.command(device, &project().link_step()?)?)?;
    let launches = StatsFile::read(&stats)?;
    for (launch, bytes) in [(&launches[0], 4), (&launches[1], 4000)] {
        assert!(launch.warp_instructions < 1000 + 20 * bytes, "{launch:?}");
        assert_eq!(launch.heap_calls, 0);
    }
    Ok(())
}

/// If the unlock leaves the loop, the lane that has the lock is masked off while its wave spins.
#[test]
fn on_amd_a_volatile_flag_keeps_the_unlock_in_its_loop() -> Result<()> {
    let tools = Tools::set_up()?;
    let is_unlock_in_loop = |flags: &[&str]| {
        let folder = TempDir::new()?;
        let ir = folder.path().join("a.ll");
        let mut clang = tools.llvm("clang");
        clang.args(["-fopenmp", "--offload-arch=gfx90a", "-nogpulib", "-O2"]);
        clang.args(["--offload-device-only", "-S", "-emit-llvm", "-o"]);
        output((clang.arg(&ir).args(flags)).arg(suite_program("lock_test_in_loop.c")))?;
        let text = fs::read_to_string(&ir)?;
        let (before, _) = (text.split_once("call void @omp_unset_lock")).context("no unlock")?;
        let (_, block) = before.rsplit_once("\n\n").context("no block")?;
        let (label, _) = block.split_once(':').context("no label")?;
        let mut opt = tools.llvm("opt");
        opt.args(["-passes=print<loops>", "-disable-output"]);
        let loops = String::from_utf8(opt.arg(&ir).output()?.stderr)?;
        assert!(loops.contains("Loop at depth"), "{loops}");
        let mut blocks = loops.split([' ', ',', '<', '\n']);
        anyhow::Ok(blocks.any(|block| block.strip_prefix('%') == Some(label)))
    };
    assert!(is_unlock_in_loop(&["-fno-discard-value-names"])?);
    assert!(!is_unlock_in_loop(&[
        "-fno-discard-value-names",
        "-Dvolatile="
    ])?);
    Ok(())
}

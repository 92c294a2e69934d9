//! `cc`, `flags`, `run`, `build` and `doctor`.

use crate::session::Session;

#[test]
fn cc_serves_every_step_of_a_build() {
    let session = Session::new();
    session.run(
        "devicertl cc -v; devicertl c++ --version; devicertl cc --help",
        &["clang version 22", "OVERVIEW: clang"],
    );
    session.run(
        "devicertl cc -E -dM - </dev/null; devicertl cc -MM host.c",
        &["_OPENMP", "host.o: host.c"],
    );
    let printed = session.run(
        r#"echo 'int f(void);' >f.h; devicertl cc -Werror f.h -o f.pch
           echo >empty.s; devicertl cc -Werror -c empty.s; devicertl cc -Werror -c -- leaf.c
           printf -- '-Werror -c\r\n"region.c" -o "my object.o"\r\n' >'my flags'
           devicertl cc '@my flags'; devicertl cc -Werror host.c 'my object.o'"#,
        &[],
    );
    assert_eq!(printed, "");
    session.refused(
        "devicertl cc absent.c",
        &["no such file or directory: 'absent.c'"],
    );
}

#[test]
fn a_report_names_a_source_whose_path_has_accents_quotes_and_commas() {
    Session::new().run(
        r#"name="l'été, \"chaud\""; file="où, \"l'on\" va.c"; mkdir "$name"
           printf 'int main(void) {\n#pragma omp target\n*(volatile int *)8 = 0;\n}' >"$name/$file"
           for flags in '-O0 -g' '-O2 -gline-tables-only'; do
             devicertl cc $flags "$name/$file"; simulate a.out 2>&1 | grep -F "$name/$file:3"
           done"#,
        &[],
    );
}

#[test]
fn cc_carries_flags_for_ptxas_from_the_compile_to_the_link() {
    let session = Session::new();
    let registers = |flags: &str| -> u32 {
        let script =
            format!("devicertl cc -Werror -c {flags} region.c; devicertl cc host.c region.o");
        session.run(&format!("{script}; simulate --stats s.json a.out"), &[]);
        let launches = devicertl_toolkit::records::StatsFile::read(&session.path("s.json"));
        launches.unwrap()[0].registers.unwrap()
    };
    assert_ne!(registers(""), registers("-Xcuda-ptxas -O0"));
}

#[test]
fn cc_says_how_to_reduce_a_section_of_run_time_length() {
    Session::new().refused(
        r#"printf 'void f(int *h, int n) {\n#pragma omp target parallel reduction(+ : h[:n])\nh[0]++;\n}' >h.c
           devicertl cc -c h.c"#,
        &["variable length array", "hint: on NVIDIA GPUs", "omp atomic"],
    );
}

#[test]
fn cc_optimizes_unless_told_otherwise() {
    let session = Session::new();
    let optimizes = |flags| {
        session
            .run(&format!("devicertl cc {flags} -E -dM host.c"), &[])
            .contains("__OPTIMIZE__")
    };
    assert_eq!(
        ["", "-O0", "-g", "-g -O1"].map(optimizes),
        [true, false, false, true]
    );
}

#[test]
fn cc_hardens_the_host_code_alone() {
    Session::new().run(
        r#"devicertl cc -Werror -fcf-protection -Wp,-D_FORTIFY_SOURCE=2 -fstack-protector-strong \
               -fuse-ld=lld -Wl,--gc-sections hardened.c
           simulate a.out; "$LLVM_BIN/llvm-objdump" --disassemble-symbols=main a.out"#,
        &["device copy\n", "host copy\n", "endbr64", "__printf_chk"],
    );
}

#[test]
fn cc_refuses_what_clang_cannot_compile_for_the_device() {
    let session = Session::new();
    session.refused(
        "DEVICERTL_ARCH='sm_80, sm_60' devicertl cc -c region.c",
        &["needs sm_70 or later, and cannot serve sm_60"],
    );
    for script in [
        "devicertl cc -xc - <modes.c",
        "devicertl cc -E modes.c >modes.i; devicertl cc modes.i",
    ] {
        session.refused(script, &["Name the source file"]);
    }
}

#[test]
fn plain_clang_works_with_the_printed_flags_or_one_library_path() {
    let session = Session::new();
    session.run(
        r#"eval "\"\$LLVM_BIN/clang\" $(devicertl flags) host.c region.c"; simulate a.out"#,
        &["first 5050"],
    );
    for lto in ["", "-foffload-lto"] {
        session.run(
            &format!(
                r#"export LIBRARY_PATH="$(devicertl flags --library-path)" PATH="$DEVICERTL_CUDA/bin:$PATH"
                   "$LLVM_BIN/clang" -O2 {lto} -fopenmp --offload-arch=sm_90 host.c region.c
                   LD_LIBRARY_PATH="$LLVM_BIN/../lib" devicertl doctor a.out"#
            ),
            &["image for sm_90"],
        );
    }
}

#[test]
fn run_passes_on_the_arguments_and_the_status_of_a_moved_program() {
    let session = Session::new();
    session.run(
        "devicertl cc modes.c; mkdir elsewhere; mv a.out 'elsewhere/my program'; rm *.c",
        &[],
    );
    session.run(
        "simulate --seed 3 --stats counts.json 'elsewhere/my program' --check 'a b' || echo status $?; cat counts.json",
        &["running on the simulator", "status 2", "warp_instructions"],
    );
    session.refused(
        "devicertl run --device gpu --check 'elsewhere/my program'",
        &["need --device sim"],
    );
    session.refused("simulate absent", &["there is no program absent"]);
}

#[test]
fn run_refuses_a_program_that_would_stay_on_the_host() {
    let session = Session::new();
    session.run(
        r#""$LLVM_BIN/clang" -O2 -fopenmp -Wl,-rpath,"$LLVM_BIN/../lib" modes.c; ./a.out"#,
        &[],
    );
    session.refused("simulate a.out", &["would run on the host alone"]);
}

#[test]
fn an_unusable_cache_is_named_as_such() {
    let session = Session::new();
    session.run("devicertl cc modes.c; touch file", &[]);
    for command in ["cc -c modes.c", "run --device sim a.out", "doctor"] {
        let printed = session.refused(
            &format!("unset DEVICERTL_CUDA; DEVICERTL_CACHE=file/cache devicertl {command}"),
            &["cannot write to the cache", "file/cache", "DEVICERTL_CACHE"],
        );
        assert!(!printed.contains("no CUDA toolkit"), "{printed}");
    }
}

#[test]
fn build_turns_a_crate_into_ptx_that_ptxas_accepts() {
    let session = Session::new();
    session.run(
        r#"devicertl build "$CHECKOUT/examples/rust/kernels" --arch sm_90; cat kernels.ptx"#,
        &[".target sm_90", ".entry dot("],
    );
    session.run(
        r#"devicertl build "$CHECKOUT/ptx-tests/rust/kernels" -o suite.ptx"#,
        &[],
    );
    session.refused("devicertl build", &["holds no Cargo.toml"]);
}

#[test]
fn doctor_lists_each_kernel() {
    let session = Session::new();
    let listing = session.run(
        "devicertl cc -v modes.c 2>log; devicertl doctor a.out || true",
        &["image for sm_90"],
    );
    let log = std::fs::read_to_string(session.path("log")).unwrap();
    let rows: Vec<Vec<_>> = listing
        .lines()
        .filter(|line| line.contains("__omp_offloading"))
        .map(|line| line.split_whitespace().collect())
        .collect();
    assert_eq!(rows.len(), 2, "{listing}");
    for (row, (mode, line)) in rows
        .iter()
        .zip([("SPMD", "main_l10"), ("generic-SPMD", "main_l8")])
    {
        assert!(row[0] == mode && row[3].ends_with(line), "{listing}");
        let (_, usage) = log
            .split_once(&format!(
                "nvlink info    : Function properties for '{}':\n",
                row[3]
            ))
            .unwrap();
        let usage = usage.lines().next().unwrap();
        assert!(
            usage.contains(&format!("used {} registers", row[1])),
            "{listing}{usage}"
        );
        assert!(
            usage.contains(&format!(" {} bytes smem", row[2])),
            "{listing}{usage}"
        );
    }
    session.refused("devicertl doctor modes.c", &["not a 64-bit ELF file"]);
}

#[test]
fn doctor_runs_a_kernel_and_gives_the_fix_for_each_missing_tool() {
    let session = Session::new();
    session.run(
        "devicertl doctor",
        &["ok     clang", "ok     CUDA", "gave the right sum"],
    );
    let printed = session.refused(
        r#"command=$(command -v devicertl); DEVICERTL_CUDA=$PWD PATH=/nowhere "$command" doctor"#,
        &[
            "clang is not on the path",
            "Load the module",
            "lacks bin/ptxas",
            "2 of the checks",
        ],
    );
    assert!(!printed.contains("apt-get"), "{printed}");
}

//! The cases of docs/linking.md.

use crate::session::Session;

/// What `caller.c` prints: four threads, each with 2 × (10 + its number) + 10.
const SUM: &str = "sum 132\n";
const FIRST: &str = "first 5050\n";

#[test]
fn static_libraries_by_path_and_by_name() {
    for lto in ["", "-foffload-lto"] {
        let session = Session::new();
        let archives = format!(
            "devicertl cc {lto} -c leaf.c middle.c caller.c
             mkdir 'my libs'; ar rcs 'my libs/libleaf.a' leaf.o; ar rcs 'my libs/libmiddle.a' middle.o"
        );
        session.run(&archives, &[]);
        for libraries in [
            "'my libs/libmiddle.a' 'my libs/libleaf.a'",
            "-L'my libs' -lmiddle -lleaf",
        ] {
            session.run(
                &format!("devicertl cc {lto} caller.o {libraries}; simulate --check a.out"),
                &[SUM],
            );
        }
    }
}

#[test]
fn a_static_library_chosen_over_its_shared_twin() {
    Session::new().run(
        "devicertl cc -fPIC -c region.c; ar rcs libregion.a region.o; devicertl cc -shared region.o -o libregion.so
         devicertl cc host.c -L. -Wl,-Bstatic -lregion -Wl,-Bdynamic; rm libregion.so; simulate a.out",
        &[FIRST],
    );
}

#[test]
fn two_shared_libraries_one_of_them_opened_later() {
    Session::new().run(
        r#"devicertl cc -shared -fPIC region.c -o libfirst.so
           devicertl cc -shared -fPIC region.c -DNAME=second -DFACTOR=2 -o libsecond.so
           devicertl cc host.c -L. -lfirst -Wl,-rpath,"$PWD"
           simulate --check a.out ./libsecond.so"#,
        &[FIRST, "second 10100, first 5050\n"],
    );
}

#[test]
fn a_shared_library_by_path_stays_away_from_the_device_linker() {
    let session = Session::new();
    session.run(
        "devicertl cc -shared -fPIC region.c -o libfoo.so.3.1; cp libfoo.so.3.1 libfoo.so
         devicertl cc -c leaf.c",
        &[],
    );
    for library in ["libfoo.so", "libfoo.so.3.1"] {
        let script = format!(r#"devicertl cc -v host.c leaf.o "$PWD/{library}"; simulate a.out"#);
        let printed = session.run(&script, &[FIRST]);
        let step = printed
            .lines()
            .find(|line| line.contains("/clang-nvlink-wrapper\""));
        let mut inputs = step
            .unwrap()
            .split('"')
            .filter(|word| word.contains("libfoo"));
        assert!(
            inputs.all(|word| word.starts_with("--shared-library=")),
            "{printed}"
        );
    }
}

#[test]
fn several_architectures_and_both_vendors() {
    let printed = Session::new().run(
        "devicertl cc -c --offload-arch=sm_75,sm_80 --offload-arch=gfx90a region.c
         devicertl cc host.c region.o; devicertl doctor a.out || true; simulate a.out",
        &[
            "image for sm_75",
            "image for sm_80",
            "image for gfx90a",
            "simulator (sm_80)",
            FIRST,
        ],
    );
    assert!(!printed.contains("warning"), "{printed}");
}

#[test]
fn the_amd_target_needs_an_architecture() {
    let session = Session::new();
    let compile = "devicertl cc -c -fopenmp-targets=amdgcn-amd-amdhsa region.c";
    session.refused(compile, &["--offload-arch=gfx90a"]);
    session.run(&format!("{compile} --offload-arch=gfx90a"), &[]);
}

#[test]
fn compiled_when_the_program_starts() {
    Session::new().run(
        "devicertl cc -fopenmp-target-jit host.c region.c; devicertl doctor a.out; simulate a.out",
        &["bitcode, compiled when the program starts", FIRST],
    );
}

#[test]
fn line_tables_reach_the_checker() {
    let session = Session::new();
    for flags in ["-g", "-O2 -g -foffload-lto", "-gline-tables-only"] {
        session.run(
            &format!("devicertl cc {flags} modes.c; simulate a.out"),
            &[],
        );
        session.refused("simulate --check a.out", &["data race", "modes.c:11"]);
    }
}

#[test]
fn a_device_function_compiled_for_the_host_alone_is_explained() {
    Session::new().refused(
        r#""$LLVM_BIN/clang" -c middle.c; devicertl cc caller.c leaf.c middle.o"#,
        &["uses `middle`, which middle.o does not define for this GPU"],
    );
}

#[test]
fn objects_keep_their_device_code_whatever_the_link_line() {
    let session = Session::new();
    session.run(
        "devicertl cc -c --offload-arch=sm_80 region.c; ar rcs libregion.a region.o
         devicertl cc host.c -L. -lregion; simulate a.out",
        &["simulator (sm_80)", FIRST],
    );
    session.refused(
        "devicertl cc --offload-arch=sm_75 host.c libregion.a -o other",
        &["the sm_75 image of other lacks the kernel"],
    );
    session.refused(
        "devicertl cc -c modes.c; devicertl cc modes.o region.o -o other",
        &["lacks the kernel"],
    );
    assert!(!session.path("other").exists());

    session.run(
        r#"lib=$LLVM_BIN/../lib
           "$LLVM_BIN/clang" -fopenmp host.c region.o -L"$lib" -Wl,-rpath,"$lib" -lomptarget -o plain"#,
        &[],
    );
    for command in ["devicertl doctor plain", "simulate plain"] {
        session.refused(
            command,
            &["no device image", "its link step had no --offload-arch"],
        );
    }
}

#[test]
fn libgomp_is_refused() {
    let session = Session::new();
    for flag in ["-lgomp", "-fopenmp=libgomp", "-Wl,-l:libgomp.so.1"] {
        session.refused(
            &format!("devicertl cc host.c region.c {flag}"),
            &["libgomp is GCC's"],
        );
    }
    session.run(
        r#"devicertl cc -fPIC -c region.c
           echo 'int omp_get_max_threads(void); int f(void) { return omp_get_max_threads(); }' >blas.c
           gcc -fopenmp -shared -fPIC blas.c -o libblas.so
           gcc -fopenmp -shared -Wl,--no-as-needed region.o -o libregion.so"#,
        &[],
    );
    session.refused(
        "devicertl cc host.c region.o ./libblas.so",
        &["libgomp.so.1 beside libomp"],
    );
    session.refused(
        "devicertl doctor libregion.so",
        &["libgomp.so.1 in place of libomp"],
    );
}

#[test]
fn a_missing_libomptarget_is_refused() {
    let session = Session::new();
    session.run("devicertl cc -fPIC -c region.c", &[]);
    for rest in [
        "-nodefaultlibs host.c -lc",
        "-nodefaultlibs -shared",
        "-static host.c",
    ] {
        session.refused(
            &format!("devicertl cc region.o {rest}"),
            &["libomptarget is not linked"],
        );
    }
}

#[test]
fn another_clang_is_refused() {
    let session = Session::new();
    session.refused(
        "printf '%s\\n' '#!/bin/sh' 'exec >&2; echo clang version 18.1.8; echo InstalledDir: /opt' >old; chmod +x old
         DEVICERTL_CLANG=./old devicertl cc -c region.c",
        &["serves clang 19 to 23, and not clang 18", "apt-get install clang-22"],
    );
    session.refused(
        r#"devicertl cc -c region.c; printf 'clang version 21.1.0\0' >comment
           "$LLVM_BIN/llvm-objcopy" --update-section .comment=comment region.o
           devicertl cc host.c region.o"#,
        &[
            "region.o was compiled by clang 21",
            "this link is by clang 22",
        ],
    );
}

#[test]
fn a_gpu_without_an_image_is_refused() {
    let mut session = Session::new();
    // The simulator stands in for a driver that, as many do, has no `libcuda.so`.
    session.run(
        r#"mkdir driver; ln -s "$DEVICERTL_SIMULATOR/libcuda.so" driver/libcuda.so.1"#,
        &[],
    );
    session.set("LD_LIBRARY_PATH", session.path("driver"));
    session.run(
        "devicertl cc host.c region.c; devicertl run --device gpu a.out",
        &[FIRST],
    );
    session.refused(
        "devicertl doctor",
        &["libomptarget looks for libcuda.so", "ln -s"],
    );

    session.set("PTXSIM_SM", "86");
    for command in ["devicertl run a.out", "devicertl doctor a.out"] {
        session.refused(
            command,
            &[
                "device code for sm_90, but none for",
                "--offload-arch=sm_86",
            ],
        );
    }
    session.run(
        r#"unset DEVICERTL_ARCH; export DEVICERTL_CACHE="$PWD/cache"
           devicertl cc host.c region.c; devicertl run a.out"#,
        &["(sm_86)", FIRST],
    );
}

#[test]
fn a_local_too_large_for_shared_memory_works_with_and_without_plain_clangs_flag() {
    for flag in ["", "-mllvm -openmp-opt-disable-deglobalization"] {
        let script = format!("devicertl cc {flag} large_local.c; simulate --check a.out");
        Session::new().run(&script, &["result 3"]);
    }
}

#[test]
fn the_removed_flag_is_explained() {
    Session::new().refused(
        "echo -fopenmp-cuda-force-full-runtime >old.rsp; devicertl cc @old.rsp -c region.c",
        &["Drop it: this runtime is always complete"],
    );
}

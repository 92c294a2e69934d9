//! The device link step: its inputs, its options, its cache and its failures.

use crate::session::Session;
use devicertl_toolkit::records::StatsFile;

/// What `caller.c` prints.
const SUM: &str = "sum 132\n";
const PLAIN: &str = r#"plain() {
    LIBRARY_PATH=$(devicertl flags --library-path) "$LLVM_BIN/clang" -O2 -fopenmp --offload-arch=sm_90 \
        --cuda-path="$DEVICERTL_CUDA" -Xcuda-ptxas -lineinfo "$@"
}"#;

#[test]
fn plain_clangs_objects_link_with_ours_whichever_has_the_kernel() {
    let session = Session::new();
    for compilers in [
        ["devicertl cc", "plain", "plain -foffload-lto"],
        ["plain", "plain -foffload-lto", "devicertl cc"],
        ["plain -foffload-lto", "devicertl cc", "plain"],
    ] {
        let [first, second, third] = compilers;
        let script = format!(
            "{PLAIN}; {first} -c caller.c; {second} -c middle.c; {third} -c leaf.c
             devicertl cc caller.o middle.o leaf.o; simulate --check a.out"
        );
        session.run(&script, &[SUM]);
    }
}

#[test]
fn a_kernel_calls_a_cubin_from_nvcc() {
    Session::new().run(
        r#"echo 'extern "C" __device__ int leaf(void) { return 10 + threadIdx.x; }' >leaf.cu
           "$DEVICERTL_CUDA/bin/nvcc" -arch sm_90 -rdc=true -cubin -lineinfo leaf.cu
           sed -i 's/^extern int bias;/int bias, leaf(void);/' caller.c
           echo 'int leaf(void) { return 0; }' | "$LLVM_BIN/clang" -xc -c - -o host_leaf.o
           devicertl cc caller.c middle.c host_leaf.o -Xoffload-linker leaf.cubin; simulate a.out"#,
        &[SUM],
    );
}

#[test]
fn an_object_with_another_releases_runtime_or_damaged_code_is_named() {
    let session = Session::new();
    session.refused(
        &format!(
            "{PLAIN}; plain -c region.c; LC_ALL=C sed -i s/__devicertl_RELEASE_/__devicertl_EARLIER_/g region.o
             devicertl cc host.c region.o"
        ),
        &["the object region", "another release of devicertl. Compile it again"],
    );
    session.run("devicertl cc -c region.c", &[]);
    let mut object = std::fs::read(session.path("region.o")).unwrap();
    let start = object
        .windows(4)
        .position(|it| it == b"BC\xc0\xde")
        .unwrap();
    object[start + 8..start + 400].fill(0xff);
    std::fs::write(session.path("region.o"), object).unwrap();
    session.refused(
        "devicertl cc host.c region.o",
        &["the object region", "damaged"],
    );
    assert!(!session.path("a.out").exists());
}

#[test]
fn it_explains_each_kernel_and_keeps_its_code() {
    Session::new().run(
        "devicertl cc host.c region.c -Xoffload-linker --explain -Xoffload-linker --keep-ptx='kept code'
         cat 'kept code'/*first*.sm_90.ptx",
        &["the target region of `first` at line 11 (sm_90): all threads follow the serial code", ".entry __omp_offloading_"],
    );
}

#[test]
fn a_combined_loop_has_no_shared_memory_or_barrier_whatever_it_calls_or_stands_beside() {
    let session = Session::new();
    session.run(
        "devicertl cc combined.c region.c middle.c leaf.c; simulate --stats s.json a.out",
        &["first 5050, last 264"],
    );
    let launches = StatsFile::read(&session.path("s.json")).unwrap();
    let [combined, reducing] = &launches[..] else {
        panic!("{launches:?}")
    };
    assert_eq!((combined.shared_bytes, combined.barriers), (0, 0));
    assert!(reducing.shared_bytes > 0 && reducing.barriers > 0);
}

#[test]
fn an_image_for_the_jit_has_its_kernel_alone() {
    Session::new().run(
        "devicertl cc -fopenmp-target-jit host.c region.c; LIBOMPTARGET_JIT_PRE_OPT_IR_MODULE=image.ll simulate a.out
         echo $(grep -c ^define image.ll) definition",
        &["first 5050", "\n1 definition"],
    );
}

#[test]
fn links_that_are_killed_or_run_at_once_leave_the_cache_sound() {
    let mut session = Session::new();
    session.set("DEVICERTL_CACHE", session.path("cache"));
    // This assembler ends the step after it has written a part of its output.
    session.run(
        r#"mkdir -p cuda/bin; cp -rs "$DEVICERTL_CUDA"/bin/* cuda/bin; ln -s "$DEVICERTL_CUDA/nvvm" "$DEVICERTL_CUDA/include" cuda
           rm cuda/bin/ptxas; cat >cuda/bin/ptxas <<END
#!/bin/sh
[ -e dying ] || exec "$DEVICERTL_CUDA/bin/ptxas" "\$@"
for last; do :; done; echo part >"\$last"; kill -KILL \$PPID
END
           chmod +x cuda/bin/ptxas; export DEVICERTL_CUDA=$PWD/cuda
           devicertl cc -c caller.c middle.c leaf.c; touch dying
           devicertl cc caller.o middle.o leaf.o || echo killed; test ! -e a.out; rm dying
           for name in a b c; do devicertl cc caller.o middle.o leaf.o -o $name & done; wait
           for name in a b c; do simulate ./$name | grep 'sum 132'; done"#,
        &["killed"],
    );
}

#[test]
fn saving_temporary_files_leaves_the_device_code_to_the_step() {
    let printed = Session::new().run(
        "devicertl cc -save-temps host.c region.c -Xoffload-linker --explain; simulate --check a.out",
        &["all threads follow the serial code"],
    );
    assert!(!printed.contains("optimized it already"), "{printed}");
}

#[test]
fn a_file_is_compiled_again_whatever_its_path_and_flags() {
    let session = Session::new();
    let program = r#"
#include <stdio.h>
int main(void) {
  int value = 0, seen = 0;
#pragma omp target parallel num_threads(4) map(seen)
  {
#pragma omp single
    value = 42;
#pragma omp atomic
    seen += value;
  }
  printf("seen %d\n", seen);
}"#;
    std::fs::write(session.path("é a,b.c"), program.replace('\n', "\r\n")).unwrap();
    for flags in ["-g -MD", "-save-temps"] {
        let script = format!("devicertl cc {flags} 'é a,b.c'; simulate --check a.out");
        session.run(&script, &["seen 168"]);
    }
}

#[test]
fn a_last_value_that_clang_would_lose_is_refused() {
    let session = Session::new();
    let build = |flags: &str| format!("devicertl c++ -c lost_values.cpp {flags}");
    let member = ["member `last`", "lost_values.cpp:6"];
    session.refused(&build("'-DMEMBER=lastprivate(last)'"), &member);
    session.refused(&build("'-DMEMBER=linear(last) map(last)'"), &member);
    let nest = ["`j`", "non-rectangular", "lost_values.cpp:15"];
    session.refused(&build("'-DNEST=parallel for lastprivate(j)'"), &nest);
    session.refused(&build("-DNEST=simd"), &nest);
    let combined = ["`column`", "lost_values.cpp:19"];
    session.refused(&build("-DRESULT=column"), &combined);
    session.run(&build("'-DNEST=parallel for lastprivate(i)'"), &[]);
}

#[test]
fn the_hosts_code_is_compiled_again_for_a_final_value_and_not_for_one_that_nothing_reads() {
    let session = Session::new();
    for flags in [
        "--offload-arch=sm_80,sm_90 -MD -g -Wall -Werror -Wno-unknown-cuda-version",
        "-save-temps",
    ] {
        let script = format!(
            r#"devicertl cc {flags} "-DOFFSET=sizeof \"a\$'\"" final_values.c
               simulate --stats stats.json a.out"#
        );
        session.run(&script, &["last 130\n"]);
        let launches = StatsFile::read(&session.path("stats.json")).unwrap();
        assert_eq!([launches[1].copies_in, launches[1].copies_out], [0, 0]);
    }
}

//! The cache of compiled kernels: when a link uses it, and when it must not.

use crate::session::Session;

/// `link` builds `a.out` and counts the runs of `ptxas`. `hit` and `miss` link and check that count.
const PRELUDE: &str = r#"export DEVICERTL_CUDA=$PWD/cuda
    link() { : >runs; devicertl cc host.o region.o "$@"; }
    hit() { link "$@"; if [ -s runs ]; then echo "compiled again: $*"; exit 1; fi; }
    miss() { link "$@"; if [ ! -s runs ]; then echo "not compiled: $*"; exit 1; fi; }
    works() { simulate a.out | grep 'first 5050'; }
    cache=$DEVICERTL_CACHE/kernels"#;

/// A session with a cache and a toolkit of its own, after one link.
fn linked_once() -> Session {
    let mut session = Session::new();
    session.set("DEVICERTL_CACHE", session.path("cache"));
    session.run(
        r#"mkdir -p cuda/bin cuda/nvvm; cp -rs "$DEVICERTL_CUDA"/bin/* cuda/bin; ln -s "$DEVICERTL_CUDA/include" cuda
           cp -r "$DEVICERTL_CUDA/nvvm/libdevice" cuda/nvvm; rm cuda/bin/ptxas
           printf '#!/bin/sh\necho >>"%s/runs"; exec "%s/bin/ptxas" "$@"\n' "$PWD" "$DEVICERTL_CUDA" >cuda/bin/ptxas
           chmod +x cuda/bin/ptxas"#,
        &[],
    );
    run(&session, "devicertl cc -c host.c region.c; miss", &[]);
    session
}

#[track_caller]
fn run(session: &Session, script: &str, texts: &[&str]) -> String {
    session.run(&format!("{PRELUDE}\n{script}"), texts)
}

#[test]
fn it_is_pruned_week_after_week() {
    run(
        &linked_once(),
        r#"for week in 1 2 3; do
             find "$cache" -mindepth 1 -maxdepth 1 -exec touch -d '8 days ago' {} +; miss
             touch -d '2 days ago' "$cache/.pruned"; hit
           done; works"#,
        &[],
    );
}

#[test]
fn a_damaged_entry_is_made_again() {
    run(
        &linked_once(),
        r#"truncate -s 100 "$cache"/*/code; miss; works
           for code in "$cache"/*/code; do LC_ALL=C sed -i s/add.s32/sub.s32/ "$code"; done; miss; works
           rm "$cache"/*/state; miss
           rm "$cache"/*/checksum; miss
           for entry in "$cache"/*; do rm -r "$entry"; echo >"$entry"; done; miss
           hit; works"#,
        &[],
    );
}

#[test]
fn another_tool_or_setting_compiles_anew() {
    run(
        &linked_once(),
        r#"hit -Xoffload-linker --explain -Xoffload-linker --keep-ptx=kept
           replace() { cp -p "$1" new; mv new "$1"; }
           replace cuda/bin/ptxas; miss
           replace cuda/nvvm/libdevice/libdevice.10.bc; miss
           miss -Xoffload-linker -mllvm=-unroll-threshold=1
           echo -O2 >flags; miss -Xoffload-linker --ptxas-arg=--options-file=flags
           hit -Xoffload-linker --ptxas-arg=--options-file=flags
           echo -O1 >flags; miss -Xoffload-linker --ptxas-arg=--options-file=flags
           (export CAN_FINALIZE_DEBUG=0; miss)
           mkdir llvm; cp "$(ldd "$LLVM_BIN/clang" | grep -o '/.*libLLVM[^ ]*')" llvm
           (export LD_LIBRARY_PATH=$PWD/llvm; miss)
           hit"#,
        &[],
    );
}

#[test]
fn a_hit_repeats_what_ptxas_printed() {
    let session = linked_once();
    let flags = "-Xoffload-linker --ptxas-arg=-v -Xoffload-linker --ptxas-arg=-maxrregcount=4";
    let first = run(
        &session,
        &format!("miss {flags}"),
        &["ptxas warning", "registers"],
    );
    assert_eq!(run(&session, &format!("hit {flags}"), &[]), first);
}

#[test]
fn a_renamed_function_has_its_new_name_and_a_new_neighbour_changes_nothing() {
    let printed = run(
        &linked_once(),
        r#"cat >region.c <<END
#include <stdio.h>
__attribute__((noinline)) static int before(int x) { printf("%d\n", x); return x; }
int first(int x) {
#pragma omp target map(x)
  x = before(x);
  return x;
}
END
           cat >>host.c <<END
#include <stdio.h>
#pragma omp begin declare target
void neighbour(void) { printf("one"); }
#pragma omp end declare target
END
           devicertl cc -c host.c region.c; miss
           sed -i 's/printf("one");/& printf("two");/' host.c; devicertl cc -c host.c; hit
           sed s/before/behind/ region.c >new; cat new >region.c; devicertl cc -c region.c
           miss -Xoffload-linker --keep-ptx=kept; grep -h '\.func' kept/*first*"#,
        &["behind"],
    );
    assert!(!printed.contains("before"), "{printed}");
}

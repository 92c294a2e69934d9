//! Kernels that call functions of shared libraries.

use crate::session::Session;

/// Has a kernel of its own, a table, and a variable that only `counted` uses.
const LIBRARY: &str = "
#include <omp.h>
#pragma omp begin declare target
static const int factors[] = {FACTOR, 10};
static int calls;
int scale(int x) { return factors[x % 2] * x + omp_get_team_num(); }
int counted(int x) { return x + ++calls; }
#pragma omp end declare target
int own_kernel(void) {
  int got;
#pragma omp target map(from : got)
  got = counted(100);
  return got;
}";

const PROGRAM: &str = r#"
#include <stdio.h>
int scale(int), counted(int), own_kernel(void);
int main(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) reduction(+ : sum)
  for (int i = 0; i < 4; i++)
    sum += BODY;
  printf("sum %d, own %d\n", sum, own_kernel());
}"#;

/// `library FLAGS` builds `libscale.so.3.1`, and `program BODY FLAGS` links `a.out` with it.
const BUILD: &str = r#"
    library() { devicertl cc -shared -fPIC -Wl,-soname,libscale.so.3 scale.c -o libscale.so.3.1 "$@"; }
    program() { body=$1; shift; devicertl cc main.c "-DBODY=$body" "$PWD/libscale.so.3.1" -Wl,-rpath,"$PWD" "$@"; }
    ln -sf libscale.so.3.1 libscale.so.3"#;

fn session() -> Session {
    let session = Session::new();
    std::fs::write(session.path("scale.c"), LIBRARY).unwrap();
    std::fs::write(session.path("main.c"), PROGRAM).unwrap();
    session
}

#[test]
fn a_kernel_takes_a_function_and_must_be_relinked_when_that_changes() {
    let session = session();
    let run = |script: &str, texts| session.run(&format!("{BUILD}\n{script}"), texts);
    run(
        "library -DFACTOR=2; program i -o unaffected; program 'scale(i) - omp_get_team_num()' -include omp.h
         simulate --check a.out",
        &["sum 44, own 101"],
    );
    run(
        "library -DFACTOR=3; simulate unaffected; simulate a.out || echo status $?",
        &[
            "sum 6, own 101",
            "libscale.so.3 has changed",
            "Relink",
            "status 1",
        ],
    );
    run(
        "program 'scale(i) - omp_get_team_num()' -include omp.h -O0 -g; simulate a.out",
        &["sum 46, own 101"],
    );
}

#[test]
fn what_cannot_be_taken_is_refused_by_name() {
    let session = session();
    let refused = |script: &str, texts| session.refused(&format!("{BUILD}\n{script}"), texts);
    refused(
        "library -DFACTOR=2; program 'counted(i)'",
        &["the variable `calls` of the shared library libscale.so.3, which can change"],
    );
    refused(
        "program 'scale(i)' --offload-arch=gfx90a",
        &[
            "uses `scale`",
            "libscale.so.3.1",
            "no device code of it for this GPU",
        ],
    );
}

#[test]
fn each_library_keeps_its_hidden_helper_and_offers_what_only_the_device_has() {
    let session = Session::new();
    let library = "
#pragma omp begin declare target
__attribute__((visibility(\"hidden\"))) int factor(void) { return FACTOR; }
int TIMES(int x) { return x * factor(); }
#pragma omp end declare target
#ifdef __NVPTX__
#pragma omp begin declare target
int PLUS(int x) { return x + factor(); }
#pragma omp end declare target
#endif";
    let program = r#"
#include <stdio.h>
int times2(int), times3(int), plus3(int);
int main(void) {
  int a = 0, b = 0, c = 0;
#pragma omp target map(a, b, c)
  {
    a = times2(10), b = times3(10);
#ifdef __NVPTX__
    c = plus3(10);
#else
    c = 0;
#endif
  }
  printf("%d %d %d\n", a, b, c);
}"#;
    std::fs::write(session.path("times.c"), library).unwrap();
    std::fs::write(session.path("main.c"), program).unwrap();
    let script = r#"
        for n in 2 3; do
            devicertl cc -shared -fPIC -DFACTOR=$n -DTIMES=times$n -DPLUS=plus$n times.c -o lib$n.so
        done
        devicertl cc main.c "$PWD/lib2.so" "$PWD/lib3.so"
        simulate a.out"#;
    session.run(script, &["20 30 13"]);
}

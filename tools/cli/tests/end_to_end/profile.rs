//! `devicertl profile`

use crate::session::Session;
use serde_json::Value;

fn json(session: &Session, command: &str) -> Value {
    let printed = session.run(&format!("devicertl profile --json {command} 2>log"), &[]);
    serde_json::from_str(&printed).unwrap()
}

/// Each finding, with the function of its kernel and the text of its line.
fn findings(profile: &Value) -> Vec<[&str; 3]> {
    let list = |value| Value::as_array(value).unwrap();
    let mut found = Vec::new();
    for kernel in list(&profile["kernels"]) {
        for line in list(&kernel["lines"]) {
            for finding in list(&line["findings"]) {
                found
                    .push([&kernel["name"], finding, &line["text"]].map(|it| it.as_str().unwrap()));
            }
        }
    }
    found
}

#[test]
fn each_planted_flaw_shows_at_its_line_and_not_in_the_corrected_twin() {
    let session = Session::new();
    session.run(
        r#"sed 's/$/\r/' "$CHECKOUT/examples/profile.c" >'lent é.c'
           devicertl cc -O3 -gline-tables-only 'lent é.c' -o flawed
           devicertl cc -O3 -gline-tables-only -DFIXED 'lent é.c' -o fixed"#,
        &[],
    );
    let flawed = json(&session, "flawed");
    for planted in [
        [
            "scale",
            "strided_access",
            "grid[inner * SIDE + outer] *= 2;",
        ],
        [
            "transpose_tiles",
            "bank_conflict",
            "grid[start + i] = tile[i % TILE][i / TILE];",
        ],
        ["refine", "divergent_branch", "if (is_chosen) {"],
    ] {
        assert!(findings(&flawed).contains(&planted), "{flawed:#}");
    }
    assert_eq!(findings(&json(&session, "fixed")), [[""; 3]; 0]);
    session.run(
        "devicertl profile --lines 1 flawed",
        &[
            "131072\n",
            "not times",
            "scale at lent é.c:11: 1 launch",
            "strided access: 32.0 sectors where 4.0 would do",
            "bank conflict: 31.0 extra passes",
            "divergent branch: the lanes part 100% of the time",
        ],
    );
}

const REPEATED: &str = "
#include <stdlib.h>
namespace grid {
template <class T> void sum(T *values, int count) {
  T total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total) map(to : values[:count]) num_teams(4)
  for (int i = 0; i < count; i++)
    total += values[i];
}
}
int main(int count, char **) {
  for (int round = 1; round <= 3; round++)
    grid::sum((double *)calloc(1000 * round, 8), 1000 * round);
  if (count > 1) {
#pragma omp target
    abort();
  }
}";

#[test]
fn a_kernel_is_summed_over_launches_and_processes_as_the_statistics_count_it() {
    let session = Session::new();
    std::fs::write(session.path("sum.cpp"), REPEATED).unwrap();
    session.run("devicertl c++ -O2 -gline-tables-only sum.cpp", &[]);
    let profile = json(&session, "--stats s.json sh -c './a.out & ./a.out; wait'");
    let kernel = &profile["kernels"][0];
    assert_eq!(kernel["name"], "void grid::sum<double>(double*, int)");
    assert_eq!([&kernel["line"], &kernel["launches"]], [6, 6]);

    let number = |field: &str| kernel[field].as_u64().unwrap();
    let launches = devicertl_toolkit::records::StatsFile::read(&session.path("s.json")).unwrap();
    let instructions: u64 = launches.iter().map(|it| it.warp_instructions).sum();
    let sectors: u64 = launches.iter().map(|it| it.global_sectors).sum();
    let atomics: u64 = launches.iter().map(|it| it.atomics).sum();
    assert_eq!(
        ["warp_instructions", "global_sectors", "atomics"].map(number),
        [instructions, sectors, atomics]
    );
    assert!((1..instructions).contains(&number("runtime_instructions")));
    // libomptarget adds a few words of its own to the arrays.
    assert!((96_000..97_000).contains(&number("bytes_to_device")));
    assert_eq!(number("bytes_from_device"), 6 * 8);
    let parts = kernel["shared_variables"].as_array().unwrap().iter();
    let shared: u64 = parts.map(|part| part[1].as_u64().unwrap()).sum();
    assert_eq!(shared, number("shared_bytes"));

    // What ran before a fault is still shown.
    session.run(
        "devicertl profile -o table a.out fault || echo status $?; cat table",
        &["status 70", "3 launches"],
    );
    session.refused(
        "devicertl profile --device gpu a.out",
        &["comes from the simulator"],
    );
}

/// Each of the first two kernels has a twin in which the author has done the step's work.
const TWINS: &str = r#"
#include <math.h>
typedef struct { double part[24]; } Record;
Record to[64], from[64];
double values[64];
#define EACH _Pragma("omp target teams distribute parallel for") for (int i = 0; i < 64; i++)
void whole(int turns) { EACH to[i] = from[63 - i]; }
void in_parts(int turns) { EACH for (int j = 0; j < turns; j++) to[i].part[j] = from[63 - i].part[j]; }
void repeated(int turns) { EACH { double x = values[i], sum = 0;
  for (int j = 0; j < turns; j++) sum = sum * 0.5 +
    tan(x + 1);
  values[i] = sum; } }
void once(int turns) { EACH { double y =
    tan(values[i] + 1),
  sum = 0; for (int j = 0; j < turns; j++) sum = sum * 0.5 + y;
  values[i] = sum; } }
int main(void) { whole(24); in_parts(24); repeated(24); once(24); }"#;

#[test]
fn a_copy_goes_by_words_and_a_mathematical_function_is_computed_once_on_its_callers_line() {
    let session = Session::new();
    std::fs::write(session.path("twins.c"), TWINS).unwrap();
    session.run("devicertl cc -O2 -gline-tables-only twins.c -lm", &[]);
    let profile = json(&session, "a.out");
    let kernels = profile["kernels"].as_array().unwrap();
    let kernel = |name: &str| kernels.iter().find(|it| it["name"] == name).unwrap();
    let count = |entry: &Value| entry["warp_instructions"].as_u64().unwrap();
    for (plain, by_hand) in [("whole", "in_parts"), ("repeated", "once")] {
        assert!(
            count(kernel(plain)) < 2 * count(kernel(by_hand)),
            "{profile:#}"
        );
    }
    let lines = kernel("once")["lines"].as_array().unwrap();
    let tangent = lines.iter().find(|it| it["text"] == "tan(values[i] + 1),");
    assert!(
        count(tangent.unwrap()) > count(kernel("once")) / 4,
        "{profile:#}"
    );
}

#[test]
fn reports_name_the_body_that_a_librarys_kernel_runs() {
    let session = Session::new();
    let bodies = [
        "lambda in fill<int>(int*) at bodies.cpp:10",
        "Scale::operator() at bodies.cpp:6",
        "lambda in main at bodies.cpp:18",
    ];
    session.run(
        "devicertl c++ -fuse-ld=lld --offload-arch=sm_90,gfx90a bodies.cpp",
        &[],
    );
    for command in ["doctor a.out || true", "profile a.out"] {
        let printed = session.run(&format!("devicertl {command}"), &bodies);
        assert!(!printed.contains("launch<"), "{printed}");
    }
    let kernel = format!(" in kernel `{}`", bodies[2]);
    for script in [
        "simulate --check sh -c './a.out race'",
        "DEVICERTL_ARCH=gfx90a simulate a.out out of bounds",
    ] {
        session.refused(script, &[&kernel]);
    }
}

const COSTLY: &str = r#"
enum { N = 16384 };
static float a[N], sum;
#define EACH for (int i = 0; i < N; i++)
void one_thread(void) { _Pragma("omp target") EACH a[i] += i; }
void one_block(void) { _Pragma("omp target parallel for") EACH for (int k = 0; k < 9; k++) a[i] = a[i] * k + i; }
void contended_atomics(void) { _Pragma("omp target teams distribute parallel for map(sum)") EACH { _Pragma("omp atomic") sum += a[i]; } }
void reduced(void) { _Pragma("omp target teams distribute parallel for reduction(+ : sum)") EACH sum += a[i]; }
int main(void) {
#pragma omp target data map(a)
  { one_thread(); one_block(); contended_atomics(); reduced(); reduced(); }
}"#;

#[test]
fn a_kernel_that_wastes_the_gpu_gets_advice_and_a_repeated_reduction_allocates_nothing() {
    let session = Session::new();
    std::fs::write(session.path("costly.c"), COSTLY).unwrap();
    session.run("devicertl cc -O2 costly.c", &[]);
    let profile = json(&session, "--stats s.json a.out");
    let kernels = profile["kernels"].as_array().unwrap();
    assert_eq!(kernels[0]["name"], "one_thread");
    for kernel in kernels {
        let name = kernel["name"].as_str().filter(|&it| it != "reduced");
        assert_eq!(kernel["advice"].as_str(), name, "{kernel:#}");
    }
    let launches = devicertl_toolkit::records::StatsFile::read(&session.path("s.json")).unwrap();
    assert_eq!(launches[2].global_atomics, 16384);
    assert!(launches[3].allocations > 0);
    // The sum and the launch environment go in. The sum and, at the end, the array come out.
    let again = &launches[4];
    assert_eq!(
        [again.allocations, again.copies_in, again.copies_out],
        [0, 2, 2]
    );
    session.run(
        "devicertl profile a.out",
        &[
            "µs, bound by contended atomics",
            "the kernel runs on one block",
            "write `target teams distribute",
        ],
    );
}

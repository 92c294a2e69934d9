//! Programs for AMD GPUs, on the simulator and through the HSA runtime.

use crate::session::Session;

const SUM: &str = "dot = 9999900000 (expected 9999900000)";

fn with_dot(arch: &str) -> Session {
    let session = Session::new();
    session.run(
        &format!(r#"devicertl cc --offload-arch={arch} "$CHECKOUT/examples/dot.c" -o dot"#),
        &[],
    );
    session
}

#[test]
fn the_example_runs_with_statistics_and_a_profile() {
    let session = with_dot("gfx90a");
    session.run(
        "simulate --stats s.json dot; cat s.json",
        &["the simulator (gfx90a)", SUM, r#""block":[256,1,1]"#],
    );
    session.run(
        "devicertl run --check --seed 3 dot",
        &["finds no races", SUM],
    );
    session.run(
        "devicertl profile dot",
        &[
            "on gfx90a",
            "of 64 lanes active",
            "on a compute unit",
            "1.53 MiB to the device",
        ],
    );
}

#[test]
fn a_gpu_is_used_if_the_runtime_has_one() {
    let mut session = with_dot("gfx942");
    session.run("simulate dot", &["the simulator (gfx942)", SUM]);
    // The simulator stands in for an installation of ROCm.
    session.run(
        r#"mkdir lib; ln -s "$DEVICERTL_SIMULATOR/libhsa-runtime64.so" lib/libhsa-runtime64.so.1"#,
        &[],
    );
    session.set("LD_LIBRARY_PATH", session.path("lib"));
    session.set("AMDSIM_CHIP", "gfx942");
    session.set("DEVICERTL_ARCH", "gfx942");
    session.run(
        "devicertl run dot",
        &["running on an AMD GPU (gfx942)", SUM],
    );
    session.run(
        "devicertl doctor",
        &["AMD driver", "the right sum on an AMD GPU (gfx942)"],
    );
    session.set("AMDSIM_CHIP", "gfx90a");
    for command in ["devicertl run dot", "devicertl doctor dot"] {
        session.refused(
            command,
            &["device code for gfx942, but none for an AMD GPU (gfx90a)"],
        );
    }
}

#[test]
fn a_chip_that_is_not_simulated_is_refused() {
    with_dot("gfx1100").refused(
        "simulate dot",
        &[
            "gfx1100, but none for the simulator",
            "--offload-arch=gfx90a",
        ],
    );
}

#[test]
fn host_memory_needs_xnack() {
    let session = Session::new();
    session.run(
        r#"printf 'int main(void) { int x = 1; long at = (long)&x;\n#pragma omp target\n*(int *)at = 0;\nreturn x; }' >host.c
           devicertl cc --offload-arch=gfx90a host.c"#,
        &[],
    );
    let refusal = ["amdsim: out-of-bounds access", "HSA_XNACK=1", "status 70"];
    session.run(r#"simulate a.out || echo "status $?""#, &refusal);
    session.run("export HSA_XNACK=1; simulate a.out", &[]);
}

#[test]
fn a_recursion_with_large_frames_gets_a_stack_to_match() {
    let session = Session::new();
    let build = "devicertl cc --offload-arch=gfx90a large_frames.c";
    session.run(build, &["no known bound", "--stack-allowance"]);
    session.run("simulate a.out 4", &["sum = 10"]);
    session.refused("simulate a.out 9", &["amdsim: stack overflow"]);
    session.run(
        &format!("{build} -Xoffload-linker --stack-allowance=100000; simulate a.out 9"),
        &["sum = 45"],
    );
}

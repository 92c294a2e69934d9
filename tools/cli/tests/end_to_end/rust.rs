//! `devicertl build`.

use crate::session::Session;

/// Makes a crate `name` whose library is `source`.
pub fn write_crate(session: &Session, name: &str, source: &str) {
    let manifest = format!(
        "[package]\nname = '{name}'\nedition = '2024'\n[workspace]\n[dependencies]\ndevicertl.path = '$CHECKOUT'"
    );
    let script = format!(
        r#"mkdir -p {name}/src; cp "$CHECKOUT/Cargo.lock" {name}; echo "{manifest}" >{name}/Cargo.toml"#
    );
    session.run(&script, &[]);
    std::fs::write(session.path(&format!("{name}/src/lib.rs")), source).unwrap();
}

#[test]
fn a_mistake_in_inline_ptx_is_refused() {
    let session = Session::new();
    let source = r#"#![no_std] #![feature(asm_experimental_arch)]
        devicertl::kernel! { fn typo() { unsafe { core::arch::asm!("membar.nowhere;") } } }"#;
    write_crate(&session, "typo", source);
    session.refused(
        "devicertl build typo",
        &["ptxas refuses", "\n    membar.nowhere;"],
    );
    session.refused("ls typo.ptx", &[]);
}

#[test]
fn a_target_region_calls_rust() {
    let session = Session::new();
    session.run(
        r#"cp "$CHECKOUT/examples/c-calls-rust/main.c" .
           devicertl build --staticlib "$CHECKOUT/examples/c-calls-rust/fractal""#,
        &["wrote libfractal.a"],
    );
    for command in [
        "cc -O2 main.c libfractal.a",
        "c++ -O0 -g -xc main.c -L. -lfractal",
    ] {
        session.run(
            &format!("devicertl {command}; simulate --check ./a.out"),
            &["from 423 points on the GPU and 423 on the host"],
        );
    }
    // Every thread panics.
    let printed = session.refused(
        "simulate ./a.out -1",
        &["src/lib.rs:32:5: the limit is negative"],
    );
    assert_eq!(printed.matches("panicked").count(), 1, "{printed}");
}

#[test]
fn a_library_that_c_cannot_call_is_refused() {
    let session = Session::new();
    let source = r#"#![no_std] devicertl::panic_handler!();
        #[repr(C)] pub struct Many<const N: usize>([f32; N]);
        unsafe extern "C" { safe fn imported(pair: Many<2>); }
        #[unsafe(no_mangle)] pub extern "C" fn takes_one(_: Many<1>) { imported(Many([0.0; 2])) }
        #[unsafe(no_mangle)] pub extern "C" fn takes_many(_: Many<40>) {}
        #[unsafe(no_mangle)] pub extern "C" fn gives_one() -> Many<1> { Many([0.0]) }
        #[unsafe(no_mangle)] pub extern "C" fn gives_many() -> Many<40> { Many([0.0; 40]) }"#;
    write_crate(&session, "structs", source);
    session.refused(
        "devicertl build --staticlib structs",
        &[
            "by value",
            "`imported`",
            "`takes_one`",
            "`takes_many`",
            "`gives_one`",
            "`gives_many`",
        ],
    );
    session.refused(
        r#"devicertl build --staticlib "$CHECKOUT/examples/rust/kernels""#,
        &["no function for C"],
    );
}

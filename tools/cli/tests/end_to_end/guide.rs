//! The first programs of the manual, taken from its pages.

use crate::session::{Session, project};
use std::fs;

/// Saves each code block of `page` whose first line is a comment with a file's name.
fn copy_listings(session: &Session, page: &str) {
    let root = project().root().to_owned();
    let text = fs::read_to_string(root.join("docs").join(page)).unwrap();
    for block in text.split("```").skip(1).step_by(2) {
        let (_language, listing) = block.split_once('\n').unwrap();
        let (first, rest) = listing.split_once('\n').unwrap();
        if let Some(name) = ["// ", "# ", "! "]
            .iter()
            .find_map(|it| first.strip_prefix(it))
        {
            let path = session.path(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, rest.replace("CHECKOUT", root.to_str().unwrap())).unwrap();
        }
    }
}

#[test]
fn the_first_openmp_program() {
    let session = Session::new();
    copy_listings(&session, "getting-started.md");
    session.run(
        "devicertl cc sum.c -o sum; devicertl run --check ./sum",
        &["50005000\n"],
    );
}

#[test]
fn the_program_of_the_readme() {
    let session = Session::new();
    copy_listings(&session, "../README.md");
    session.run(
        "devicertl cc pi.c -o pi; devicertl run ./pi",
        &["pi = 3.14159265\n"],
    );
}

#[test]
fn the_first_fortran_program() {
    devicertl_toolkit::Tools::set_up_with_flang().unwrap();
    let session = Session::new();
    copy_listings(&session, "fortran.md");
    session.run(
        "devicertl fc total.f90 -o total; devicertl run --check ./total",
        &["50005000\n"],
    );
}

#[test]
fn the_first_rust_kernel() {
    let mut session = Session::new();
    copy_listings(&session, "rust-kernels.md");
    session.reuse_the_checkouts_dependencies();
    session.run(
        r#"cp "$CHECKOUT/Cargo.lock" .
           cargo test --quiet -p kernels --test dot
           cargo build --quiet; simulate --check target/debug/dot"#,
        &["1 passed", "600000\n"],
    );
}

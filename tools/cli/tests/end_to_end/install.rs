//! `cargo install`, from git and from packaged crates, with the sources deleted afterwards.

use crate::build_systems::{CMAKE_EXAMPLE, ENERGY};
use crate::session::Session;
use devicertl_toolkit::prepend;

const SNAPSHOT: &str = r#"
    mkdir clone
    tar -C "$CHECKOUT" -c --exclude=.git --exclude=target --exclude-caches-all . | tar -C clone -x
    cp -r clone/examples/cmake .
    cd clone; git init --quiet; git add .
    git -c user.name=test -c user.email=test@example.invalid commit --quiet --message snapshot"#;

const FROM_GIT: &str = r#"
    cargo install --quiet --debug --locked --root from-git --git "file://$PWD/clone" devicertl-cli \
        --config profile.dev.package.devicertl-link.opt-level=0 \
        --config profile.dev.package.devicertl-fortran.opt-level=0"#;

/// The patches stand in for a registry that holds the packages.
const FROM_PACKAGES: &str = r#"
    (cd clone; env -u CARGO_BUILD_BUILD_DIR cargo package --quiet --no-verify --target-dir ../packages \
        -p devicertl -p devicertl-fortran -p devicertl-link -p devicertl-llvm -p devicertl-lower -p devicertl-toolkit -p devicertl-cli \
        -p amdsim -p amdsim-hsa -p ptxsim -p ptxsim-common -p ptxsim-cubin -p ptxsim-cuda -p ptxsim-records)
    cd packages; for crate in package/*.crate; do tar -xf "$crate"; done
    cargo install --quiet --debug --root ../from-packages --path devicertl-cli-* \
        --config "patch.crates-io.devicertl.path='$(echo devicertl-[0-9]*)'" \
        --config "patch.crates-io.devicertl-fortran.path='$(echo devicertl-fortran-*)'" \
        --config "patch.crates-io.devicertl-link.path='$(echo devicertl-link-*)'" \
        --config "patch.crates-io.devicertl-llvm.path='$(echo devicertl-llvm-*)'" \
        --config "patch.crates-io.devicertl-lower.path='$(echo devicertl-lower-*)'" \
        --config "patch.crates-io.ptxsim-cubin.path='$(echo ptxsim-cubin-*)'" \
        --config "patch.crates-io.ptxsim-records.path='$(echo ptxsim-records-*)'" \
        --config "patch.crates-io.devicertl-toolkit.path='$(echo devicertl-toolkit-*)'""#;

#[test]
fn both_installations_build_the_cmake_example_without_the_checkout() {
    let mut session = Session::new();
    session.run(SNAPSHOT, &[]);
    session.reuse_the_checkouts_dependencies();
    session.run(FROM_GIT, &[]);
    session.run(FROM_PACKAGES, &[]);
    session.run("rm -rf clone packages target", &[]);

    session.forget_the_checkouts_builds();
    session.set("DEVICERTL_CACHE", session.path("a cache"));
    session.set("RUSTUP_TOOLCHAIN", "some-other-default");
    // The example is small, so a simulator that compiles quickly will do.
    session.set("CARGO_BUILD_RUSTFLAGS", "-Copt-level=0");
    session.set(
        "PATH",
        prepend("PATH", &session.path("from-git/bin")).unwrap(),
    );

    // A first use that is killed leaves nothing in view, and two at once both succeed.
    session.refused("timeout -s KILL 1 devicertl flags", &[]);
    session.refused("ls 'a cache' | grep nvptx", &[]);
    session.run(
        "devicertl flags >one & devicertl flags >two; wait $!; cmp one two",
        &[],
    );
    session.run(CMAKE_EXAMPLE, &[ENERGY]);

    // Libraries are cached under a digest of their sources, so equal sources build nothing more.
    let built = "ls 'a cache' | grep -e nvptx -e simulator";
    let before = session.run(built, &["nvptx", "simulator"]);
    session.set(
        "PATH",
        prepend("PATH", &session.path("from-packages/bin")).unwrap(),
    );
    session.run(CMAKE_EXAMPLE, &[ENERGY]);
    assert_eq!(session.run(built, &[]), before);
}

//! Clusters: other layouts of LLVM, no apt, no network, Arm hosts, and each GPU that is listed.

use crate::session::Session;
use devicertl_toolkit::cubin::Cubin;
use devicertl_toolkit::{Binary, Tools};
use object::{Object, ObjectSection};

/// An LLVM whose libraries and resources are in `lib64`, behind a wrapper as a module may put one.
const LIB64: &str = r#"
    llvm="$PWD/opt/llvm 22"; mkdir -p "$llvm/bin" "$llvm/lib64/clang" wrappers
    cp -L "$LLVM_BIN/clang" "$llvm/bin"; ln -s clang "$llvm/bin/clang++"
    for tool in clang-linker-wrapper ld.lld llvm-offload-binary; do ln -s "$LLVM_BIN/$tool" "$llvm/bin"; done
    ln -s "$("$LLVM_BIN/clang" -print-resource-dir)" "$llvm/lib64/clang/22"
    printf '%s\n' '"-resource-dir=<CFGDIR>/../lib64/clang/22"' '"-L<CFGDIR>/../lib64"' >"$llvm/bin/clang.cfg"
    printf '#!/bin/sh\nexec "%s" "$@"\n' "$llvm/bin/clang" >wrappers/clang-22; chmod +x wrappers/clang-22"#;

#[test]
fn clang_is_asked_where_its_programs_and_libraries_are() {
    let session = Session::new();
    let on_path = r#"export PATH="$PWD/wrappers:$PATH""#;
    session.run(LIB64, &[]);
    session.run(
        &format!(
            r#"{on_path}; cp -s "$LLVM_BIN"/../lib/libomp.so* "$LLVM_BIN"/../lib/libomptarget.so* 'opt/llvm 22/lib64'
               devicertl cc -MMD host.c region.c; simulate a.out; ldd a.out"#
        ),
        &["first 5050", "opt/llvm 22/lib64/libomptarget.so"],
    );
    session.refused(
        "rm 'opt/llvm 22/bin/ld.lld'; DEVICERTL_CLANG=wrappers/clang-22 devicertl cc -c host.c",
        &["opt/llvm 22/bin lacks ld.lld.", "apt-get install lld-22"],
    );
}

#[test]
fn first_use_without_a_network_begins_by_saying_what_it_needs() {
    let mut session = Session::new();
    session.forget_the_checkouts_builds();
    session.set("DEVICERTL_CACHE", session.path("a cache"));
    let printed = session.refused(
        r#"export CARGO_HOME="$PWD/no crates" CARGO_NET_OFFLINE=true; devicertl cc -c region.c"#,
        &[],
    );
    let first = printed.lines().next().unwrap();
    assert!(first.contains("devicertl prefix --export"), "{printed}");
    // A toolkit in its usual place cannot be hidden.
    if !std::path::Path::new("/usr/local/cuda").exists() {
        let printed = session.refused(
            r#"unset DEVICERTL_CUDA CUDA_HOME CUDA_PATH; command=$(command -v devicertl)
               PATH="$LLVM_BIN" "$command" cc -c region.c"#,
            &["there is no pip"],
        );
        let first = printed.lines().next().unwrap();
        assert!(first.contains("load your CUDA module"), "{printed}");
        assert!(!printed.contains("apt"), "{printed}");
    }
}

#[test]
fn a_source_compiles_for_an_arm_host() {
    let session = Session::new();
    session.run(
        r"printf 'void f(void) {\n#pragma omp target\n;\n}' >a.c
          devicertl cc --target=aarch64-linux-gnu -c a.c -o arm.o",
        &[],
    );
    let bytes = std::fs::read(session.path("arm.o")).unwrap();
    let architecture = object::File::parse(&*bytes).unwrap().architecture();
    assert_eq!(architecture, object::Architecture::Aarch64);
    let arm = Binary::read(&session.path("arm.o")).unwrap().unwrap();
    assert_eq!(arm.images[0].arch, "sm_90");
}

#[test]
fn each_architecture_of_the_toolkit_builds_with_its_stack_in_every_copy() {
    let session = Session::new();
    let help = devicertl_toolkit::output(Tools::find().unwrap().cuda("ptxas").arg("--help"));
    let help = help.unwrap();
    let mut archs = Vec::from_iter(devicertl_lower::ptx::architectures());
    archs.retain(|arch| help.contains(&format!("'{arch}'")));
    let source = "int count(int n) { return n < 2 ? 1 : count(n - 1) * 2 - count(n - 2); }
        int main(int n, char **words) {
          n += 8;
        #pragma omp target map(n)
          n = count(n);
          return n != 1;
        }";
    std::fs::write(session.path("a.c"), source).unwrap();
    session.run(
        &format!(
            "DEVICERTL_ARCH=sm_110 devicertl cc -c a.c
             devicertl cc -fuse-ld=lld --offload-arch={} a.c; simulate a.out",
            archs.join(",")
        ),
        &[],
    );
    let images = Binary::read(&session.path("a.out"))
        .unwrap()
        .unwrap()
        .images;
    assert_eq!(images.len(), archs.len());
    for image in images {
        let kernels = Cubin::parse(&*image.bytes).unwrap().kernels;
        let stack = kernels.values().next().unwrap().stack_bytes.unwrap();
        let file = object::File::parse(&*image.bytes).unwrap();
        let copies = [".nv.info", ".nv.merc.nv.info"].map(|name| file.section_by_name(name));
        assert_eq!(copies[1].is_some(), image.sm() >= Some(100));
        for section in copies.iter().flatten() {
            let (words, _) = section.data().unwrap().as_chunks();
            assert!(words.contains(&stack.to_le_bytes()), "{}", image.arch);
        }
    }
}

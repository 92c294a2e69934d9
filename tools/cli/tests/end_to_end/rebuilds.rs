//! What tells ccache, make and Ninja that an object is out of date, and what `configure` probes.

use crate::session::Session;
use devicertl_toolkit::apt;

/// The headers of `sides.c`.
const HEADERS: &str =
    "set_number() { echo '#define NUMBER' $1 >'for gpu.h'; }; : >for_host.h; : >sm_80.h";

#[test]
fn ccache_gives_an_object_again_only_if_the_device_would_get_the_same() {
    apt::provide(&[("ccache", "ccache")]).unwrap();
    let mut session = Session::new();
    session.set("CCACHE_DIR", session.path("ccache"));
    let printed = session.run(
        &format!(
            r#"{HEADERS}
               build() {{ ccache devicertl cc -c sides.c; devicertl cc -fuse-ld=lld sides.o; simulate a.out; }}
               set_number 1; build
               set_number 2; build
               DEVICERTL_ARCH=sm_86 build
               set_number 1; build
               ccache --print-stats | grep -E '^(cache_miss|preprocessed_cache_hit)'"#
        ),
        &[],
    );
    let runs = [(90, 1), (90, 2), (86, 2), (90, 1)].map(|(sm, number)| {
        format!("devicertl: running on the simulator (sm_{sm})\nnumber {number}\n")
    });
    let counts = "cache_miss\t3\npreprocessed_cache_hit\t1\n";
    assert_eq!(printed, runs.concat() + counts);
}

#[test]
fn cmake_with_ccache_as_its_launcher_rebuilds_after_a_header_for_the_device_changes() {
    apt::provide(&[("ccache", "ccache")]).unwrap();
    let project = r#"
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        add_executable(app sides.c)
        find_package(devicertl QUIET)
        if(devicertl_FOUND)
          target_link_libraries(app devicertl::devicertl)
        endif()"#;
    for route in [
        r#"CC="devicertl cc" cmake -DCMAKE_DISABLE_FIND_PACKAGE_devicertl=ON"#,
        r#"CC="$LLVM_BIN/clang" cmake -DCMAKE_PREFIX_PATH="$(devicertl prefix)""#,
    ] {
        let mut session = Session::new();
        session.set("CCACHE_DIR", session.path("ccache"));
        session.set("LDFLAGS", "-fuse-ld=lld");
        std::fs::write(session.path("CMakeLists.txt"), project).unwrap();
        session.run(
            &format!(
                "{HEADERS}; set_number 1; {route} -B build -DCMAKE_C_COMPILER_LAUNCHER=ccache
                 cmake --build build; simulate build/app
                 set_number 2; cmake --build build; simulate build/app"
            ),
            &["number 1\n", "number 2\n"],
        );
    }
}

#[test]
fn a_dependency_file_names_the_headers_of_the_host_and_of_each_gpu() {
    let session = Session::new();
    session.run(&format!("{HEADERS}; set_number 1"), &[]);
    let cc = "devicertl cc --offload-arch=sm_80,sm_90";
    for script in [
        &format!("{cc} -MMD -MP -c sides.c"),
        &format!("{cc} -MD -MP -MF rule -MT sides.o -c sides.c -o x.o; mv rule sides.d"),
        &format!("{cc} -MMD -MP -save-temps -c sides.c"),
        &format!("{cc} -MM -MP leaf.c sides.c >sides.d"),
        &format!("{cc} -M -MP sides.c -o sides.d"),
        r#"eval "\"\$LLVM_BIN/clang\" $(devicertl flags --offload-arch=sm_80) -MMD -MP -c sides.c""#,
    ] {
        // make itself says what it has understood.
        let known = session.run(
            &format!("rm -f sides.d; {script}; make -rpq -f sides.d || true"),
            &["\nsides.o: sides.c ", "\nfor gpu.h:", "\nsm_80.h:"],
        );
        let rule = known.lines().find(|line| line.starts_with("sides.o:"));
        let rule = rule.unwrap();
        let counts = [" for_host.h", " for gpu.h", " sm_80.h", "devicertl"];
        let counts = counts.map(|name| rule.matches(name).count());
        assert_eq!(counts, [1, 1, 1, 0], "{script}\n{rule}");
    }
}

#[test]
fn an_autotools_project_is_configured_built_and_kept_up_to_date() {
    apt::provide(&[("autoreconf", "autoconf"), ("automake", "automake")]).unwrap();
    let session = Session::new();
    let configure = "AC_INIT([app], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_OPENMP
AC_EGREP_CPP([has_openmp], [
#ifdef _OPENMP
has_openmp
#endif
], [], [AC_MSG_ERROR([no OpenMP])])
echo 'int marker;' | $CPP -P -x c - | grep marker || AC_MSG_ERROR([the input is lost])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT\n";
    std::fs::write(session.path("configure.ac"), configure).unwrap();
    session.run(
        &format!(
            r#"{HEADERS}; set_number 1
               printf 'bin_PROGRAMS = app\napp_SOURCES = sides.c\n' >Makefile.am
               autoreconf --install; ./configure CC="devicertl cc" LDFLAGS=-fuse-ld=lld
               make; simulate app
               set_number 2; make; simulate app"#
        ),
        &["int marker;", "number 1\n", "number 2\n"],
    );
}

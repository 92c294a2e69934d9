//! `devicertl fc`, alone and behind other tools.

use crate::session::Session;
use devicertl_toolkit::{Tools, apt};

/// Four threads, each with 2 × (5 + its number).
const MIXED: &str = "total 52, first 5050\n";

fn session() -> Session {
    Tools::set_up_with_flang().unwrap();
    Session::new()
}

#[test]
fn the_command_works_as_fc_and_behind_mpif90_with_c_device_code() {
    apt::provide(&[("mpif90.mpich", "libmpich-dev")]).unwrap();
    let printed = session().run(
        r#"devicertl cc -c middle.c leaf.c region.c; ar rcs libc_code.a middle.o leaf.o region.o
           printf 'program: mixed.f90\n\t$(FC) -c $<\n\t$(FC) mixed.o -L. -lc_code -o $@\n' >Makefile
           make FC="devicertl fc"; simulate --check program
           MPICH_FC="devicertl fc" mpif90.mpich -O2 -g mixed.f90 libc_code.a -o ranks; simulate ranks"#,
        &[],
    );
    assert_eq!(printed.matches(MIXED).count(), 2, "{printed}");
    assert!(!printed.contains("warning"), "{printed}");
}

#[test]
fn fixed_form_with_an_include_builds_under_any_name() {
    session().run(
        r#"mkdir 'my "é" code'
           printf '      type pair\r\n      integer :: x = 41\r\n      end type\r\n' >'my "é" code/pair.inc'
           printf '%s\r\n' 'C     A comment in fixed form' "      include 'pair.inc'" '      type(pair) own' \
             '!$omp target parallel num_threads(1) private(own) map(k)' '      k = own%x' '     &  + 1' \
             '!$omp end target parallel' "      print '(a,i0)', 'got ', k" '      end' >'my "é" code/old.f'
           devicertl fc -g -Werror 'my "é" code/old.f'; simulate --check a.out"#,
        &["got 42"],
    );
}

#[test]
fn cmake_builds_it_through_the_imported_target() {
    let session = session();
    let project = "cmake_minimum_required(VERSION 3.24)
        project(mixed C Fortran)
        find_package(devicertl REQUIRED)
        add_executable(mixed mixed.f90 middle.c leaf.c region.c)
        target_link_libraries(mixed PRIVATE devicertl::devicertl)";
    std::fs::write(session.path("CMakeLists.txt"), project).unwrap();
    session.run(
        r#"CC="$LLVM_BIN/clang" FC="$LLVM_BIN/flang" cmake -B build -DCMAKE_PREFIX_PATH="$(devicertl prefix)"
           cmake --build build; simulate --check build/mixed"#,
        &[MIXED],
    );
}

#[test]
fn messages_and_reports_name_the_users_line_once() {
    let session = session();
    let source = "program lines
  real(8) :: a(64, 64)
  integer :: i, j, small = 2**40
  a = 1
  !$omp target teams distribute parallel do collapse(2)
  do i = 1, 64
    do j = 1, 64
      a(i, ROW) = 2 * a(i, j)
    end do
  end do
end program
";
    std::fs::write(session.path("lines.F90"), source).unwrap();
    let printed = session.run(
        "printf -- '-DROW=j\\r\\n-gline-tables-only lines.F90\\r\\n' >options
         devicertl fc -save-temps @options -o lines; devicertl profile ./lines",
        &["lines.F90:8", "strided"],
    );
    assert_eq!(printed.matches(": warning: ").count(), 1, "{printed}");
    let printed = session.run(
        "devicertl fc -DROW=1 -E lines.F90; devicertl fc -DROW=1 -fsyntax-only lines.F90",
        &["lines.F90:3:"],
    );
    assert_eq!(printed.matches("end program").count(), 1, "{printed}");
    assert_eq!(printed.matches(": warning: ").count(), 1, "{printed}");
    session.refused(
        "devicertl fc -w -DROW=65-j lines.F90 -o racy; simulate --check racy",
        &["data race", "lines.F90:8"],
    );
    session.refused(
        "sed 's/a(i, ROW) = .*/call random_number(a(i, j))/' lines.F90 >random.f90; devicertl fc -w random.f90",
        &["random.f90:8", "`random_number`"],
    );
    session.refused(
        "sed 's/collapse(2)/lastprivate(i)/; s/ parallel do//' lines.F90 >clause.F90; devicertl fc -w -DROW=j clause.F90",
        &["clause.F90\":10", "hint: flang has no `lastprivate`"],
    );
    session.refused(
        "sed '4a !$omp metadirective when(device = {kind(gpu)}: barrier)' lines.F90 >choice.F90; devicertl fc choice.F90",
        &["choice.F90:5: `metadirective` and `declare variant` cannot choose by the device"],
    );
}

#[test]
fn a_module_without_directives_serves_another_files_kernel() {
    const SHAPES: &str = "module shapes
        type row
          integer :: width = 3
          integer, allocatable :: cells(:)
        end type
        integer, parameter :: primes(3) = [2, 3, 5]
      end";
    const MAIN: &str = "use shapes
        integer :: total
        !$omp target map(from: total)
        block
          class(row), allocatable :: own
          allocate (own)
          own%cells = primes
          total = own%cells(own%width) * 100 + sum(own%cells)
        end block
        !$omp end target
        print '(a,i0)', 'total ', total
      end";
    let session = session();
    for (name, text) in [("shapes.f90", SHAPES), ("user.f90", MAIN)] {
        std::fs::write(session.path(name), text).unwrap();
    }
    let script = "devicertl fc shapes.f90 user.f90; simulate --check a.out";
    session.run(script, &["total 510"]);
}

//! The MPI example: a rank for each device, on this machine alone.

use crate::session::Session;
use devicertl_toolkit::apt;
use devicertl_toolkit::records::StatsFile;

const MPIRUN: &str = "mpirun.mpich -launcher fork -hosts 127.0.0.1 -iface lo";
const RIGHT: [&str; 2] = ["rank 0 on device 0: right", "rank 1 on device 1: right"];

#[test]
fn ranks_exchange_halos_between_their_devices() {
    let mut session = Session::new();
    apt::provide(&[("mpicc.mpich", "libmpich-dev")]).unwrap();
    session.set("UCX_TLS", "self,sm");
    session.run(
        r#"cp -r "$CHECKOUT/examples/mpi" .
           MPICH_CC="devicertl cc" mpicc.mpich -gline-tables-only mpi/heat.c -lm -o heat
           CC="$LLVM_BIN/clang" cmake -S mpi -B build -DCMAKE_PREFIX_PATH="$(devicertl prefix)" -DMPI_C_COMPILER=mpicc.mpich
           cmake --build build"#,
        &[],
    );
    // The command may stand on either side of `mpirun`.
    let simulate = "devicertl run --devices 2 --check --stats s.json";
    for script in [
        format!("{simulate} {MPIRUN} -n 2 ./heat"),
        format!("{MPIRUN} -n 2 {simulate} build/heat"),
    ] {
        session.run(&script, &RIGHT);
        let launches = StatsFile::read(&session.path("s.json")).unwrap();
        let on = |device| launches.iter().filter(|it| it.device == device).count();
        assert_eq!([0, 1].map(on), [20, 20], "{script}");
    }

    session.run(
        &format!(
            r#"sed -i '/update to(cells\[0:1\])/d' mpi/heat.c
               MPICH_CC="devicertl cc" mpicc.mpich -gline-tables-only mpi/heat.c -lm -o heat
               {simulate} {MPIRUN} -n 2 ./heat || echo status $?"#
        ),
        &[
            "uninitialized device memory",
            "`next[0:count + 2]`",
            "status 70",
        ],
    );
}

#[test]
fn fortran_uses_the_module_of_an_mpi_that_was_built_for_gfortran() {
    devicertl_toolkit::Tools::set_up_with_flang().unwrap();
    let mut session = Session::new();
    apt::provide(&[("mpif90.mpich", "libmpich-dev")]).unwrap();
    session.set("UCX_TLS", "self,sm");
    let build_and_run = format!(
        r#"MPICH_FC="devicertl fc" mpif90.mpich heat.f90 -o heat
           devicertl run --devices 2 --check {MPIRUN} -n 2 ./heat"#
    );
    session.run(
        &format!("cp \"$CHECKOUT/examples/mpi/heat.f90\" .\n{build_and_run}"),
        &RIGHT,
    );
    // Debian's MPI is not GPU-aware.
    session.run(
        &format!(
            r#"sed -i -e '/update from(cells(last/a !$omp target data use_device_addr(cells)' \
                      -e '/update to(cells(first/i !$omp end target data' heat.f90
               {build_and_run} || echo status $?"#
        ),
        &[
            "host code accessed device memory",
            "not GPU-aware",
            "status 70",
        ],
    );
}

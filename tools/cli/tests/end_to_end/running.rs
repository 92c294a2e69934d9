//! What `run` does around a program: its refusals, its signals, and what it makes of a fault.

use crate::session::Session;

/// Writes a program whose `main` has these lines, and compiles it as `a.out`.
fn compile(session: &Session, lines: &[&str]) {
    let headers = ["omp", "signal", "stdio", "stdlib", "unistd"];
    let headers = headers
        .map(|name| format!("#include <{name}.h>\n"))
        .concat();
    let main = format!(
        "int main(int count, char **words) {{\n{}\n}}",
        lines.join("\n")
    );
    std::fs::write(session.path("a.c"), headers + &main).unwrap();
    session.run("devicertl cc -w a.c", &[]);
}

#[test]
fn a_fault_gives_status_70_whatever_the_program_makes_of_it() {
    let session = Session::new();
    compile(
        &session,
        &[
            "char how = *words[1];",
            "if (how == 'h') signal(SIGABRT, _exit);",
            "#pragma omp target",
            r#"{ printf("last words\n"); abort(); }"#,
        ],
    );
    let script = "simulate a.out plain >log 2>&1 || echo status $?; cat log";
    session.run(
        script,
        &["status 70", "last words", "ptxsim: trap", "omptarget"],
    );
    session.run("simulate a.out handled || echo status $?", &["status 70"]);
    session.run(
        "simulate sh -c './a.out plain; exit 1' || echo status $?",
        &["status 70"],
    );
    // A death test expects its child to abort.
    session.run("simulate sh -c './a.out plain; test $? = 134'", &[]);
}

#[test]
fn signals_reach_the_program_and_it_does_not_outlive_the_command() {
    let session = Session::new();
    let start = "rm -f ready; mkfifo ready; devicertl run --device sim sh -c \"$program\" &
        read child <ready";
    session.run(
        &format!(
            r#"program='trap "echo asked to end; exit 9" TERM; echo $$ >ready; while sleep 0.1; do :; done'
               {start}; kill $!; wait $! || echo status $?"#
        ),
        &["asked to end", "status 9"],
    );
    // The shell names a signal only if its own child died of it.
    session.run(
        "simulate sh -c 'ulimit -c 0; kill -SEGV $$' || true",
        &["Segmentation fault"],
    );
    // The session ends only when the last holder of its output has.
    session.run(
        &format!(
            "program='echo $$ >ready; exec sleep 3600'
             {start}; kill -KILL $!; wait $! || echo status $?"
        ),
        &["status 137"],
    );
}

#[test]
fn a_run_without_a_kernel_is_refused_or_pointed_out() {
    let session = Session::new();
    session.refused(
        ": >empty; chmod +x empty; simulate empty",
        &["is an empty file"],
    );
    compile(&session, &["#pragma omp parallel", ";"]);
    session.refused("simulate a.out", &["has no kernel"]);
    compile(&session, &["if (count > 1)", "#pragma omp target", ";"]);
    session.run("simulate a.out", &["launched no kernel"]);
    assert!(
        !session
            .run("simulate a.out once", &[])
            .contains("no kernel")
    );
}

#[test]
fn an_interpreter_may_leave_loading_to_its_library() {
    Session::new().run(
        r#"devicertl cc -shared -fPIC region.c -o plugin.so
           echo '#include <dlfcn.h>
                 int engine(void) { int (*f)(void) = dlsym(dlopen("./plugin.so", RTLD_NOW), "first"); return f() != 5050; }' >engine.c
           echo 'int engine(void); int main(void) { return engine(); }' >launcher.c
           "$LLVM_BIN/clang" -shared -fPIC engine.c -o libengine.so
           "$LLVM_BIN/clang" launcher.c -L. -lengine -Wl,-rpath,"$PWD" -o launcher
           simulate --stats counts.json launcher; cat counts.json"#,
        &["only what it loads can use the device", "warp_instructions"],
    );
}

#[test]
fn processes_share_the_statistics_and_the_next_run_starts_afresh() {
    let session = Session::new();
    compile(
        &session,
        &[
            "#pragma omp target teams num_teams(3) thread_limit(256)",
            "#pragma omp parallel",
            "free(malloc(omp_get_thread_num()));",
        ],
    );
    let launches = |script: &str| {
        session.run(script, &[]);
        devicertl_toolkit::records::StatsFile::read(&session.path("s.json")).unwrap()
    };
    let shared = launches("simulate --stats s.json sh -c './a.out & ./a.out; wait; ./a.out'");
    assert_eq!(shared.len(), 3);
    assert_ne!(shared[0].process, shared[1].process);
    assert_eq!(launches("simulate --stats s.json sh -c :"), []);

    let [launch] = &launches("simulate --stats s.json a.out")[..] else {
        panic!("there must be one launch");
    };
    let listing = session.run("devicertl doctor a.out || true", &[]);
    let row = listing.lines().find(|row| row.ends_with(&launch.kernel));
    let row: Vec<_> = row.unwrap().split_whitespace().collect();
    let figures = [launch.registers.unwrap(), launch.shared_bytes];
    assert_eq!(row[1..3], figures.map(|figure| figure.to_string()));
}

#[test]
fn full_residency_is_that_of_an_h100() {
    let session = Session::new();
    // Every team waits for all, so they must all be resident. An SM holds two of 1024 threads.
    compile(
        &session,
        &[
            "int teams = atoi(words[1]), arrived = 0;",
            "#pragma omp target teams ompx_bare num_teams(teams) thread_limit(1024) map(arrived)",
            "if (__atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED) >= 0)",
            "  while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < teams * 1024) {}",
        ],
    );
    session.run(
        "simulate --resident full a.out 264; simulate --resident 20 a.out 20",
        &[],
    );
    session.refused(
        "simulate --resident full a.out 265",
        &["livelock", "one of the 264 resident blocks"],
    );
    session.refused("simulate --resident 0 a.out 1", &["`full` or a number"]);
}

#[test]
fn a_kernel_calls_an_indirect_function_in_a_shared_library() {
    let session = Session::new();
    let library =
        "int triple(int x) { return 3 * x; }\n#pragma omp declare target indirect to(triple)\n";
    std::fs::write(session.path("triple.c"), library).unwrap();
    let program = "int triple(int);
        int main(void) {
          int (*call)(int) = triple, got = 0;
        #pragma omp target map(got)
          got = call(5);
          return got != 15;
        }";
    std::fs::write(session.path("main.c"), program).unwrap();
    session.run(
        r#"devicertl cc -fPIC -shared triple.c -o libtriple.so
           devicertl cc main.c -L. -ltriple -Wl,-rpath,"$PWD"; simulate --check a.out"#,
        &[],
    );
}

#[test]
fn late_streams_show_a_missing_wait_for_a_nowait_region() {
    let mut session = Session::new();
    // Without its helper threads, libomp starts a deferred region at the `taskyield`.
    session.set("LIBOMP_USE_HIDDEN_HELPER_TASK", "0");
    session.run("devicertl cc nowait.c && simulate a.out", &["saw 1"]);
    for option in ["--check", "--seed 1"] {
        let run = format!("devicertl run --device sim {option} a.out");
        session.run(&run, &["saw 0"]);
        session.run(&format!("{run} waiting"), &["saw 1"]);
    }
}

#[test]
fn a_program_with_only_data_directives_runs() {
    let session = Session::new();
    compile(
        &session,
        &[
            "int kept = 1;",
            "#pragma omp target enter data map(to : kept)",
            "kept = 2;",
            "#pragma omp target exit data map(from : kept)",
            r#"printf("kept %d\n", kept);"#,
        ],
    );
    session.run("simulate a.out", &["kept 1\n"]);
}

#[test]
fn the_address_sanitizer_reports_the_programs_leaks_and_no_others() {
    let session = Session::new();
    let tools = devicertl_toolkit::Tools::find().unwrap();
    tools.set_up_sanitizers().unwrap();
    let source = "#include <stdlib.h>
        void *volatile block;
        int main(int count, char **words) {
        #pragma omp target teams distribute parallel for reduction(+ : count)
          for (int i = 0; i < 64; i++)
            count += 0;
          for (int i = 1; i < count; i++)
            block = malloc(1234), block = 0;
        }";
    std::fs::write(session.path("a.c"), source).unwrap();
    session.run(
        "devicertl cc -w -fuse-ld=lld -fsanitize=address --offload-arch=sm_90,gfx90a a.c
         simulate --check a.out; DEVICERTL_ARCH=gfx90a simulate a.out",
        &["(sm_90)", "(gfx90a)"],
    );
    session.refused("simulate a.out 1 2 3", &["Direct leak of", "in main"]);
}

//! A folder with the sample programs, and a shell that has `devicertl` on its path.

use devicertl_toolkit::{Project, Simulator, Tools, Vendor, apt, prepend};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// What the checkout has built, which spares each test the first use's build.
static BUILT: LazyLock<(Tools, PathBuf, Simulator)> = LazyLock::new(|| {
    let tools = Tools::set_up().unwrap();
    let programs = [
        ("cmake", "cmake"),
        ("make", "make"),
        ("pkg-config", "pkg-config"),
        ("git", "git"),
    ];
    apt::provide(&programs).unwrap();
    let runtimes = Vendor::ALL.map(|vendor| project().runtime(vendor).unwrap());
    // Both are in one folder.
    let [simulator, _] = Vendor::ALL.map(|vendor| project().simulator_of(vendor).unwrap());
    (tools, runtimes[0].folder().with_file_name(""), simulator)
});

pub fn project() -> Project {
    Project::at(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .ancestors()
            .nth(2)
            .unwrap(),
    )
}

pub struct Session {
    folder: tempfile::TempDir,
    environment: Vec<(&'static str, Option<OsString>)>,
}

impl Session {
    /// Every session's paths have a space and an accent in them.
    pub fn new() -> Self {
        let (tools, runtimes, simulator) = &*BUILT;
        let command = Path::new(env!("CARGO_BIN_EXE_devicertl"));
        let mut session = Self {
            folder: tempfile::TempDir::with_prefix("my projé ").unwrap(),
            environment: vec![("LD_LIBRARY_PATH", None), ("LIBRARY_PATH", None)],
        };
        session.set("PATH", prepend("PATH", command.parent().unwrap()).unwrap());
        session.set("DEVICERTL_RUNTIME", runtimes);
        session.set("DEVICERTL_SIMULATOR", simulator.library().parent().unwrap());
        session.set("DEVICERTL_ARCH", "sm_90");
        session.set("DEVICERTL_CUDA", tools.cuda_root());
        session.set("LLVM_BIN", tools.clang.program(""));
        session.set("CHECKOUT", project().root());
        session.run(r#"cp "$CHECKOUT"/tools/cli/tests/programs/* ."#, &[]);
        session
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.environment.push((name, Some(value.into())));
    }

    /// Has cargo take other people's crates from the checkout's build.
    pub fn reuse_the_checkouts_dependencies(&mut self) {
        self.set("CARGO_BUILD_BUILD_DIR", project().target());
        // In the checkout's, `cargo install` would move away the command under test.
        self.set("CARGO_TARGET_DIR", self.path("target"));
        self.set("CARGO_PROFILE_DEV_DEBUG", "false");
    }

    /// From here on the command has to find its libraries by itself.
    pub fn forget_the_checkouts_builds(&mut self) {
        self.environment
            .extend([("DEVICERTL_RUNTIME", None), ("DEVICERTL_SIMULATOR", None)]);
    }

    /// Every command of `script` must succeed, and together they must print all of `texts`.
    #[track_caller]
    pub fn run(&self, script: &str, texts: &[&str]) -> String {
        self.expect(script, true, texts)
    }

    /// `script` must fail and print all of `texts`.
    #[track_caller]
    pub fn refused(&self, script: &str, texts: &[&str]) -> String {
        self.expect(script, false, texts)
    }

    #[track_caller]
    fn expect(&self, script: &str, succeeds: bool, texts: &[&str]) -> String {
        let prelude = "exec 2>&1; simulate() { devicertl run --device sim \"$@\"; }";
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", &format!("{prelude}\n{script}")])
            .current_dir(&self.folder);
        for (name, value) in &self.environment {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        let result = shell.output().unwrap();
        let printed = String::from_utf8_lossy(&result.stdout).into_owned();
        assert_eq!(result.status.success(), succeeds, "{script}\n{printed}");
        for text in texts {
            assert!(
                printed.contains(text),
                "no {text:?} from {script}\n{printed}"
            );
        }
        printed
    }
}

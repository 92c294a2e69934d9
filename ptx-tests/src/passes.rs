//! The tests of the link step's passes. Each is a source in `ptx-tests/passes`, named for its pass.
//! Those of the Fortran stage are in its folder `mlir`.
//!
//! A case builds the source with its own flags, and compares the IR before the pass with that after it.

use crate::Builder;
use anyhow::{Context, Result, bail, ensure};
use devicertl_toolkit::{Release, Vendor};
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

const MLIR: &str = "mlir";

/// The cases of one pass.
pub struct PassTest {
    pub pass: String,
    /// The clang whose output the pass is for.
    pub release: Release,
    /// Whose GPUs it is for.
    pub vendor: Vendor,
    is_for_mlir: bool,
    source: PathBuf,
    cases: Vec<PassCase>,
}

struct PassCase {
    flags: Vec<String>,
    claims: Vec<(Claim, String)>,
}

/// What a case says about a text.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Claim {
    /// The IR has it more often after the pass.
    Gains,
    /// Less often.
    Loses,
    /// As often, and at least once. With no text, the IR is the same.
    Keeps,
    /// The IR does not have it after the pass.
    Lacks,
    /// The build fails and prints it.
    Refuses,
    /// `--explain` prints it.
    Explains,
}

/// What a build has printed.
#[derive(Default)]
struct Printed {
    before: String,
    after: String,
    messages: String,
    has_failed: bool,
}

impl PassTest {
    pub fn all(root: &Path) -> Result<Vec<Self>> {
        let folder = root.join("ptx-tests/passes");
        let entries = fs::read_dir(&folder)?.chain(fs::read_dir(folder.join(MLIR))?);
        let mut paths = (entries.map(|entry| Ok(entry?.path()))).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.is_file());
        paths.sort();
        let read = |path: PathBuf| {
            Self::parse(&path, &fs::read_to_string(&path)?)
                .with_context(|| format!("in {}", path.display()))
        };
        paths.into_iter().map(read).collect()
    }

    fn parse(source: &Path, text: &str) -> Result<Self> {
        let (mut release, mut cases) = (Release::default(), Vec::<PassCase>::new());
        let mut vendor = Vendor::Nvidia;
        let comments = text
            .lines()
            .filter_map(|line| line.strip_prefix("// ").or(line.strip_prefix("! ")));
        for (name, value) in comments.filter_map(|comment| comment.split_once(':')) {
            let claim = match name {
                "CLANG" => {
                    release = value.trim().parse()?;
                    continue;
                }
                "VENDOR" if value.trim() == "amd" => {
                    vendor = Vendor::Amd;
                    continue;
                }
                "CASE" => {
                    let flags = value.split_whitespace().map(String::from).collect();
                    cases.push(PassCase {
                        flags,
                        claims: Vec::new(),
                    });
                    continue;
                }
                "GAINS" => Claim::Gains,
                "LOSES" => Claim::Loses,
                "KEEPS" => Claim::Keeps,
                "LACKS" => Claim::Lacks,
                "REFUSES" => Claim::Refuses,
                "EXPLAINS" => Claim::Explains,
                _ if name.bytes().all(|byte| byte.is_ascii_uppercase()) => {
                    bail!("unknown directive {name}")
                }
                _ => continue,
            };
            let case = cases.last_mut().context("a claim needs a CASE above it")?;
            case.claims.push((claim, value.trim().to_owned()));
        }
        let holds_back =
            |(claim, _): &(Claim, String)| matches!(claim, Claim::Keeps | Claim::Lacks);
        let claims = || cases.iter().flat_map(|case| &case.claims);
        ensure!(
            cases.len() > 1
                && cases.iter().all(|case| !case.claims.is_empty())
                && claims().any(holds_back)
                && !claims().all(holds_back),
            "a pass needs a case in which it acts, and one in which it must not"
        );
        let pass = source.file_stem().unwrap_or_default().display().to_string();
        Ok(Self {
            pass,
            release,
            vendor,
            is_for_mlir: source.parent().is_some_and(|it| it.ends_with(MLIR)),
            source: source.into(),
            cases,
        })
    }

    /// Fails unless each case holds, and each pass of the step is among `all`.
    pub fn run(&self, builder: &Builder, all: &[Self]) -> Result<()> {
        let pass = &self.pass;
        for case in &self.cases {
            let folder = tempfile::tempdir()?;
            let mut command = builder.command(&self.source, folder.path())?;
            let options = [
                format!("print-before={pass}"),
                format!("print-after={pass}"),
                "list-passes".into(),
            ];
            if self.is_for_mlir {
                command.args(["-cpp", "-O0", "-c", "--offload-host-only"]);
                command.args(
                    options
                        .iter()
                        .flat_map(|it| ["-mmlir".into(), format!("--devicertl-{it}")]),
                );
            } else {
                let options = options
                    .into_iter()
                    .chain(["verify-passes", "explain"].map(String::from));
                command.args(options.flat_map(|it| ["-Xoffload-linker".into(), format!("--{it}")]));
            }
            let output = command.args(&case.flags).output()?;
            let mut printed = Printed::split(&String::from_utf8_lossy(&output.stderr));
            printed.has_failed = !output.status.success();
            for (claim, text) in &case.claims {
                (printed.check(*claim, text)).with_context(|| {
                    format!("{claim:?} {text:?} fails for {:?}\n{command:?}", case.flags)
                })?;
            }
            let table = String::from_utf8_lossy(&output.stdout);
            for name in table.lines().filter_map(|line| line.split(' ').next()) {
                ensure!(
                    all.iter().any(|it| it.pass == name),
                    "the pass `{name}` has no test"
                );
            }
        }
        Ok(())
    }
}

impl Printed {
    fn split(text: &str) -> Self {
        let mut printed = Self::default();
        let mut is_after = None;
        for line in text.split_inclusive('\n') {
            if let Some(title) = line.strip_prefix("; *** IR ") {
                is_after = Some(title.starts_with("after"));
                continue;
            }
            if line.starts_with("devicertl: ") {
                is_after = None;
            }
            *match is_after {
                Some(true) => &mut printed.after,
                Some(false) => &mut printed.before,
                None => &mut printed.messages,
            } += line;
        }
        printed
    }

    fn check(&self, claim: Claim, text: &str) -> Result<()> {
        let Self {
            before,
            after,
            messages,
            has_failed,
        } = self;
        ensure!(
            *has_failed == (claim == Claim::Refuses),
            "the build ended otherwise: {messages}"
        );
        let (old, new) = (before.matches(text).count(), after.matches(text).count());
        let holds = match claim {
            Claim::Refuses | Claim::Explains => messages.contains(text),
            _ if before.is_empty() || after.is_empty() => bail!("the pass had no code"),
            Claim::Gains => new > old,
            Claim::Loses => new < old,
            Claim::Keeps if text.is_empty() => before == after,
            Claim::Keeps => new == old && old > 0,
            Claim::Lacks => new == 0,
        };
        ensure!(
            holds,
            "the IR has it {old} times before the pass, and {new} times after it\n{}{}{messages}",
            only_in(before, after, '-'),
            only_in(after, before, '+')
        );
        Ok(())
    }
}

/// The first lines of `text` that `other` lacks.
fn only_in(text: &str, other: &str, sign: char) -> String {
    let known = HashSet::<&str>::from_iter(other.lines());
    let lines = text.lines().filter(|line| !known.contains(line));
    lines
        .take(8)
        .map(|line| format!("{sign} {line}\n"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_claim_can_fail() {
        let text =
            "; *** IR before p ***\nold both\n; *** IR after p ***\nnew both\ndevicertl: note\n";
        let printed = Printed::split(text);
        let holds =
            |claim| ["old", "new", "both", "note"].map(|it| printed.check(claim, it).is_ok());
        assert_eq!(holds(Claim::Gains), [false, true, false, false]);
        assert_eq!(holds(Claim::Loses), [true, false, false, false]);
        assert_eq!(holds(Claim::Keeps), [false, false, true, false]);
        assert_eq!(holds(Claim::Lacks), [true, false, false, true]);
        assert_eq!(holds(Claim::Explains), [false, false, false, true]);
        assert_eq!(holds(Claim::Refuses), [false; 4]);
        assert!(printed.check(Claim::Keeps, "").is_err());
    }

    #[test]
    fn a_pass_needs_both_kinds_of_case() {
        let parse = |text| PassTest::parse(Path::new("p.c"), text).is_ok();
        assert!(parse("// CASE: -DA\n// GAINS: x\n// CASE:\n// KEEPS:\n"));
        assert!(!parse("// CASE: -DA\n// GAINS: x\n// CASE:\n// LOSES: y\n"));
        assert!(!parse("// CASE: -DA\n// GAIN: x\n// CASE:\n// KEEPS:\n"));
    }
}

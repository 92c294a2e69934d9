//! How a kernel failed, and in which builds.

use crate::build::Build;

/// Where a program went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// clang cannot compile it even for the host, so it is left out.
    BeyondClang,
    Build,
    /// It ran to its end with a wrong cell.
    Result,
    /// It faulted, stopped or hung, or the checker reported it.
    Run,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kernels: Vec<usize>,
    pub stage: Stage,
    pub message: String,
    /// Those in which the kernels fail.
    pub builds: Vec<Build>,
}

impl Failure {
    /// The line of the message that says most.
    pub fn cause(&self) -> &str {
        let mut lines = self.message.lines();
        let error = lines
            .clone()
            .find(|line| line.contains("error") && !line.contains("-cc1"));
        let error = error.filter(|_| self.stage == Stage::Build);
        error.or(lines.next()).unwrap_or_default()
    }

    /// Which of two builds is wrong.
    pub fn verdict(&self) -> &'static str {
        match self.builds[..] {
            [Build::Normal] => "only the normal build is wrong",
            [Build::Plain | Build::Upstream] => "plain clang's build is wrong",
            [Build::Reference] => "only the reference build is wrong",
            _ => "both builds are wrong",
        }
    }

    /// `failures`, with those of the same kernels in different builds made one.
    pub fn merge(mut failures: Vec<Self>) -> Vec<Self> {
        failures.sort_by_key(|it| (it.kernels.clone(), it.builds == [Build::Reference]));
        let mut merged = Vec::<Self>::new();
        for failure in failures {
            match merged.iter_mut().find(|it| it.kernels == failure.kernels) {
                Some(first) => {
                    first.message += &format!("\n\nIn the reference build:\n{}", failure.message);
                    first.builds.extend(failure.builds);
                }
                None => merged.push(failure),
            }
        }
        merged
    }

    /// Whether `other` looks like the same fault, in a program with other names and numbers.
    pub fn is_like(&self, other: &Self) -> bool {
        let words = |failure: &Self| {
            let words = failure.cause().split(' ');
            let plain = words.filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic()));
            plain.take(5).collect::<String>()
        };
        self.stage == other.stage && self.builds == other.builds && words(self) == words(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_names_the_builds_in_which_a_kernel_fails() {
        let failure = |(kernel, build)| Failure {
            kernels: vec![kernel],
            stage: Stage::Result,
            message: String::new(),
            builds: vec![build],
        };
        let failures = [
            (1, Build::Reference),
            (1, Build::Normal),
            (2, Build::Normal),
            (3, Build::Reference),
        ];
        let merged = Failure::merge(failures.map(failure).into());
        let verdicts = Vec::from_iter(merged.iter().map(|it| (it.kernels[0], it.verdict())));
        assert_eq!(
            verdicts,
            [
                (1, "both builds are wrong"),
                (2, "only the normal build is wrong"),
                (3, "only the reference build is wrong"),
            ]
        );
    }
}

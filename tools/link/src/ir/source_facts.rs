//! What the device's IR lacks, and the packager has found in the source or in the host's code.
//!
//! The front end puts it on every function of the file, as one attribute for each kind of fact.

use std::collections::BTreeSet;

use devicertl_llvm::Module;

/// Two symbols or identifiers, which have no blank or colon.
pub type Pair = (String, String);

#[derive(Clone, Copy)]
pub enum SourceFact {
    /// A kernel, and one of its scalar parameters that the threads of its region share.
    SharedScalar,
    /// A kernel, and one of its scalar parameters that its teams share.
    LeagueScalar,
    /// A kernel, and one of its parameters that points into the host's buffer of `firstprivate` objects.
    PackedArgument,
    /// The type information of a class, and that of a base which is not public in it.
    HiddenBase,
}

impl SourceFact {
    fn key(self) -> &'static str {
        match self {
            Self::SharedScalar => "devicertl-shared-scalars",
            Self::LeagueScalar => "devicertl-league-scalars",
            Self::PackedArgument => "devicertl-packed-arguments",
            Self::HiddenBase => "devicertl-hidden-bases",
        }
    }

    /// The front end's arguments that record `pairs`.
    pub fn arguments(self, pairs: &BTreeSet<Pair>) -> Vec<String> {
        let words = Vec::from_iter(pairs.iter().map(|(left, right)| format!("{left}:{right}")));
        let attribute = format!("{}={}", self.key(), words.join(" "));
        match pairs.is_empty() {
            true => Vec::new(),
            false => vec!["-default-function-attr".into(), attribute],
        }
    }

    /// The pairs of all files of `program`.
    pub fn read(self, program: &Module<'_>) -> BTreeSet<Pair> {
        let functions = program.definitions().into_iter();
        let texts = BTreeSet::from_iter(functions.filter_map(|each| each.text(self.key())));
        let words = texts.iter().flat_map(|text| text.split(' '));
        let pairs = words.filter_map(|word| word.split_once(':'));
        pairs
            .map(|(left, right)| (left.into(), right.into()))
            .collect()
    }
}

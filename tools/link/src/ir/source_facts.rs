//! What the device's IR lacks, and the packager has found in the source or in the host's code.
//!
//! The front end puts it on every function of the file, as one attribute for each kind of fact. What
//! only makes code faster is not worth a second run of the front end, and goes on its kernel alone.

use std::collections::BTreeSet;

use devicertl_llvm::{Attribute, Function, Module};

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
    /// A parameter that points to the launch's own copy of a `firstprivate` object.
    PrivateArgument,
    /// A parameter that is `restrict` on the host, and on which no other is based.
    RestrictArgument,
    /// A parameter, with the size of the section that the host maps for it. It promises nothing.
    MappedBytes,
}

impl SourceFact {
    fn key(self) -> &'static str {
        match self {
            Self::SharedScalar => "devicertl-shared-scalars",
            Self::LeagueScalar => "devicertl-league-scalars",
            Self::PackedArgument => "devicertl-packed-arguments",
            Self::HiddenBase => "devicertl-hidden-bases",
            Self::PrivateArgument => "devicertl-private-arguments",
            Self::RestrictArgument => "devicertl-restrict-arguments",
            Self::MappedBytes => "devicertl-mapped-bytes",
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

    /// Records that it holds for some parameters of `kernel`, each given by its position and its size.
    pub fn put_on(self, kernel: Function<'_>, parameters: &BTreeSet<(usize, u64)>) {
        let words = Vec::from_iter(
            parameters
                .iter()
                .map(|(position, bytes)| format!("{position}:{bytes}")),
        );
        if !words.is_empty() {
            kernel.add(Attribute::Text(self.key(), &words.join(" ")));
        }
    }

    /// The parameters that [`Self::put_on`] has recorded.
    pub fn parameters(self, kernel: Function<'_>) -> Vec<(usize, u64)> {
        let text = kernel.text(self.key()).unwrap_or_default();
        let pairs = text.split(' ').filter_map(|word| word.split_once(':'));
        pairs
            .filter_map(|(position, bytes)| position.parse().ok().zip(bytes.parse().ok()))
            .collect()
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

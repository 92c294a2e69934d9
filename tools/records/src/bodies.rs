//! The lambdas that kernels run for a library such as RAJA or Kokkos.
//!
//! Such a kernel's symbol names the library's function and line. So the link step leaves the user's
//! in a variable of the image, where the simulators and `doctor` find them.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::{fmt, fs, io};

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, ReadRef};
use serde::{Deserialize, Serialize};

/// What the name of the variable adds to that of its kernel.
const SUFFIX: &str = "_loop_body";
/// That of the files in a profile's folder.
const EXTENSION: &str = "bodies";

/// The user's code that a library's kernel calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopBody {
    /// Such as `lambda in solve(int)`, or `Scale::operator()`.
    pub name: String,
    /// The path of its source.
    pub file: String,
    /// The line at which it starts.
    pub line: u32,
}

impl LoopBody {
    /// The name and the text of the variable that says that `kernel` runs this.
    pub fn variable(&self, kernel: &str) -> (String, String) {
        let text = serde_json::to_string(self).expect("any strings and numbers are JSON");
        (format!("{kernel}{SUFFIX}"), text)
    }
}

impl fmt::Display for LoopBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.rsplit('/').next().unwrap_or_default();
        let file = file.replace(char::is_control, "?");
        write!(f, "{} at {file}:{}", self.name, self.line)
    }
}

/// Loop bodies, by the symbols of their kernels.
#[derive(Clone, Debug, Default)]
pub struct LoopBodies(pub BTreeMap<String, LoopBody>);

impl LoopBodies {
    /// Those of a cubin or an AMD code object.
    pub fn in_image<'a>(image: impl ReadRef<'a>) -> Self {
        let Ok(file) = ElfFile64::<LittleEndian, _>::parse(image) else {
            return Self::default();
        };
        let bodies = file.symbols().filter_map(|symbol| {
            let kernel = symbol.name().ok()?.strip_suffix(SUFFIX)?;
            let section = file.section_by_index(symbol.section_index()?).ok()?;
            let text = section.data_range(symbol.address(), symbol.size()).ok()??;
            let body = serde_json::from_slice(text.strip_suffix(b"\0")?).ok()?;
            Some((kernel.to_owned(), body))
        });
        Self(bodies.collect())
    }

    /// Adds them to the `folder` of a [`Profile`](crate::Profile).
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let draft = folder.join(format!("{:016x}", RandomState::new().hash_one(0)));
        fs::write(&draft, serde_json::to_vec(&self.0)?)?;
        fs::rename(&draft, draft.with_extension(EXTENSION))
    }

    /// All that have been saved in `folder`.
    pub fn load(folder: &Path) -> io::Result<Self> {
        let mut all = BTreeMap::new();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension() == Some(EXTENSION.as_ref()) {
                all.append(&mut serde_json::from_slice(&fs::read(path)?)?);
            }
        }
        Ok(Self(all))
    }

    /// `text`, with the body in place of the symbol of each such kernel and of its parts.
    pub fn substitute(&self, text: &str) -> String {
        let is_in_symbol = |letter: char| letter.is_ascii_alphanumeric() || "_$.".contains(letter);
        let substitute = |piece: &str| {
            let word = piece.trim_end_matches(|letter| !is_in_symbol(letter));
            // A part's name starts with its kernel's, and so may that of another kernel.
            let mut longest_first = self.0.iter().rev();
            match longest_first.find(|(kernel, _)| word.starts_with(*kernel)) {
                Some((_, body)) => format!("`{body}`{}", &piece[word.len()..]),
                None => piece.to_owned(),
            }
        };
        let pieces = text.split_inclusive(|letter| !is_in_symbol(letter));
        pieces.map(substitute).collect()
    }
}

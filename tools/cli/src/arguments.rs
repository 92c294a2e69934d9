//! What a clang command line asks for. clang itself gets the arguments as they were written.

use anyhow::{Result, ensure};
use devicertl_toolkit::{LinkInputs, requested_archs};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const MOST_NESTED_FILES: usize = 32;
const OUTPUT: &[u8] = b"--output=";
/// With any of these, clang stops before linking.
const EARLY_STOPS: [&str; 10] = [
    "-c",
    "-S",
    "-E",
    "-M",
    "-MM",
    "-fsyntax-only",
    "--precompile",
    "--analyze",
    "--offload-device-only",
    "-###",
];
/// Options whose next word is their value, beside `-o`, `-I`, `-l`, `-L`, `-MF` and the `-X` family.
const WITH_VALUE: [&str; 18] = [
    "-x",
    "-D",
    "-U",
    "-J",
    "-module-dir",
    "-MT",
    "-MQ",
    "-MJ",
    "-include",
    "-include-pch",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "-mllvm",
    "-target",
    "-soname",
    "-rpath",
];

/// The parts of a command line that decide which flags to add and what to check afterwards.
#[derive(Debug, Default, PartialEq)]
pub struct Arguments {
    /// The GPU architectures asked for.
    pub archs: Vec<String>,
    /// What follows each `-Xcuda-ptxas`.
    pub ptxas: Vec<String>,
    /// Sources, objects and libraries given by path.
    pub files: Vec<PathBuf>,
    /// Each `-l`.
    pub libraries: Vec<Library>,
    /// What follows each `-I`.
    pub include_folders: Vec<PathBuf>,
    /// What follows each `-L`.
    pub library_folders: Vec<PathBuf>,
    /// What follows `-o`.
    pub output: Option<PathBuf>,
    /// Every other option, without its value.
    pub options: Vec<String>,
    /// What follows `-MF`.
    dependency_file: Option<PathBuf>,
    /// All of the command line, with its response files read.
    words: Vec<OsString>,
}

/// A library given with `-l`.
#[derive(Debug, PartialEq)]
pub struct Library {
    pub name: OsString,
    /// Whether `-Bstatic` is in force for it.
    pub is_static: bool,
}

/// Whom a word is for. The linker's `-E` or `-S` must not be taken for clang's.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Clang,
    Linker,
}

impl Arguments {
    pub fn parse(arguments: &[OsString]) -> Result<Self> {
        let mut words = Vec::new();
        expand(arguments, 0, &mut words)?;
        let mut parsed = Self {
            archs: requested_archs(&words),
            ptxas: (words.windows(2).filter(|pair| pair[0] == "-Xcuda-ptxas"))
                .map(|pair| pair[1].to_string_lossy().into())
                .collect(),
            words: words.clone(),
            ..Self::default()
        };
        parsed.take(words);
        Ok(parsed)
    }

    /// Sorts `words` into the fields.
    fn take(&mut self, words: Vec<OsString>) {
        let mut is_static = false;
        let mut words = unwrap_linker_words(words).into_iter();
        while let Some((reader, word)) = words.next() {
            let mut value = |joined: &[u8]| match joined {
                [] => words.next().map(|(_, word)| word).unwrap_or_default(),
                _ => OsStr::from_bytes(joined).to_owned(),
            };
            match (reader, word.as_bytes()) {
                (Reader::Linker, b"-Bstatic" | b"-static") => is_static = true,
                (Reader::Linker, b"-Bdynamic") => is_static = false,
                (_, [b'-', b'l', name @ ..]) => self.libraries.push(Library {
                    name: value(name),
                    is_static,
                }),
                (_, [b'-', b'L', folder @ ..]) => self.library_folders.push(value(folder).into()),
                (Reader::Clang, [b'-', b'I', folder @ ..]) => {
                    self.include_folders.push(value(folder).into())
                }
                (_, [b'-', b'o', file @ ..]) => self.output = Some(value(file).into()),
                (Reader::Clang, [b'-', b'M', b'F', file @ ..]) => {
                    self.dependency_file = Some(value(file).into())
                }
                (_, b"--output") => self.output = Some(value(b"").into()),
                (_, bytes) if bytes.starts_with(OUTPUT) => {
                    self.output = Some(value(&bytes[OUTPUT.len()..]).into())
                }
                (_, [b'-', _, ..]) => {
                    let mut option = word.to_string_lossy().into_owned();
                    if WITH_VALUE.contains(&&*option) {
                        let value = value(b"");
                        if option == "-x" {
                            option += &value.to_string_lossy();
                        }
                    }
                    self.options
                        .extend((reader == Reader::Clang).then_some(option));
                }
                _ => self.files.push(word.into()),
            }
        }
    }

    /// The files that a link with these arguments reads.
    pub fn inputs(&self) -> LinkInputs {
        let libraries = self
            .libraries
            .iter()
            .map(|it| (it.name.clone(), it.is_static));
        LinkInputs::new(self.files.clone(), libraries, &self.library_folders)
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|given| given == option)
    }

    /// False for a query such as `--version` or `-v`.
    pub fn has_input(&self) -> bool {
        !self.files.is_empty() || !self.libraries.is_empty()
    }

    /// Whether an input is text that clang cannot read a second time as the device's source.
    pub fn has_single_use_input(&self) -> bool {
        self.files.iter().any(|file| {
            file == "-"
                || file.metadata().is_ok_and(|it| !it.is_file())
                || file
                    .extension()
                    .is_some_and(|end| end == "i" || end == "ii")
        })
    }

    pub fn links(&self) -> bool {
        let is_header = |file: &PathBuf| {
            file.extension()
                .is_some_and(|end| ["h", "hh", "hpp", "hxx"].iter().any(|known| end == *known))
        };
        let precompiles =
            self.has("-xc-header") || self.has("-xc++-header") || self.files.iter().any(is_header);
        !precompiles && !EARLY_STOPS.iter().any(|stop| self.has(stop))
    }

    /// Whether the step ends after the preprocessor.
    pub fn only_preprocesses(&self) -> bool {
        self.has("-E") || self.only_lists_headers()
    }

    /// Whether rules for `make` are all that the step writes.
    pub fn only_lists_headers(&self) -> bool {
        self.has("-M") || self.has("-MM")
    }

    /// Whether the user says if the step is for the host, the device or both.
    pub fn chooses_side(&self) -> bool {
        let options = ["host-only", "device-only", "host-device"];
        (options.iter()).any(|it| self.has(&format!("--offload-{it}")))
    }

    /// The files that get rules for `make`, with `-` for standard output.
    pub fn dependency_files(&self) -> Vec<PathBuf> {
        let is_by_product = self.has("-MD") || self.has("-MMD");
        match (&self.dependency_file, &self.output) {
            _ if !is_by_product && !self.only_lists_headers() => Vec::new(),
            (Some(file), _) => vec![file.clone()],
            (None, output) if !is_by_product => vec![output.clone().unwrap_or("-".into())],
            (None, Some(output)) => vec![output.with_extension("d")],
            (None, None) => (self.files.iter())
                .filter_map(|file| Some(Path::new(file.file_name()?).with_extension("d")))
                .filter(|file| file.is_file())
                .collect(),
        }
    }

    /// The command line without `-o`, which clang refuses if it has output for several GPUs.
    pub fn words_without_output(&self) -> Vec<OsString> {
        let (mut kept, mut words) = (Vec::new(), self.words.iter());
        while let Some(word) = words.next() {
            match word.as_bytes() {
                b"-o" | b"--output" => drop(words.next()),
                bytes if bytes.starts_with(b"-o") || bytes.starts_with(OUTPUT) => {}
                [b'-', b'X', ..] | b"-mllvm" => kept.extend([word].into_iter().chain(words.next())),
                _ => kept.push(word),
            }
        }
        kept.into_iter().cloned().collect()
    }

    /// Whether clang runs its preprocessor as a step of its own.
    pub fn preprocesses_apart(&self) -> bool {
        let mut names = self.options.iter().map(|it| it.trim_start_matches('-'));
        names.any(|it| it.starts_with("save-temps") || it == "no-integrated-cpp")
    }

    /// Whether it names a sanitizer that includes LeakSanitizer.
    pub fn looks_for_leaks(&self) -> bool {
        let lists = self
            .options
            .iter()
            .filter_map(|it| it.strip_prefix("-fsanitize="));
        (lists.flat_map(|list| list.split(','))).any(|it| it == "address" || it == "leak")
    }

    /// Whether the level is given, or follows from asking for debug information alone.
    pub fn sets_optimization(&self) -> bool {
        self.has_debug_information() || self.options.iter().any(|option| option.starts_with("-O"))
    }

    /// Whether more than line tables is asked for.
    pub fn has_debug_information(&self) -> bool {
        ["-g", "-g2", "-g3", "-ggdb", "-ggdb3"]
            .iter()
            .any(|option| self.has(option))
    }
}

/// Opens `-Wl,` and `-Xlinker`, and drops what the other `-X` options pass on.
fn unwrap_linker_words(words: Vec<OsString>) -> Vec<(Reader, OsString)> {
    let mut unwrapped = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        match word.as_bytes() {
            b"-Xlinker" => unwrapped.extend(words.next().map(|word| (Reader::Linker, word))),
            [b'-', b'X', ..] => drop(words.next()),
            [b'-', b'W', b'l', b',', list @ ..] => {
                let parts = list.split(|&byte| byte == b',').map(OsStr::from_bytes);
                unwrapped.extend(parts.map(|part| (Reader::Linker, part.to_owned())));
            }
            _ => unwrapped.push((Reader::Clang, word)),
        }
    }
    unwrapped
}

/// Appends `arguments` to `words`, each `@file` replaced by the words in it.
fn expand(arguments: &[OsString], depth: usize, words: &mut Vec<OsString>) -> Result<()> {
    for argument in arguments {
        let file = argument
            .as_bytes()
            .strip_prefix(b"@")
            .map(|name| Path::new(OsStr::from_bytes(name)));
        // Reading a pipe would leave nothing in it for clang.
        match file.filter(|file| file.is_file()) {
            Some(file) => {
                ensure!(
                    depth < MOST_NESTED_FILES,
                    "response files nest more than {MOST_NESTED_FILES} deep at {}",
                    file.display()
                );
                expand(&split(&std::fs::read(file)?), depth + 1, words)?;
            }
            None => words.push(argument.clone()),
        }
    }
    Ok(())
}

/// Splits a response file as clang does. Unlike in a shell, a backslash escapes inside any quotes.
fn split(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(text)
        .iter()
        .copied();
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote.is_none() && byte.is_ascii_whitespace() => {
                words.push(std::mem::take(&mut word))
            }
            _ => word.push(byte),
        }
    }
    words.push(word);
    words
        .into_iter()
        .filter(|word| !word.is_empty())
        .map(OsString::from_vec)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(&split(line.as_bytes())).unwrap()
    }

    #[test]
    fn values_of_options_are_not_inputs() {
        let parsed = parse(
            "-MF a.d -I inc -o 'my app' a.o -l m -Wl,-L,lib,-Bstatic,-lz,b.a,-E -Xlinker -S -Xclang -c",
        );
        assert_eq!(parsed.files, ["a.o", "b.a"].map(PathBuf::from));
        let library = |name: &str, is_static| Library {
            name: name.into(),
            is_static,
        };
        assert_eq!(parsed.libraries, [library("m", false), library("z", true)]);
        assert_eq!(parse("a.o --output=b").output, Some("b".into()));
        assert_eq!(parsed.library_folders, [PathBuf::from("lib")]);
        assert_eq!(parsed.output, Some("my app".into()));
        assert!(parsed.links());
        assert!(!parse("-v -x c").has_input());
        assert!(parse("-E -").has_input());
    }

    #[test]
    fn steps_that_do_not_link() {
        for line in ["-c a.c", "a.c -E", "a.h", "-x c++-header a", "-MM a.c"] {
            assert!(!parse(line).links(), "{line}");
        }
        assert!(parse("-MD a.c").links());
    }

    #[test]
    fn architectures_in_each_spelling() {
        let parsed =
            parse("--offload-arch=sm_80,sm_90 -march=native -Xopenmp-target=nvptx64 -march=sm_75");
        assert_eq!(parsed.archs, ["sm_80", "sm_90", "sm_75"]);
    }

    #[test]
    fn response_files_as_editors_save_them() {
        let words = split("\u{feff}-c\r\n\"a b.c\"\t'é\\'s' x\\ y #z\r\n".as_bytes());
        assert_eq!(words, ["-c", "a b.c", "é's", "x y", "#z"]);
    }

    #[test]
    fn a_response_file_that_names_itself_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let argument = format!("@{}", file.path().display());
        std::fs::write(&file, format!("{argument} {argument}")).unwrap();
        let error = Arguments::parse(&[argument.into()]).unwrap_err();
        assert!(
            error
                .to_string()
                .starts_with("response files nest more than 32 deep")
        );
    }
}

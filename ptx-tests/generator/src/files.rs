//! The source files of a program, which collect definitions and get the declarations that they need.

use std::collections::BTreeMap;

/// A file with device code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum File {
    /// One of the executable's. The kernels are in the first.
    Program(usize),
    /// The only one of a shared library.
    Library(usize),
}

impl File {
    pub const KERNELS: Self = Self::Program(0);

    pub fn stem(self) -> &'static str {
        match self {
            Self::Program(index) => ["kernels", "near", "far"][index],
            Self::Library(index) => ["libfirst", "libsecond"][index],
        }
    }
}

/// Each of these takes longer to compile than a file's own code, so only its users include it.
const STANDARD_HEADERS: [(&str, &str); 4] = [
    ("std::variant", "variant"),
    ("std::optional", "optional"),
    ("std::tuple", "tuple"),
    ("std::unique_ptr", "memory"),
];

#[derive(Default)]
pub struct Files {
    /// Device code, with each definition before its first use.
    definitions: BTreeMap<File, String>,
    /// The name and head of each function that other files may call.
    exports: Vec<(String, String)>,
    /// Host functions, which end the first file.
    pub kernels: String,
}

impl Files {
    /// Adds device code that only `file` uses.
    pub fn define(&mut self, file: File, text: &str) {
        *self.definitions.entry(file).or_default() += text;
    }

    /// Adds a function that any file may call.
    pub fn export(&mut self, file: File, name: &str, head: &str, body: &str) {
        let check = match file {
            File::Library(index) => format!("if (library_number() != {index}) return;\n"),
            File::Program(_) => String::new(),
        };
        self.define(file, &format!("{head} {{\n{check}{body}}}\n"));
        self.exports.push((name.to_owned(), head.to_owned()));
    }

    /// The text of each file that is not empty.
    pub fn texts(mut self) -> Vec<(File, String)> {
        self.define(File::KERNELS, "");
        let files = self.definitions.keys();
        files.map(|&file| (file, self.text(file))).collect()
    }

    fn text(&self, file: File) -> String {
        let (mut device, definitions) = (String::new(), &self.definitions[&file]);
        let host = if file == File::KERNELS {
            &self.kernels
        } else {
            ""
        };
        if let File::Library(index) = file {
            // Every library has a helper of this name, and must call its own.
            device += &format!("HIDDEN int library_number(void) {{ return {index}; }}\n");
        }
        for (name, head) in &self.exports {
            if definitions.contains(name) || host.contains(name) {
                device += &format!("{head};\n");
            }
        }
        device += definitions;
        let mut text = String::new();
        for (name, header) in STANDARD_HEADERS {
            if device.contains(name) || host.contains(name) {
                text += &format!("#include <{header}>\n");
            }
        }
        text += "#include \"common.h\"\n";
        if !device.is_empty() {
            text +=
                &format!("\n#pragma omp declare target\n{device}#pragma omp end declare target\n");
        }
        indent(&(text + host))
    }
}

fn indent(text: &str) -> String {
    let mut depth = 0usize;
    let lines = text.lines().map(|line| {
        depth -= usize::from(line.starts_with('}'));
        let margin = if line.starts_with('#') { 0 } else { 2 * depth };
        depth += usize::from(line.ends_with('{'));
        format!("{:margin$}{line}\n", "")
    });
    lines.collect()
}

//! The benchmark's kernels, which are found by their files.

use crate::figures::Contender;
use anyhow::{Context, Result, bail, ensure};
use devicertl_toolkit::cache;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

/// The kernels that `harness/cub.cu` implements.
const IN_CUB: [&str; 4] = ["dot", "histogram", "moments", "row_sums"];

/// Which targets apply to a kernel beyond those for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A loop that memory bandwidth should limit. It may also reduce.
    Streaming,
    /// Any other reduction.
    Reduction,
    Other,
}

/// A file or folder of `kernels/`, with its twin in `twins/`.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// The first line of its comment.
    pub summary: String,
    pub kind: Kind,
    pub sources: Vec<PathBuf>,
    pub twin: PathBuf,
    /// The same kernel in Fortran.
    pub fortran: Option<PathBuf>,
    /// Changes when the kernel or its twin does.
    pub fingerprint: String,
    in_openmp: bool,
    in_rust: bool,
}

impl Kernel {
    /// Every kernel below `root`, the benchmark's folder, in order of name.
    pub fn all(root: &Path) -> Result<Vec<Self>> {
        let rust = files(&root.join("rust/src"))?.into_iter().map(read);
        let rust = rust.collect::<Result<String>>()?;
        let paths = files(&root.join("kernels"))?.into_iter();
        paths
            .filter(|path| !is_header(path))
            .map(|path| Self::read(root, &path, &rust))
            .collect()
    }

    fn read(root: &Path, path: &Path, rust: &str) -> Result<Self> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let (sources, main) = match path.is_dir() {
            true => (files(path)?, path.join("main.c")),
            false => (vec![path.to_owned()], path.to_owned()),
        };
        let text = read(&main)?;
        let directive = |key| text.lines().find_map(|line| line.strip_prefix(key));
        let twin = root.join(format!("twins/{name}.cu"));
        let fortran = Some(root.join(format!("fortran/{name}.f90"))).filter(|it| it.exists());
        let mut texts = Vec::new();
        for file in sources.iter().chain([&twin]).chain(&fortran) {
            gather_with_includes(file, &mut texts)?;
        }
        Ok(Self {
            summary: directive("// ").unwrap_or_default().to_owned(),
            kind: match directive("// KIND: ") {
                Some("streaming") => Kind::Streaming,
                Some("reduction") => Kind::Reduction,
                Some(other) => bail!("{name}: KIND is {other}, not streaming or reduction"),
                None => Kind::Other,
            },
            sources,
            twin,
            fortran,
            fingerprint: cache::key(texts),
            in_openmp: directive("// OPENMP: ") != Some("none"),
            in_rust: [format!("fn {name}("), format!("instance({name},")]
                .iter()
                .any(|it| rust.contains(it)),
            name: name.into_owned(),
        })
    }

    /// Whether `contender` implements this kernel.
    pub fn has(&self, contender: Contender) -> bool {
        match contender {
            Contender::Cc
            | Contender::Plain
            | Contender::PlainLto
            | Contender::Upstream
            | Contender::UpstreamLto => self.in_openmp,
            Contender::Fortran => self.fortran.is_some(),
            Contender::Rust => self.in_rust,
            Contender::Cuda => true,
            Contender::Cub => IN_CUB.contains(&&*self.name),
        }
    }
}

/// The kernels whose names contain one of `filters`, or all if there is none.
pub fn select(kernels: &[Kernel], filters: &[String]) -> Result<Vec<Kernel>> {
    for word in filters {
        let names = || kernels.iter().map(|kernel| &*kernel.name);
        ensure!(
            names().any(|name| name.contains(word)),
            "no kernel's name contains {word:?}. The kernels are {}",
            names().collect::<Vec<_>>().join(", ")
        );
    }
    let chosen = kernels
        .iter()
        .filter(|kernel| is_chosen(&kernel.name, filters));
    Ok(chosen.cloned().collect())
}

pub fn is_chosen(name: &str, filters: &[String]) -> bool {
    filters.is_empty() || filters.iter().any(|word| name.contains(word))
}

/// Adds the text of `file`, and of the files beside it that it includes.
fn gather_with_includes(file: &Path, texts: &mut Vec<String>) -> Result<()> {
    let text = read(file)?;
    for line in text.lines() {
        if let Some(name) = line.strip_prefix("#include \"")
            && let included = file.with_file_name(name.trim_end_matches('"'))
            && included.exists()
        {
            gather_with_includes(&included, texts)?;
        }
    }
    texts.push(text.replace("\r\n", "\n"));
    Ok(())
}

fn is_header(path: &Path) -> bool {
    path.extension() == Some("h".as_ref())
}

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The entries of `folder`, in order of name.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_needs_a_twin_and_its_fingerprint_follows_what_it_includes() {
        let root = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = root.path().join(name);
            fs::create_dir_all(path.with_file_name("")).unwrap();
            fs::write(path, text).unwrap();
        };
        write("rust/src/lib.rs", "pub fn sum(x: f32)");
        write(
            "kernels/sum.c",
            "// Adds.\n// KIND: reduction\n#include \"a.h\"\n",
        );
        write("kernels/a.h", "1");
        write("kernels/b.h", "1");
        let only = || Kernel::all(root.path()).map(|mut all| all.remove(0));
        assert!(only().unwrap_err().to_string().contains("twins/sum.cu"));

        write("twins/sum.cu", "");
        let before = only().unwrap();
        assert_eq!((&*before.summary, before.kind), ("Adds.", Kind::Reduction));
        assert!(before.has(Contender::Rust) && !before.has(Contender::Fortran));
        write("kernels/b.h", "2");
        assert_eq!(only().unwrap().fingerprint, before.fingerprint);
        write("kernels/a.h", "2");
        assert_ne!(only().unwrap().fingerprint, before.fingerprint);
        assert!(select(&[before], &["product".into()]).is_err());
    }
}

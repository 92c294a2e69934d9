//! The command line, which clang writes for `clang-nvlink-wrapper` or `ld.lld`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use devicertl_llvm::Machine;
use devicertl_toolkit::{Cuda, Release, Runtime, Vendor};

/// What to link, and how.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// Such as `sm_90` or `gfx90a`.
    pub arch: String,
    /// Such as `+ptx88`.
    pub features: String,
    pub output: PathBuf,
    /// Objects and archives, by path.
    pub files: Vec<PathBuf>,
    /// What follows each `-l`, but for the runtime.
    pub libraries: Vec<OsString>,
    pub library_folders: Vec<PathBuf>,
    /// The shared libraries whose device functions kernels may call.
    pub shared_libraries: Vec<PathBuf>,
    /// Whether the image is a shared library's, which keeps its IR for that.
    pub keeps_ir: bool,
    /// That of the compiler.
    pub release: Release,
    pub cuda: Option<PathBuf>,
    /// Whether the image is to be bitcode, which is compiled when the program starts.
    pub is_jit: bool,
    /// Whether to print what was decided for each kernel.
    pub explains: bool,
    /// Where to leave each unit's final code.
    pub keep_folder: Option<PathBuf>,
    pub passes: PassOptions,
    /// What an AMD kernel whose stack has no known bound gets beyond its known frames.
    pub stack_allowance: Option<u32>,
    /// LLVM's own options.
    pub llvm: Vec<String>,
    pub ptxas: Vec<OsString>,
    /// The options that are left for the vendor's linker.
    pub linker: Vec<OsString>,
}

/// Which passes run, and what is checked and shown between them.
#[derive(Debug, Default, PartialEq, Hash)]
pub struct PassOptions {
    /// Whether to print the table of passes.
    pub lists: bool,
    /// Whether to leave out every optimization of the step's own.
    pub is_reference: bool,
    /// Whether to have LLVM verify the module after each pass.
    pub verifies: bool,
    pub disabled: Vec<String>,
    pub printed_before: Vec<String>,
    pub printed_after: Vec<String>,
}

impl Options {
    pub fn parse(mut words: impl Iterator<Item = OsString>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(word) = words.next() {
            if !word.as_bytes().starts_with(b"-") {
                options.files.push(word.into());
                continue;
            }
            let (name, joined) = split_option(&word);
            let mut value = || {
                let value = joined.map(OsStr::to_owned).or_else(|| words.next());
                value.with_context(|| format!("{} needs a value", word.display()))
            };
            match name {
                b"o" => options.output = value()?.into(),
                b"arch" => options.arch = value()?.to_string_lossy().into(),
                b"l" => options.libraries.push(value()?),
                b"L" => options.library_folders.push(value()?.into()),
                b"cuda-path" => options.cuda = Some(value()?.into()),
                b"keep-ptx" => options.keep_folder = Some(value()?.into()),
                b"Xptxas" | b"ptxas-arg" => options.ptxas.push(value()?),
                b"mllvm" => options.llvm.push(value()?.to_string_lossy().into()),
                b"plugin-opt" => options.take_plugin_option(&value()?.to_string_lossy()),
                b"plugin" | b"ptxas-path" => drop(value()?),
                b"lto-emit-llvm" => options.is_jit = true,
                b"shared-library" => options.shared_libraries.push(value()?.into()),
                b"release" => options.release = value()?.to_string_lossy().parse()?,
                b"stack-allowance" => {
                    let bytes = value()?.to_string_lossy().parse();
                    options.stack_allowance = Some(bytes.context("--stack-allowance takes bytes")?);
                }
                b"keep-ir" => options.keeps_ir = true,
                b"list-passes" => options.passes.lists = true,
                b"reference" => options.passes.is_reference = true,
                b"verify-passes" => options.passes.verifies = true,
                b"disable-pass" => options.passes.disabled.extend(names(value()?)),
                b"print-before" => options.passes.printed_before.extend(names(value()?)),
                b"print-after" => options.passes.printed_after.extend(names(value()?)),
                b"explain" => options.explains = true,
                // Each function carries its own level and debug information.
                b"g" | b"save-temps" => {}
                _ => options.linker.push(word),
            }
        }
        options.libraries.retain(|name| name != "ompdevice");
        ensure!(
            !options.arch.is_empty() && options.output != PathBuf::new(),
            "this is a device linker, which clang runs; use `devicertl cc`"
        );
        Ok(options)
    }

    fn take_plugin_option(&mut self, option: &str) {
        if let Some(arch) = option.strip_prefix("mcpu=") {
            self.arch = arch.into();
        } else if let Some(features) = option.strip_prefix("-mattr=") {
            self.features = features.into();
        } else if option.starts_with('-') {
            self.llvm.push(option.into());
        }
    }

    pub fn vendor(&self) -> Vendor {
        Vendor::of(&self.arch)
    }

    pub fn makes_cubin(&self) -> bool {
        self.vendor() == Vendor::Nvidia && !self.is_jit
    }

    /// LLVM's own options.
    pub fn for_llvm(&self) -> Vec<String> {
        // `ptxas` lays the blocks out itself. LLVM's layout only adds jumps, since it cannot invert a branch of PTX.
        // It also unrolls loops again, so LLVM's eight copies would end as 32, with their registers.
        let for_ptxas = ["-disable-block-placement", "-unroll-max-count=4"];
        let for_ptxas = for_ptxas.into_iter().filter(|_| self.makes_cubin());
        for_ptxas
            .map(String::from)
            .chain(self.llvm.iter().cloned())
            .collect()
    }

    pub fn machine(&self) -> Result<Machine> {
        let triple = self.vendor().triple();
        // flang and clang 19 name no version of PTX, or too old a one. LLVM takes the newest.
        let least = devicertl_lower::ptx::version_feature(&self.arch).unwrap_or_default();
        Ok(Machine::new(
            triple,
            &self.arch,
            &format!("{},{least}", self.features),
        )?)
    }

    /// The file of that `name` in the first library folder that has one.
    pub fn find(&self, name: impl AsRef<OsStr>) -> Result<PathBuf> {
        let name = name.as_ref();
        let mut paths = self.library_folders.iter().map(|folder| folder.join(name));
        let found = paths.find(|path| path.is_file());
        found.with_context(|| format!("no folder of the device link has {}", name.display()))
    }

    /// A file of the toolkit that clang has chosen, or else of the one that `devicertl` would.
    pub fn cuda_file(&self, path: &str) -> Result<PathBuf> {
        let chosen = self
            .cuda
            .as_deref()
            .map(|root| Cuda::original(root).join(path));
        match chosen.filter(|path| path.exists()) {
            Some(path) => Ok(path),
            None => Ok(Cuda::find()?.root().join(path)),
        }
    }

    pub fn read_runtime(&self) -> Result<Vec<u8>> {
        Ok(std::fs::read(self.find(Runtime::FOR_LINK_STEP)?)?)
    }
}

fn names(list: OsString) -> Vec<String> {
    list.to_string_lossy().split(',').map(Into::into).collect()
}

/// An option's name without its dashes, and the value that is joined to it.
fn split_option(word: &OsStr) -> (&[u8], Option<&OsStr>) {
    let (name, value) = match word.as_bytes() {
        [b'-', letter @ (b'l' | b'L'), value @ ..] => (
            std::slice::from_ref(letter),
            Some(value).filter(|_| !value.is_empty()),
        ),
        [b'-', b'-', rest @ ..] | [_, rest @ ..] | rest @ [] => {
            let mut parts = rest.splitn(2, |&byte| byte == b'=');
            (parts.next().unwrap_or_default(), parts.next())
        }
    };
    (name, value.map(OsStr::from_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options> {
        Options::parse(line.split(' ').map(OsString::from))
    }

    #[test]
    fn reads_what_clang_gives_each_vendors_linker() {
        let nvidia = parse(
            "-o a=b.img -arch sm_90 --cuda-path=/é a.o --lto-emit-llvm -lompdevice -l x -L/lib \
             -plugin gold.so -plugin-opt=O2 --plugin-opt=-mattr=+ptx88 --plugin-opt=-fast -v",
        );
        let expected = Options {
            arch: "sm_90".into(),
            features: "+ptx88".into(),
            output: "a=b.img".into(),
            files: vec!["a.o".into()],
            libraries: vec!["x".into()],
            library_folders: vec!["/lib".into()],
            cuda: Some("/é".into()),
            is_jit: true,
            llvm: vec!["-fast".into()],
            linker: vec!["-v".into()],
            ..Options::default()
        };
        assert_eq!(nvidia.unwrap(), expected);
        let amd = parse("-shared -plugin-opt=mcpu=gfx90a a.o -o out").unwrap();
        assert_eq!((amd.vendor(), amd.linker.len()), (Vendor::Amd, 1));
    }

    #[test]
    fn refuses_an_incomplete_line() {
        assert!(parse("a.o -o").is_err() && parse("a.o").is_err());
    }
}

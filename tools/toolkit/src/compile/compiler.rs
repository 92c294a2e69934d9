//! The recommended compiler flags. Every command, test and benchmark takes them from here.

use super::dependencies::DISCARD_OPTION;
use crate::{Clang, Release, Runtime, Tools, Vendor};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The architecture to compile for when there is no GPU to ask.
pub const DEFAULT_ARCH: &str = "sm_90";
/// The compute capability of the first GPUs whose lanes progress independently.
pub const OLDEST_SM: u32 = 70;

/// For the device's front end. They leave its IR unoptimized and marked as such. They also have it
/// record its own command line, for the step to run it again, and keep source lines even without `-g`.
const FRONT_END_OPTIONS: [&str; 5] = [
    "-disable-llvm-passes",
    "-default-function-attr",
    Compiler::RAW_ATTRIBUTE,
    "-fembed-bitcode=marker",
    "-Rpass-analysis=devicertl",
];

/// What leaves the dependency file to the host's front end. The packager adds the device's headers.
pub const DEPENDENCY_FLAGS: [&str; 2] = ["-Xarch_device", DISCARD_OPTION];

/// ccache would find an object of clang's by the host's text alone. It leaves alone a compile that
/// has flags for each side, and these change nothing else.
pub const UNCACHEABLE_FLAGS: [&str; 4] = [
    "-Xarch_host",
    "-U__DEVICERTL_HOST",
    "-Xarch_device",
    "-U__DEVICERTL_DEVICE",
];

/// Which driver to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    /// `clang`
    C,
    /// `clang++`
    Cxx,
    /// `flang`
    Fortran,
}

impl Language {
    /// Makes clang's driver act as flang's.
    pub const FLANG_MODE: &str = "--driver-mode=flang";

    /// The driver that can link all of `files`.
    pub fn of(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let language = |file: &Path| match file.extension().and_then(OsStr::to_str) {
            Some("cpp" | "cc" | "cxx" | "c++" | "C") => Self::Cxx,
            Some("f" | "F" | "f90" | "F90" | "f03" | "F03" | "f08" | "F08") => Self::Fortran,
            _ => Self::C,
        };
        let languages = files.into_iter().map(|file| language(file.as_ref()));
        languages.max().unwrap_or(Self::C)
    }

    /// The arguments that give `file` to this driver. `clang++` alone would take C for C++.
    pub fn input(self, file: &Path) -> Vec<&OsStr> {
        if self == Self::Cxx && file.extension() == Some("c".as_ref()) {
            vec!["-xc".as_ref(), file.as_ref(), "-xnone".as_ref()]
        } else {
            vec![file.as_ref()]
        }
    }

    /// The driver that takes [our flags](Compiler::flags_for). flang 23 would not run a stand-in for its
    /// front end, and clang does in flang's mode.
    pub fn offloading_driver(self, release: Release) -> &'static str {
        match self {
            Self::Fortran if release > Release::CLANG_22 => Self::C.driver(),
            _ => self.driver(),
        }
    }

    /// The driver's name.
    pub fn driver(self) -> &'static str {
        match self {
            Self::C => "clang",
            Self::Cxx => "clang++",
            Self::Fortran => "flang",
        }
    }
}

/// clang, set up to offload with a given runtime.
#[derive(Clone, Debug)]
pub struct Compiler {
    tools: Tools,
    /// A [view](crate::Cuda::view) of the CUDA toolkit.
    cuda: PathBuf,
    runtimes: Vec<Runtime>,
    archs: Vec<String>,
    is_plain: bool,
    is_device_only: bool,
}

impl Compiler {
    /// The attribute of the functions that the front end has left for the link step.
    pub const RAW_ATTRIBUTE: &str = "devicertl-raw";
    /// For tests. GNU's linker reads all of the LLVM that libomptarget needs, which is a third of a build.
    pub const QUICK_HOST_LINK: &str = "-fuse-ld=lld";
    /// For `ld.lld`. Its own order makes the kernel that runs constructors after LDS is laid out, so
    /// that kernel would get none. The first pass obeys `MAY_RECURSE`.
    pub const AMD_LINK_PASSES: &str =
        "--lto-newpm-passes=forceattrs,amdgpu-lower-ctor-dtor,lto<O3>";
    /// For `ld.lld` without the link step. clang says of every region that it does not recurse.
    const MAY_RECURSE: &str = "-plugin-opt=-force-remove-attribute=norecurse";

    /// A compiler for `archs`. With none, the caller passes `--offload-arch` itself.
    pub fn new(
        tools: &Tools,
        runtime: &Runtime,
        archs: &[impl AsRef<str>],
    ) -> anyhow::Result<Self> {
        Ok(Self {
            tools: tools.clone(),
            cuda: tools.cuda.view(runtime.program())?,
            runtimes: vec![runtime.clone()],
            archs: archs.iter().map(|arch| arch.as_ref().to_owned()).collect(),
            is_plain: false,
            is_device_only: false,
        })
    }

    /// Plain clang with the bitcode library alone, and no link step.
    pub fn plain(mut self) -> anyhow::Result<Self> {
        self.is_plain = true;
        for runtime in &mut self.runtimes {
            *runtime = runtime.moved_to(runtime.plain_folder(self.tools.clang.release())?);
        }
        Ok(self)
    }

    /// For a step with `--offload-device-only`, in which the device writes the dependency file.
    pub fn device_only(mut self) -> Self {
        self.is_device_only = true;
        self
    }

    /// Adds the other vendor's runtime, for a program with images for both.
    pub fn and(mut self, runtime: Runtime) -> Self {
        self.runtimes.push(runtime);
        self
    }

    /// clang with [`flags`](Self::flags), for compiling, linking or both.
    pub fn command(&self, language: Language) -> Command {
        let mut command = self
            .tools
            .llvm(language.offloading_driver(self.tools.clang.release()));
        command.args(self.flags_for(language));
        command
    }

    /// The flags for any step with the driver for `language`.
    pub fn flags_for(&self, language: Language) -> Vec<OsString> {
        match language {
            Language::Fortran => self.fortran_flags(true),
            _ => self.flags(),
        }
    }

    /// clang's flags for any step. Those that a step has no use for cause no warning.
    pub fn flags(&self) -> Vec<OsString> {
        self.flags_and(self.linking_flags())
    }

    fn linking_flags(&self) -> Vec<OsString> {
        let clang = &self.tools.clang;
        let mut flags = vec!["-Xlinker".into(), joined("-rpath=", clang.libraries())];
        for (vendor, folder) in self.link_steps() {
            flags.extend(link_step_flags(clang, vendor, folder));
        }
        if self.is_plain && self.runtimes.iter().any(|it| it.vendor() == Vendor::Amd) {
            let linker = joined("-Xoffload-linker-", Vendor::Amd.triple());
            for flag in [Self::AMD_LINK_PASSES, Self::MAY_RECURSE] {
                flags.extend([linker.clone(), flag.into()]);
            }
        }
        flags
    }

    /// flang's flags. It knows few of clang's, so its tools have [stand-ins](Runtime::install_link_step).
    pub fn fortran_flags(&self, links: bool) -> Vec<OsString> {
        // Without a version, flang has OpenMP 3.1's clauses. The step links what the GPU's library has.
        let fixed = [
            "-Qunused-arguments",
            "-fopenmp",
            "-fopenmp-version=51",
            "-nogpulib",
        ];
        let mut flags = Vec::from(fixed.map(OsString::from));
        if self.tools.clang.release() > Release::CLANG_22 {
            flags.push(Language::FLANG_MODE.into());
        }
        flags.extend(
            self.archs
                .iter()
                .map(|arch| joined("--offload-arch=", arch)),
        );
        let folder = self.link_steps().next().map(|(_, folder)| folder);
        for tools in [
            Runtime::FOR_FLANG,
            &Runtime::packager_folder(self.tools.clang.release()),
        ] {
            flags.extend(folder.map(|folder| joined("-B", folder.join(tools))));
        }
        if links {
            for runtime in &self.runtimes {
                flags.extend(library_flags(runtime.vendor(), runtime.folder()));
            }
            flags.extend(["-Xlinker".into(), joined("--cuda-path=", &self.cuda)]);
            flags.extend(self.linking_flags());
        }
        flags
    }

    /// The flags for a step that must not link. clang takes a linker flag as a request to link.
    pub fn compile_flags(&self) -> Vec<OsString> {
        self.flags_and([])
    }

    /// What [`front_end_flags`] needs besides if clang preprocesses in a step of its own, which gets all of `-Wp`.
    pub fn flags_after_preprocessor(&self) -> Vec<OsString> {
        let options = FRONT_END_OPTIONS;
        let for_vendor = |(vendor, _): (Vendor, _)| {
            options.map(|option| {
                [
                    joined("-Xopenmp-target=", vendor.triple()),
                    joined("-Xclang=", option),
                ]
            })
        };
        self.link_steps().flat_map(for_vendor).flatten().collect()
    }

    fn link_steps(&self) -> impl Iterator<Item = (Vendor, &Path)> {
        let runtimes = self.runtimes.iter().filter(|_| !self.is_plain);
        runtimes.filter_map(|runtime| Some((runtime.vendor(), runtime.link_step()?)))
    }

    fn flags_and(&self, more: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
        let mut flags = vec!["--start-no-unused-arguments".into()];
        flags.extend(
            self.archs
                .iter()
                .map(|arch| joined("--offload-arch=", arch)),
        );
        flags.extend(ptx_version_flags(&self.archs));
        for runtime in &self.runtimes {
            let cuda = Some(&*self.cuda);
            flags.extend(runtime_flags(runtime.vendor(), runtime.folder(), cuda));
        }
        if let Some((_, folder)) = self.link_steps().next() {
            flags.extend(front_end_flags(self.tools.clang.release(), folder));
            if !self.is_device_only {
                flags.extend(DEPENDENCY_FLAGS.map(OsString::from));
            }
        }
        flags.extend(more);
        flags.push("--end-no-unused-arguments".into());
        flags
    }
}

/// What makes clang use the runtime in `folder`. Without `cuda`, clang looks for a toolkit itself.
pub fn runtime_flags(vendor: Vendor, folder: &Path, cuda: Option<&Path>) -> Vec<OsString> {
    let linker = joined("-Xoffload-linker-", vendor.triple());
    let mut flags = vec!["-fopenmp".into()];
    flags.extend(library_flags(vendor, folder));
    match vendor {
        Vendor::Nvidia => {
            flags.push(joined("--libomptarget-nvptx-bc-path=", folder));
            flags.extend(cuda.map(|cuda| joined("--cuda-path=", cuda)));
        }
        // The runtime supplies what ROCm's device libraries would, and turning those off also
        // stops clang from asking for the runtime.
        Vendor::Amd => {
            flags.extend(["-Xarch_amdgcn".into(), "-nogpulib".into()]);
            flags.extend([linker, "-lompdevice".into()]);
        }
    }
    flags
}

/// What those of `archs` need that are newer than the version of PTX which clang chooses.
pub fn ptx_version_flags(archs: &[String]) -> Vec<OsString> {
    // clang 22 takes any later CUDA for 12.9.
    const NEWEST_CHOSEN: &str = "+ptx88";
    let flags_of = |arch: &String| {
        let feature = devicertl_lower::ptx::version_feature(arch).ok()?;
        (*feature > *NEWEST_CHOSEN)
            .then(|| [joined("-Xarch_", arch), joined("--cuda-feature=", feature)])
    };
    archs.iter().filter_map(flags_of).flatten().collect()
}

fn library_flags(vendor: Vendor, folder: &Path) -> [OsString; 2] {
    [
        joined("-Xoffload-linker-", vendor.triple()),
        joined("-L", folder),
    ]
}

/// What makes clang leave the front end's IR in each object, for the
/// [link step](Runtime::link_step) in `folder`.
pub fn front_end_flags(release: Release, folder: &Path) -> Vec<OsString> {
    let for_device = [
        joined("-Wp,", FRONT_END_OPTIONS.join(",")),
        // The step knows clang's own variables and blocks by their reserved names.
        "-fno-discard-value-names".into(),
        joined("--include=", folder.join(Runtime::HEADER.0)),
    ];
    let mut flags = vec![
        "-foffload-lto".into(),
        joined("-B", folder.join(Runtime::packager_folder(release))),
    ];
    flags.extend(
        for_device
            .into_iter()
            .flat_map(|flag| ["-Xarch_device".into(), flag]),
    );
    flags
}

/// What must follow `-g` for sources with these `texts`: clang crashes as it describes the buffer of a `scan`.
pub fn debug_flags(texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> &'static [&'static str] {
    let has_scan = |text: &[u8]| text.windows(6).any(|word| word == b"inscan");
    match texts.into_iter().any(|text| has_scan(text.as_ref())) {
        true => &["-Xarch_device", "-gline-tables-only"],
        false => &[],
    }
}

/// What keeps the debug mode that `arguments` ask for on AMD GPUs. With `-nogpulib` clang does not
/// define the variable that says so, and the [header](Runtime::HEADER) does instead.
pub fn debug_mode_flags(arguments: &[impl AsRef<OsStr>]) -> Vec<OsString> {
    let kind = |argument: &OsStr| match argument.to_str()? {
        "-fno-openmp-target-debug" => Some(None),
        "-fopenmp-target-debug" => Some(Some("1".to_owned())),
        other => Some(Some(
            other.strip_prefix("-fopenmp-target-debug=")?.to_owned(),
        )),
    };
    let last = arguments.iter().rev().find_map(|it| kind(it.as_ref()));
    let define = |kind| {
        [
            "-Xarch_amdgcn".into(),
            joined("-D__DEVICERTL_DEBUG_KIND=", kind),
        ]
    };
    last.flatten().into_iter().flat_map(define).collect()
}

/// The attribute in which functions carry their `-Xcuda-ptxas` flags to the link step.
pub const PTXAS_ATTRIBUTE: &str = "devicertl-ptxas";
/// `-Wp` ends a word at a comma, so the attribute has these in place of commas and between flags.
const COMMA: &str = "\x1e";
const SEPARATOR: &str = "\x1f";

/// What makes the link step give `flags` to `ptxas`, for the code that is compiled with it.
pub fn ptxas_flags(flags: &[String]) -> [OsString; 2] {
    let value = flags.join(SEPARATOR).replace(',', COMMA);
    let option = format!("-Wp,-default-function-attr,{PTXAS_ATTRIBUTE}={value}");
    ["-Xarch_device".into(), option.into()]
}

/// The flags in a value of [`PTXAS_ATTRIBUTE`].
pub fn decode_ptxas_flags(value: &str) -> Vec<String> {
    let flags = value.split(SEPARATOR);
    flags.map(|flag| flag.replace(COMMA, ",")).collect()
}

/// What makes clang run the [link step](Runtime::link_step) in `folder`.
pub fn link_step_flags(clang: &Clang, vendor: Vendor, folder: &Path) -> Vec<OsString> {
    let (release, triple) = (clang.release(), vendor.triple());
    let mut flags = vec!["-Xlinker".into()];
    if release == Release::CLANG_19 {
        flags.push(joined(
            Release::WRAPPER_OPTION,
            clang.program(Runtime::WRAPPER),
        ));
        flags.push(joined("-B", folder.join(Runtime::FOR_CLANG_19)));
    } else {
        flags.push(joined(&format!("--device-compiler={triple}=-B"), folder));
    }
    if release != Release::default() {
        flags.extend([
            joined("-Xoffload-linker-", triple),
            format!("--release={release}").into(),
        ]);
        flags.push(joined("-L", folder));
    }
    flags
}

fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    [option.as_ref(), value.as_ref()].into_iter().collect()
}

/// The architectures that clang's `arguments` ask for.
pub fn requested_archs(arguments: &[impl AsRef<OsStr>]) -> Vec<String> {
    let mut archs = Vec::new();
    let mut previous = "";
    for argument in arguments {
        let argument = argument.as_ref().to_str().unwrap_or_default();
        let option = match previous.starts_with("-Xopenmp-target") {
            true => "-march=",
            false => "--offload-arch=",
        };
        let lists = argument.strip_prefix(option).into_iter();
        archs.extend(lists.flat_map(|list| list.split(',')).map(str::to_owned));
        previous = argument;
    }
    archs
}

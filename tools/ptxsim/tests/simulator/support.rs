//! Runs a kernel's body and returns what it wrote.

use proptest::test_runner::{Config, RngSeed};
use ptxsim::{Device, Launch, LaunchError, LoadError, Module, Options, Report, Source, Stats};

pub const HEADER: &str = ".version 8.7\n.target sm_90\n.address_size 64\n";

/// The same cases on every run.
pub fn cases(count: u32) -> Config {
    Config {
        cases: count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Loads the texts, each behind the header, as `0.ptx`, `1.ptx` and so on.
pub fn load(device: &mut Device, texts: &[&str]) -> Result<Module, LoadError> {
    let files: Vec<_> = (0..)
        .zip(texts)
        .map(|(index, text)| (format!("{index}.ptx"), format!("{HEADER}{text}")))
        .collect();
    let sources: Vec<_> = files
        .iter()
        .map(|(name, text)| Source { name, text })
        .collect();
    device.load(&sources)
}

/// A kernel `test` around `body`. There `%data` points to an array of 64-bit words, `%mine` to
/// word `%id` of it, and `%t` and `%b` are the thread's and the block's index.
pub fn kernel(body: &str) -> String {
    format!(
        ".visible .entry test(.param .u64 data) {{
            .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<16>, %t, %b, %id; .reg .b64 %d<16>, %data, %mine;
            ld.param.u64 %data, [data];
            mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mad.lo.u32 %id, %b, %ntid.x, %t;
            mad.wide.u32 %mine, %id, 8, %data;
            {body}
        }}"
    )
}

/// The instructions that [`kernel`] puts before the body.
pub const PROLOGUE: u64 = 5;

#[derive(Clone)]
pub struct Test {
    /// What stands before the kernel.
    pub declarations: String,
    pub blocks: u32,
    pub threads: u32,
    pub options: Options,
    /// Zeros follow, to at least a word for each thread and 64 in all.
    pub data: Vec<u64>,
}

pub struct Finished {
    pub data: Vec<u64>,
    pub stats: Stats,
    pub output: String,
}

impl Test {
    pub fn plain(blocks: u32, threads: u32) -> Self {
        Self {
            declarations: String::new(),
            blocks,
            threads,
            options: Options::default(),
            data: Vec::new(),
        }
    }

    pub fn checked(blocks: u32, threads: u32) -> Self {
        Self {
            options: Options {
                check: true,
                ..Options::default()
            },
            ..Self::plain(blocks, threads)
        }
    }

    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    pub fn declare(mut self, text: &str) -> Self {
        self.declarations += text;
        self
    }

    pub fn data(self, data: Vec<u64>) -> Self {
        Self { data, ..self }
    }

    pub fn run(&self, body: &str) -> Result<Finished, Box<Report>> {
        let mut device = Device::new(self.options.clone());
        let text = format!("{}\n{}", self.declarations, kernel(body));
        let module = load(&mut device, &[&text]).unwrap_or_else(|error| panic!("{error}\n{text}"));
        self.launch(&mut device, &module)
    }

    pub fn launch(&self, device: &mut Device, module: &Module) -> Result<Finished, Box<Report>> {
        let mut data = self.data.clone();
        data.resize(
            data.len()
                .max((self.blocks * self.threads) as usize)
                .max(64),
            0,
        );
        let bytes: Vec<u8> = data.iter().flat_map(|word| word.to_le_bytes()).collect();
        let address = device.alloc(bytes.len()).unwrap();
        device
            .bytes_mut(address, bytes.len())
            .unwrap()
            .copy_from_slice(&bytes);
        let (grid, block) = ([self.blocks, 1, 1], [self.threads, 1, 1]);
        let launch = Launch {
            grid,
            block,
            dynamic_shared: 0,
            arguments: &address.to_le_bytes(),
        };
        let stats = device
            .launch(&module.kernel("test").unwrap(), &launch)
            .map_err(|error| match error {
                LaunchError::Stopped(report) => report,
                LaunchError::Invalid(reason) => panic!("{reason}"),
            })?;
        let words = device.bytes(address, bytes.len()).unwrap().as_chunks().0;
        let data = words.iter().map(|word| u64::from_le_bytes(*word)).collect();
        Ok(Finished {
            data,
            stats,
            output: String::from_utf8(device.take_output()).unwrap(),
        })
    }

    #[track_caller]
    pub fn passes(&self, body: &str) -> Finished {
        match self.run(body) {
            Ok(finished) => finished,
            Err(report) => panic!("{report}\n{body}"),
        }
    }

    /// Requires a report whose text contains each of `texts`.
    #[track_caller]
    pub fn reports(&self, texts: &[&str], body: &str) {
        let Err(report) = self.run(body) else {
            panic!("no report\n{body}")
        };
        for text in texts {
            assert!(
                report.to_string().contains(text),
                "`{text}` is not in\n{report}"
            );
        }
    }
}

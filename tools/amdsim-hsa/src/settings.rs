//! The environment variables. Those that mean the same for the PTX simulator have its names.

use std::path::PathBuf;
use std::str::FromStr;

use amdsim::{Chip, Options};
use ptxsim_records::{MAX_DEVICES, Profile};

pub struct Settings {
    pub options: Options,
    pub stats: Option<PathBuf>,
    pub profile: Option<PathBuf>,
    pub devices: u32,
    /// Whether kernels can use all of the process's memory.
    pub has_xnack: bool,
    /// Whether a copy starts only when the host waits for something.
    pub has_late_copies: bool,
}

/// An empty value counts as none.
fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|it| !it.is_empty())
        .map(PathBuf::from)
}

fn read<T>(
    name: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    let parsed = |value: PathBuf| {
        (value.to_str().and_then(parse))
            .ok_or_else(|| format!("{name} is {value:?}, but must be {expected}"))
    };
    variable(name).map(parsed).transpose()
}

fn any<T: FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}

impl Settings {
    pub fn read() -> Result<Self, String> {
        let chip = |name: &str| Chip::ALL.into_iter().find(|chip| chip.name() == name);
        let count = |text: &str| any(text).filter(|count| (1..=MAX_DEVICES).contains(count));
        let (stats, profile) = (variable("PTXSIM_STATS"), variable(Profile::SETTING));
        Ok(Self {
            options: Options {
                chip: read("AMDSIM_CHIP", "gfx90a or gfx942", chip)?.unwrap_or_default(),
                seed: read("PTXSIM_SEED", "a whole number", any)?.unwrap_or(0),
                residency: read(
                    "PTXSIM_RESIDENT",
                    "`full` or a number of blocks from 1 up",
                    any,
                )?,
                counts_traffic: stats.is_some() || profile.is_some(),
            },
            stats,
            profile,
            devices: read(
                "PTXSIM_DEVICES",
                &format!("a count from 1 to {MAX_DEVICES}"),
                count,
            )?
            .unwrap_or(1),
            has_xnack: variable("HSA_XNACK") == Some("1".into()),
            has_late_copies: variable("AMDSIM_LATE_COPIES") == Some("1".into()),
        })
    }
}

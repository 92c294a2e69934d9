//! The `PTXSIM_*` environment variables.

use std::ffi::OsString;
use std::path::PathBuf;

/// The oldest architecture with independent thread scheduling, which the simulator models.
const OLDEST_SM: u32 = 70;

pub struct Settings {
    pub options: ptxsim::Options,
    pub stats: Option<PathBuf>,
    pub unified: bool,
}

impl Settings {
    /// Reads the settings through `variable`. An empty value counts as none.
    pub fn read(variable: impl Fn(&str) -> Option<OsString>) -> Result<Self, String> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let number = |name, expected, valid: fn(u64) -> bool| {
            let parse = |value: OsString| {
                let number = value.to_str().and_then(|text| text.parse().ok());
                number
                    .filter(|&number| valid(number))
                    .ok_or_else(|| format!("{name} is {value:?}, but must be {expected}"))
            };
            variable(name).map(parse).transpose()
        };
        let switch = |name| number(name, "0 or 1", |value| value <= 1).map(|on| on == Some(1));
        let seed = number("PTXSIM_SEED", "a whole number", |_| true)?;
        let sm = number(
            "PTXSIM_SM",
            "a compute capability from 70 up, such as 90",
            |sm| (OLDEST_SM.into()..1000).contains(&sm),
        )?;
        Ok(Self {
            options: ptxsim::Options {
                check: switch("PTXSIM_CHECK")?,
                seed: seed.unwrap_or(0),
                sm: sm.map_or(90, |sm| sm as u32),
            },
            stats: variable("PTXSIM_STATS").map(PathBuf::from),
            unified: switch("PTXSIM_UNIFIED")?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, value: &str) -> Result<ptxsim::Options, String> {
        Settings::read(|asked| (asked == name).then(|| value.into())).map(|read| read.options)
    }

    #[test]
    fn values_reach_the_options() {
        assert!(read("PTXSIM_CHECK", "1").unwrap().check);
        assert!(!read("PTXSIM_CHECK", "0").unwrap().check);
        assert_eq!(
            read("PTXSIM_SEED", "18446744073709551615").unwrap().seed,
            u64::MAX
        );
        assert_eq!(read("PTXSIM_SM", "75").unwrap().sm, 75);
        assert_eq!(read("PTXSIM_SM", "").unwrap().sm, 90);
    }

    #[test]
    fn a_bad_value_is_refused_by_name() {
        for (name, value) in [
            ("PTXSIM_CHECK", "yes"),
            ("PTXSIM_SEED", "-1"),
            ("PTXSIM_SM", "60"),
        ] {
            let refusal = read(name, value).unwrap_err();
            assert!(
                refusal.contains(name) && refusal.contains(value),
                "{refusal}"
            );
        }
    }
}

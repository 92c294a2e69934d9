//! A switch in front of each site, which is set by changing one digit in a linked program.
//! So all mutants share one build of the runtime and of each program.

use super::sites::Site;
use anyhow::{Result, ensure};
use devicertl_toolkit::{Project, output};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

const MODULE: &str = include_str!("../../assets/mutation.rs");
/// A switch is a number of these digits, four for the site, a zero, and one for its setting.
const PREFIX: &str = "7351735173517";
const SITE_DIGITS: usize = 4;
const LEFT_OUT: [&str; 3] = [".git", "fuzz", "target"];

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Setting {
    Keep = b'0',
    Remove = b'1',
    Announce = b'2',
}

/// Copies the checkout, with a switch at each of `sites`. Unchanged files keep their times.
pub fn copy_with_switches(project: &Project, sites: &[Site]) -> Result<Project> {
    let copy = Project::at(&project.products().join("mutate"));
    let is_source = |path: &Path| !LEFT_OUT.iter().any(|name| path.ends_with(name));
    fs::create_dir_all(copy.root())?;
    for entry in fs::read_dir(copy.root())? {
        let path = entry?.path();
        if is_source(&path) {
            fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path))?;
        }
    }
    let mut cp = Command::new("cp");
    cp.arg("-a").arg("-t").arg(copy.root());
    for entry in fs::read_dir(project.root())? {
        let path = entry?.path();
        if is_source(&path) && !project.target().starts_with(&path) {
            cp.arg(path);
        }
    }
    output(&mut cp)?;

    let numbered: Vec<_> = sites.iter().enumerate().collect();
    for sites in numbered.chunk_by(|a, b| a.1.file == b.1.file) {
        let file = copy.root().join(&sites[0].1.file);
        fs::write(&file, with_switches(fs::read_to_string(&file)?, sites))?;
    }
    let library = copy.root().join("src/lib.rs");
    let (source, count) = (fs::read_to_string(&library)?, sites.len());
    let addition = format!("#[allow(unused)]\nconst SITES: usize = {count};\nmod mutation;\n");
    fs::write(library, source + &addition)?;
    fs::write(copy.root().join("src/mutation.rs"), MODULE)?;
    Ok(copy)
}

fn with_switches(mut source: String, sites: &[(usize, &Site)]) -> String {
    let mut insertions = Vec::new();
    for (number, site) in sites {
        let test = format!("is_removed::<{number}, {PREFIX}{number:0SITE_DIGITS$}00>()");
        let opening =
            format!("if crate::mutation::{test} {{ crate::mutation::Removed::VALUE }} else {{ ");
        insertions.extend([(site.bytes.start, opening), (site.bytes.end, " }".into())]);
    }
    insertions.sort();
    for (at, text) in insertions.iter().rev() {
        source.insert_str(*at, text);
    }
    source
}

/// An executable, and where its switches are.
pub struct Switchboard {
    bytes: Vec<u8>,
    /// The site, and the offset of the digit that sets it. Inlining makes several for a site.
    switches: Vec<(usize, usize)>,
}

impl Switchboard {
    pub fn new(bytes: Vec<u8>) -> Self {
        let switch = |(start, window): (usize, &[u8])| {
            let digits = window
                .strip_prefix(PREFIX.as_bytes())?
                .strip_suffix(b"00")?;
            let site = str::from_utf8(digits).ok()?.parse().ok()?;
            Some((site, start + window.len() - 1))
        };
        let windows = bytes.windows(PREFIX.len() + SITE_DIGITS + 2).enumerate();
        let candidates = windows.filter(|(_, window)| window[0] == PREFIX.as_bytes()[0]);
        let switches = candidates.filter_map(switch).collect();
        Self { bytes, switches }
    }

    /// The sites whose code is in it.
    pub fn sites(&self) -> BTreeSet<usize> {
        self.switches.iter().map(|&(site, _)| site).collect()
    }

    fn set(&self, setting: impl Fn(usize) -> Setting) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for &(site, offset) in &self.switches {
            bytes[offset] = setting(site) as u8;
        }
        bytes
    }

    /// Writes the executable with each site's switch at `setting`.
    pub fn write(&self, path: &Path, setting: impl Fn(usize) -> Setting) -> Result<()> {
        // A file that this process has open for writing cannot run, and other threads' children
        // inherit it for a moment.
        let draft = path.with_added_extension("draft");
        fs::write(&draft, self.set(setting))?;
        output(Command::new("install").arg(draft).arg(path)).map(drop)
    }
}

/// The sites that a run with [`Setting::Announce`] reached.
pub fn announced(printed: &str) -> Result<BTreeSet<usize>> {
    let number = |rest: &str| {
        let (number, _) = rest.split_once('>').unwrap_or_default();
        ensure!(!number.is_empty(), "an announcement is cut short");
        Ok(number.parse()?)
    };
    printed.split("<reached ").skip(1).map(number).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_changes_every_copy_of_one_switch() {
        let ptx = |last: char| format!("{PREFIX}00120{last}; {PREFIX}000300; {PREFIX}00120{last}");
        let board = Switchboard::new(ptx('0').into_bytes());
        let only_12 = |site| match site {
            12 => Setting::Remove,
            _ => Setting::Keep,
        };
        assert_eq!(board.set(only_12), ptx('1').into_bytes());
    }

    #[test]
    fn announcements_are_found_among_other_output() {
        let sites = announced("a<reached 7>b\n<reached 12><reached 7>").unwrap();
        assert_eq!(sites, [7, 12].into());
    }
}

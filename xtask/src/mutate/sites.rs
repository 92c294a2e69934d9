//! Finding the barriers and fences in the runtime's source.

use anyhow::{Context, Result, anyhow};
use devicertl_toolkit::Vendor;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// One call of a barrier or a fence, or of a function that stands for one.
#[derive(Debug)]
pub struct Site {
    /// Relative to the checkout.
    pub file: PathBuf,
    pub line: usize,
    /// The whole call, with its receiver or path.
    pub bytes: Range<usize>,
    pub text: String,
    /// Whose simulator tries it: AMD's only in a module that is compiled for nothing else.
    pub vendor: Vendor,
}

impl Site {
    pub fn place(&self) -> String {
        format!("{}:{}", self.file.display(), self.line)
    }
}

/// The sites of the crate at `root`. The back ends in `gpu` only define what the others call.
pub fn find(root: &Path) -> Result<Vec<Site>> {
    let mut sites = Vec::new();
    let mut modules = vec![(PathBuf::from("src/lib.rs"), Vendor::Nvidia)];
    while let Some((file, vendor)) = modules.pop() {
        let context = || format!("cannot read {}", file.display());
        let source = fs::read_to_string(root.join(&file)).with_context(context)?;
        let found = Found::in_source(&source).with_context(context)?;
        sites.extend(found.calls.into_iter().map(|bytes| Site {
            file: file.clone(),
            line: source[..bytes.start].matches('\n').count() + 1,
            text: source[bytes.clone()].split_whitespace().collect(),
            bytes,
            vendor,
        }));
        let folder = match file.ends_with("lib.rs") || file.ends_with("mod.rs") {
            true => file.with_file_name(""),
            false => file.with_extension(""),
        };
        for (name, is_amd_only) in found.modules.into_iter().filter(|(name, _)| name != "gpu") {
            let path = folder.join(name);
            let file = match root.join(&path).join("mod.rs").exists() {
                true => path.join("mod.rs"),
                false => path.with_extension("rs"),
            };
            modules.push((file, if is_amd_only { Vendor::Amd } else { vendor }));
        }
    }
    sites.sort_by(|a, b| (&a.file, a.bytes.start).cmp(&(&b.file, b.bytes.start)));
    Ok(sites)
}

/// What one file holds outside its tests.
#[derive(Default)]
struct Found {
    calls: Vec<Range<usize>>,
    /// The modules in other files, and whether each is for AMD only.
    modules: Vec<(String, bool)>,
}

impl Found {
    fn in_source(source: &str) -> Result<Self> {
        let mut found = Self::default();
        found.visit(source.parse().map_err(|error| anyhow!("{error}"))?);
        Ok(found)
    }

    /// Tokens reach into macros, which a syntax tree would not.
    fn visit(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for end in 1..=tokens.len() {
            match &tokens[..end] {
                [.., keyword, name, _] if is(keyword, "mod") && is(name, "tests") => {}
                [before @ .., keyword, name, end] if is(keyword, "mod") && is(end, ";") => {
                    let mut attributes = before.iter().rev().take_while(|token| !is(token, ";"));
                    let is_amd_only = attributes.any(|token| {
                        token.to_string().replace(' ', "") == r#"[cfg(target_arch="amdgpu")]"#
                    });
                    self.modules.push((name.to_string(), is_amd_only));
                }
                [before @ .., TokenTree::Group(group)] => {
                    if group.delimiter() == Delimiter::Parenthesis
                        && let Some(start) = call_start(before)
                    {
                        self.calls.push(start..group.span().byte_range().end);
                    }
                    self.visit(group.stream());
                }
                _ => {}
            }
        }
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// Shuffles and votes have `sync` in their names too, but order no memory.
fn synchronizes(name: &str) -> bool {
    let has = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
    has(&["sync", "barrier", "fence"]) && !has(&["shfl", "ballot"])
}

/// `tokens` without a final `::<..>`.
fn without_generics(tokens: &[TokenTree]) -> &[TokenTree] {
    let mut depth = 0;
    let opening = tokens.iter().rposition(|token| {
        depth += i32::from(is(token, ">")) - i32::from(is(token, "<"));
        depth == 0
    });
    match opening.map(|opening| &tokens[..=opening]) {
        Some([rest @ .., a, b, c]) if is(a, ":") && is(b, ":") && is(c, "<") => rest,
        _ => tokens,
    }
}

/// Where the call starts, if `tokens` stand before the arguments of one that synchronizes.
fn call_start(tokens: &[TokenTree]) -> Option<usize> {
    let [rest @ .., TokenTree::Ident(name)] = without_generics(tokens) else {
        return None;
    };
    if !synchronizes(&name.to_string()) || rest.last().is_some_and(|token| is(token, "fn")) {
        return None;
    }
    let (mut rest, mut start) = (rest, name.span());
    loop {
        rest = match rest {
            [rest @ .., dot] if is(dot, ".") => rest,
            [rest @ .., a, b] if is(a, ":") && is(b, ":") => rest,
            _ => return Some(start.byte_range().start),
        };
        if let [before @ .., TokenTree::Group(_)] = rest {
            rest = before;
        }
        let (segment, before) = without_generics(rest).split_last()?;
        (rest, start) = (before, segment.span());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_found_whole_and_nothing_else_is() {
        let source = r#"
            /// é team.sync();
            unsafe fn sync(self) { "G::fence(x)"; shfl_sync(1); synchronous(); }
            fn f() {
                match x { A => G::sync_block(), _ => sync_leading::<G>(self.size()) }
                unsafe { Team::<Native>::innermost(gtid.place())
                    .barrier() }
                m! { a < b && self.0.sync(); }
            }
            mod tests { fn t() { G::fence(Scope::Team); } }"#;
        let calls = Found::in_source(source).unwrap().calls.into_iter();
        let texts: Vec<String> = calls
            .map(|bytes| source[bytes].split_whitespace().collect())
            .collect();
        let expected = [
            "G::sync_block()",
            "sync_leading::<G>(self.size())",
            "Team::<Native>::innermost(gtid.place()).barrier()",
            "self.0.sync()",
        ];
        assert_eq!(texts, expected);
    }

    #[test]
    fn modules_are_followed_except_tests() {
        let source = r#"#[cfg(target_arch = "amdgpu")] pub mod a; mod b; #[cfg(test)] mod tests;"#;
        let modules = Found::in_source(source).unwrap().modules;
        assert_eq!(modules, [("a".into(), true), ("b".into(), false)]);
    }

    /// A barrier in a file that the walk misses would never be removed.
    #[test]
    fn the_runtime_has_sites_in_each_layer() {
        let sites = find(crate::project().root()).unwrap();
        for layer in ["abi", "collective", "kernel", "libc", "openmp"] {
            let folder = Path::new("src").join(layer);
            let is_inside = |site: &Site| site.file.starts_with(&folder);
            assert!(sites.iter().any(is_inside), "{layer}");
        }
        assert!(sites.iter().any(|site| site.vendor == Vendor::Amd));
    }
}

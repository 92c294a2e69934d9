//! Embeds the sources of the runtime and the simulator, so that the command needs no checkout.
//!
//! `sources/` mirrors the workspace with links, which `cargo package` turns into copies. The
//! manifests have other names there, because cargo leaves out a folder that holds a `Cargo.toml`.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};
use toml_edit::{Array, DocumentMut, value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=sources");
    let mut files = Vec::new();
    collect(Path::new("sources"), &mut files)?;
    files.sort();

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut table = String::new();
    for (index, (name, bytes)) in files.iter().enumerate() {
        fs::write(out.join(index.to_string()), bytes)?;
        table += &format!("({name:?}, include_bytes!(\"{index}\")),\n");
    }
    fs::write(out.join("sources.rs"), format!("&[{table}]"))?;

    let mut hasher = DefaultHasher::new();
    files.hash(&mut hasher);
    println!("cargo::rustc-env=SOURCES_KEY={:016x}", hasher.finish());
    Ok(())
}

fn collect(folder: &Path, files: &mut Vec<(PathBuf, Vec<u8>)>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.strip_prefix("sources")?;
        if path.is_dir() {
            collect(&path, files)?;
        } else if path.ends_with("manifest.toml") {
            let manifest = library_only(&fs::read_to_string(&path)?)?;
            files.push((name.with_file_name("Cargo.toml"), manifest.into()));
        } else if path.ends_with("lock.toml") {
            files.push((name.with_file_name("Cargo.lock"), fs::read(&path)?));
        } else {
            files.push((name.to_owned(), fs::read(&path)?));
        }
    }
    Ok(())
}

/// The manifest without what refers to files that are not embedded.
fn library_only(manifest: &str) -> Result<String> {
    let mut manifest: DocumentMut = manifest.parse()?;
    for section in ["dev-dependencies", "test", "example", "bench"] {
        manifest.remove(section);
    }
    if let Some(workspace) = manifest.get_mut("workspace") {
        workspace["members"] = value(Array::from_iter(["tools/*"]));
    }
    Ok(manifest.to_string())
}

//! Any text either loads or is refused at one of its lines.
#![no_main]

use ptxsim::{Device, Options, Source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The driver makes text of an image in the same way.
    let text = String::from_utf8_lossy(bytes);
    // A form feed separates files, so that the linker has several to join.
    let sources: Vec<_> = text
        .split('\x0c')
        .map(|text| Source { name: "x", text })
        .collect();
    let mut device = Device::new(Options::default());
    match device.load(&sources) {
        Ok(module) => {
            let is_name = |c: char| c.is_ascii_alphanumeric() || "_$%".contains(c);
            for kernel in text
                .split(|c| !is_name(c))
                .filter_map(|name| module.kernel(name))
            {
                std::hint::black_box((kernel.max_threads(), kernel.static_shared_bytes()));
            }
            device.unload(module);
        }
        Err(error) => {
            let lines = 1..=text.split('\n').count();
            assert!(lines.contains(&(error.line as usize)), "{error}");
        }
    }
});

//! What stops a kernel with or without the checker, and what the host may ask for.

use std::ptr::NonNull;

use ptxsim::{Device, Launch, MAX_DEVICE_BYTES, MAX_SHARED_BYTES, MemoryError, Options};

use crate::support::{Test, kernel, load};

const HEAP: &str =
    ".extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func free(.param .b64 p);";

#[test]
fn each_space_has_its_own_addresses() {
    let test = Test::plain(1, 1).declare(".shared .u32 a[2], b[2]; .const .u32 c; .global .u32 g;");
    let cases = [
        ("ld.shared.u32 %r0, [%data];", "no shared address"),
        ("ld.local.u32 %r0, [%data];", "no local address"),
        (
            "cvta.shared.u64 %d0, a; ld.global.u32 %r0, [%d0];",
            "no global address",
        ),
        (
            "mov.u64 %d0, g; ld.const.u32 %r0, [%d0];",
            "no constant address",
        ),
        ("mov.u64 %d0, a; ld.u32 %r0, [%d0];", "unmapped address"),
        (
            "cvta.const.u64 %d0, c; st.u32 [%d0], 1;",
            "constant c, which is read-only",
        ),
        (
            "st.shared.u32 [b], 1; st.shared.u32 [a+8], 1;",
            "offset 8 of the 8-byte shared variable a",
        ),
        (
            "st.shared.u32 [a], 1; st.shared.u32 [b-4], 1;",
            "offset -4 of the 8-byte shared variable b",
        ),
    ];
    for (body, text) in cases {
        test.reports(&["out-of-bounds access", text], body);
    }
}

#[test]
fn a_widened_load_reads_only_the_bytes_that_it_uses() {
    let test = Test::checked(1, 1)
        .declare(".global .align 16 .u8 x[11] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};");
    let load = |mask: &str, offset: u32| {
        format!(
            r#"mov.u64 %d0, x; .pragma "used_bytes_mask {mask}";
               ld.global.v2.b64 {{%d0, %d1}}, [%d0+{offset}]; st.v2.b64 [%data], {{%d0, %d1}};"#
        )
    };
    let data = test.passes(&load("0x7ff", 0)).data;
    assert_eq!(
        (data[0], data[1] & 0xff_ffff),
        (0x0807_0605_0403_0201, 0x0b_0a09)
    );
    test.reports(&["out-of-bounds", "offset 11"], &load("4095", 0));
    test.reports(&["misaligned", "aligned to 16"], &load("1", 8));
    let twice = load("0x7ff", 0) + "ld.global.v2.b64 {%d0, %d1}, [x];";
    test.reports(&["out-of-bounds", "16 bytes"], &twice);
}

#[test]
fn endless_printing_is_stopped() {
    // The format is "%65536d".
    let test = Test::plain(1, 32).declare(
        ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 v);
         .global .u8 wide[] = {37, 54, 53, 53, 51, 54, 100, 0};",
    );
    test.reports(
        &["too much output", "limit of 268435456"],
        "cvta.global.u64 %d0, wide; AGAIN: call (%r0), vprintf, (%d0, %data); bra AGAIN;",
    );
}

#[test]
fn a_report_names_the_thread_the_source_line_and_the_calls() {
    let declarations = ".file 1 \"r\\303\\251sum\\303\\251 1.c\"\n.func poke(.reg .b64 %at) {\n.loc 1 12 5\nst.u32 [%at], 1; }";
    let texts = [
        "thread 32 of block 1 wrote 4 bytes",
        "at résumé 1.c:12:5 in poke (0.ptx:7)",
        "called from test",
    ];
    Test::plain(2, 33)
        .declare(declarations)
        .reports(&texts, "add.u64 %d0, %mine, 8; call poke, (%d0);");
}

#[test]
fn the_stack_and_the_call_depth_are_bounded() {
    let recursive =
        |frame: &str| Test::plain(1, 1).declare(&format!(".func down() {{ {frame} call down; }}"));
    recursive(".local .u8 frame[100];")
        .reports(&["stack overflow", "stack limit at 1024"], "call down;");
    recursive("").reports(&["stack overflow", "4096 open calls"], "call down;");
    Test::plain(1, 1).reports(&["stack overflow"], "alloca.u64 %d0, -1;");
    Test::plain(1, 1).passes("alloca.u64 %d0, 1024; st.local.u8 [%d0+1023], 1;");
}

#[test]
fn impossible_instructions_stop_the_kernel() {
    let cases = [
        (
            "shape: .callprototype _ (); call %data, shape;",
            "no function",
        ),
        (
            "cases: .branchtargets A; A: brx.idx 1, cases;",
            "entry 1 of a table of 1",
        ),
        ("barrier.sync 16;", "barrier 16"),
        ("barrier.sync 1, 5;", "for 5 threads"),
        (
            ".local .u32 own; cvta.local.u64 %d0, own; red.add.u32 [%d0], 1;",
            "atomic instruction on local memory",
        ),
    ];
    for (body, text) in cases {
        Test::plain(1, 1).reports(&["illegal instruction", text], body);
    }
}

#[test]
fn the_heap_runs_out_and_recovers() {
    let body = "call (%d0), malloc, (0x600000); call (%d1), malloc, (0x600000); call free, (%d0);
                call (%d2), malloc, (0x600000); st.v2.u64 [%data], {%d1, %d2};";
    let data = Test::plain(1, 1).declare(HEAP).passes(body).data;
    assert!(data[0] == 0 && data[1] != 0);
    Test::plain(1, 1).declare(HEAP).reports(
        &["invalid free", "malloc did not return"],
        "call free, (%data);",
    );
}

#[test]
fn a_launch_must_fit_the_kernel_and_the_device() {
    let mut device = Device::new(Options::default());
    let module = load(
        &mut device,
        &[".entry k(.param .u8 a, .param .u64 b) .maxntid 8, 8 {}"],
    )
    .unwrap();
    let fine = Launch {
        grid: [1; 3],
        block: [64, 1, 1],
        dynamic_shared: MAX_SHARED_BYTES,
        arguments: &[0; 16],
    };
    let mut outcome = |launch| {
        device
            .launch(&module.kernel("k").unwrap(), &launch)
            .map_err(|error| error.to_string())
    };
    assert!(outcome(fine).is_ok());
    let cases = [
        (
            Launch {
                grid: [1, 0, 1],
                ..fine
            },
            "grid",
        ),
        (
            Launch {
                grid: [1 << 30, 8, 1],
                ..fine
            },
            "grid",
        ),
        (
            Launch {
                block: [13, 5, 1],
                ..fine
            },
            "the kernel takes 64",
        ),
        (
            Launch {
                dynamic_shared: MAX_SHARED_BYTES + 1,
                ..fine
            },
            "shared memory",
        ),
        (
            Launch {
                arguments: &[0; 9],
                ..fine
            },
            "the kernel takes 16",
        ),
    ];
    for (launch, text) in cases {
        assert!(outcome(launch).unwrap_err().contains(text));
    }
}

#[test]
fn the_host_stays_inside_allocations() {
    let mut device = Device::new(Options::default());
    let address = device.alloc(10).unwrap();
    assert_eq!(device.allocation(address + 9), Some(address..address + 10));
    assert_eq!(
        device.bytes(address + 4, 7),
        Err(MemoryError::InvalidAddress(address + 4))
    );
    assert_eq!(
        [address + 1, address, address].map(|at| device.free(at).is_ok()),
        [false, true, false]
    );
    assert_eq!(
        device.alloc(MAX_DEVICE_BYTES as usize + 1),
        Err(MemoryError::Exhausted(MAX_DEVICE_BYTES + 1))
    );
}

#[test]
fn host_memory_is_reached_only_when_mapped_or_shared() {
    static CONSTANT: u64 = 5;
    let mut device = Device::new(Options {
        check: true,
        ..Options::default()
    });
    let module = load(
        &mut device,
        &[&kernel("ld.u64 %d0, [%data]; red.add.u64 [%d0], 1;")],
    )
    .unwrap();
    let increment = |device: &mut Device, target: *const u64| {
        let test = Test::plain(1, 1).data(vec![target.expose_provenance() as u64]);
        test.launch(device, &module)
            .map(drop)
            .map_err(|report| report.to_string())
    };
    let mut counter = 0u64;
    let pointer = NonNull::from(&mut counter);
    assert!(
        increment(&mut device, pointer.as_ptr())
            .unwrap_err()
            .contains("which is host memory")
    );

    // SAFETY: `counter` outlives the device's use of it, and is read only after the launches.
    unsafe { device.map_host(pointer.cast(), 8) }.unwrap();
    assert_eq!(increment(&mut device, pointer.as_ptr()), Ok(()));
    device.unmap_host(pointer.cast()).unwrap();
    assert!(increment(&mut device, pointer.as_ptr()).is_err());

    // SAFETY: the kernel can change only `counter`, since `CONSTANT` is on a read-only page.
    unsafe { device.reach_host_memory() };
    assert_eq!(increment(&mut device, pointer.as_ptr()), Ok(()));
    assert!(
        increment(&mut device, &CONSTANT)
            .unwrap_err()
            .contains("read-only")
    );
    assert_eq!(counter, 2);
}

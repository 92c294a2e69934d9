//! Launches that would race or overrun, if nothing ordered or refused them. None uses `unsafe`.
//!
//! Under the checker, the simulator runs each stream as late as it may.
#![forbid(unsafe_code)]

// RUN: streams
// RUN: refusals
// RUN: chain
// PRINTS: Link(Cell { value: Some(Link(Cell { value: Some(Link(Cell { value: None })) })) })
// RUN: ring
// STOPS: a thread's stack is full: formatting nests too deeply
// RUN: nested
// STOPS: the launch has other blocks than the kernel's `#[block]`

use cudarc::driver::sys::CUlimit::CU_LIMIT_STACK_SIZE;
use devicertl::launch::{Buffer, Error, Gpu, Result, Size};
use test_kernels::safety::{self as kernels, BINS, FACTORS, STALE};

fn open() -> Result<Gpu> {
    Gpu::open(0, include_str!(concat!(env!("OUT_DIR"), "/safety.ptx")))
}

fn copy(gpu: &Gpu, from: &Buffer<u32>, to: &mut Buffer<u32>) -> Result<()> {
    kernels::copy::launch(gpu, Size::blocks(1), from, to)
}

/// Each case has a `Gpu` of its own, a buffer that holds 1, and one that must end up with it.
fn streams() -> Result<()> {
    type Case = fn(&Gpu, Buffer<u32>, &mut Buffer<u32>) -> Result<()>;
    let cases: [(_, Case); _] = [
        ("a dropped fork", |gpu, x, y| copy(&gpu.fork()?, &x, y)),
        ("a write after two readers", |gpu, mut x, y| {
            let (side, other, two) = (gpu.fork()?, gpu.fork()?, gpu.upload(&[2])?);
            copy(&side, &x, y)?;
            copy(&other, &x, &mut other.zeros(1)?)?;
            copy(&other, &two, &mut x)?;
            other.synchronize()
        }),
        ("a free after two readers", |gpu, x, y| {
            let side = gpu.fork()?;
            let (mut own, mut unused) = (side.zeros(1)?, gpu.zeros(1)?);
            copy(&side, &x, &mut own)?;
            copy(gpu, &x, &mut unused)?;
            drop(x);
            gpu.synchronize()?;
            copy(gpu, &own, y)
        }),
        ("a second module", |_, x, y| copy(&open()?.fork()?, &x, y)),
        ("two other modules", |gpu, x, y| {
            let (first, second, mut middle) = (open()?.fork()?, open()?.fork()?, gpu.zeros(1)?);
            copy(&first, &x, &mut middle)?;
            copy(&second, &middle, y)?;
            second.synchronize()
        }),
        ("cudarc's own fill", |gpu, _, y| {
            let (side, mut late) = (open()?.fork()?, gpu.zeros(1)?);
            gpu.stream().memcpy_htod(&[1], &mut late)?;
            copy(&side, &late, y)
        }),
        ("more uses than the ledger keeps", |gpu, x, y| {
            let (sides, mut chain) = ([gpu.fork()?, gpu.fork()?], vec![x]);
            for step in 0..100 {
                let mut next = sides[step % 2].zeros(1)?;
                copy(&sides[step % 2], &chain[step], &mut next)?;
                chain.push(next);
            }
            copy(gpu, &chain[100], y)
        }),
    ];
    for (name, case) in cases {
        let gpu = open()?;
        let mut y = gpu.zeros(1)?;
        case(&gpu, gpu.upload(&[1])?, &mut y)?;
        assert_eq!(gpu.download(&y)?, [1], "{name}");
    }

    // A launch that is still in a stream keeps the old value of a constant.
    let gpu = open()?;
    let (side, one) = (gpu.fork()?, Size::blocks(1));
    let mut values = side.upload(&[1, 1])?;
    kernels::scale::launch(&side, one, &mut values)?;
    gpu.set_constant(&FACTORS, &[10, 100])?;
    kernels::scale::launch(&side, one, &mut values)?;
    assert_eq!(gpu.download(&values)?, [20, 300]);
    Ok(())
}

fn refusals() -> Result<()> {
    let (gpu, one) = (open()?, Size::blocks(1));
    let view = || {
        gpu.module()
            .get_global("__devicertl_signature_copy", gpu.stream())
    };
    let (mut first, second) = (view()?, view()?);
    let (low, high) = (second.slice(..4), second.slice(4..));
    kernels::shift::launch(&gpu, one, &low, &low, &mut first.slice_mut(4..))?;
    let stream = gpu.stream();
    kernels::same_fields::launch(&gpu, one, &stream.null()?)?;
    for (outcome, reason) in [
        (
            kernels::shift::launch(&gpu, one, &low, &high, &mut first.slice_mut(7..)),
            "`to` needs memory that does not overlap `also_from`",
        ),
        (
            kernels::other_length::launch(&gpu, one, &mut gpu.zeros(BINS)?),
            "other parameters",
        ),
        (
            kernels::other_element::launch(&gpu, one, &gpu.zeros(1)?),
            "other parameters",
        ),
        (
            kernels::other_struct::launch(&gpu, one, &stream.null::<kernels::Table>()?),
            "other parameters",
        ),
        (
            kernels::other_field::launch(&gpu, one, &stream.null()?),
            "other parameters",
        ),
        (
            kernels::other_order::launch(&gpu, one, &mut stream.null()?),
            "other parameters",
        ),
        (
            gpu.set_constant(&STALE, &[1; BINS]),
            "another type for `STALE`",
        ),
    ] {
        let is_right = matches!(&outcome, Err(Error::Refused(text)) if text.contains(reason));
        assert!(is_right, "{outcome:?} instead of {reason}");
    }
    Ok(())
}

fn nested() -> Result<()> {
    let gpu = open()?;
    let mut values = gpu.zeros(1)?;
    kernels::calls_narrow::launch(&gpu, Size::new(1, 32), &mut values)?;
    assert_eq!(gpu.download(&values)?, [32]);
    kernels::calls_narrow::launch(&gpu, Size::new(1, 64), &mut values)?;
    gpu.synchronize()
}

/// Only a kernel that calls through pointers has the stack raised.
fn print_chain(is_ring: bool) -> Result<()> {
    let gpu = open()?;
    let stack_bytes = || gpu.stream().context().get_limit(CU_LIMIT_STACK_SIZE);
    let usual = stack_bytes()?;
    copy(&gpu, &gpu.zeros(1)?, &mut gpu.zeros(1)?)?;
    assert_eq!(stack_bytes()?, usual);
    kernels::print_chain::launch(&gpu, Size::new(2, 40), is_ring)?;
    gpu.synchronize()?;
    assert!(stack_bytes()? > usual);
    Ok(())
}

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("streams") => streams(),
        Some("refusals") => refusals(),
        Some("nested") => nested(),
        Some("chain") => print_chain(false),
        Some("ring") => print_chain(true),
        _ => panic!("the argument is `streams`, `refusals`, `nested`, `chain` or `ring`"),
    }
}

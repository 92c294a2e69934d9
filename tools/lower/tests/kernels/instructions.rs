// Kernels whose PTX must have, or lack, each of some texts.
use devicertl::atomic::{Atomic, Ordering::*, Scope};
use devicertl::math::Float;
use devicertl::mma::{Accumulator, FragmentA, FragmentB};
use devicertl::tile::{AlignedMatrix, Pipeline, Tile};
use devicertl::*;
use half::{bf16, f16};

panic_handler!();

#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Four([f32; 4]);

kernel! { pub fn copy(from: &[Four], to: Out<Four>, zeros: Out<Four>) {
    // HAS: ld.global.nc.v4.b32 | st.global.v4.b32
    // LACKS: ld.global.nc.b | st.global.b
    for (i, to) in to { *to = from[i] }
    for (_, zero) in zeros { *zero = Four::default() }
} }

kernel! { #[block(32, 4)] pub fn fixed_block() {} } // HAS: .reqntid 32, 4, 1

kernel! { pub unsafe fn assumed_block(x: &[u32]) { // HAS: .reqntid 96, 1, 1
    assert!(x.len() > 1);
    unsafe { thread::assume_block_dim(96) };
} }

kernel! { pub unsafe fn sometimes_assumed(is_wide: bool) { // LACKS: .reqntid
    if is_wide { unsafe { thread::assume_block_dim(256) } }
} }

kernel! { pub fn count(counter: &Atomic<u32>, cores: &core::sync::atomic::AtomicU32) {
    // HAS: atom.global.add.u32
    // LACKS: atom.relaxed | atom.add
    // LACKS: isspacep | fence | membar
    counter.fetch_add(1, Relaxed, Scope::Team);
    core::sync::atomic::compiler_fence(SeqCst);
    cores.fetch_add(1, Relaxed);
} }

kernel! { #[block(256)] pub fn count_in_shared(keys: &[u8; 256], sums: &[Atomic<f32>; 256], least: &Atomic<i64>) {
    // HAS: atom.shared.add.u32 | atom.global.add.f32 | atom.global.min.s64
    // LACKS: .cas | isspacep
    let (team, own) = (Team::current(), thread::thread_idx_x() as usize);
    let counts = team.share_atomically(Tile::<[u32; 256]>::new(team).fill(|_| 0));
    counts[keys[own] as usize].fetch_add(1, Relaxed, Scope::Team);
    sums[own].fetch_add(team.publish(counts)[own] as f32, Relaxed, Scope::Device);
    least.fetch_min(-(own as i64), Relaxed, Scope::Device);
} }

kernel! { #[block(256)] pub fn in_place(y: Out<Four>) {
    // HAS: ld.global.v4.b32 | st.global.v4.b32
    // LACKS: ld.global.b | st.global.b
    for (_, y) in y { for lane in 0..4 { y.0[lane] += 1.0 } }
} }

kernel! { #[block(256)] pub fn flags(x: &[f32], offsets: Scan<u32>) { // LACKS: .local
    let x = &x[..offsets.len()];
    offsets.exclusive(0, |i| (x[i] > 0.0) as u32, |a, b| a + b);
} }

constant! { static WEIGHTS: [f32; 100] = [1.0; 100]; }

kernel! {
    pub fn unrolled(x: &[f32; 100], sum: &Atomic<f32>) {
        // HAS: ld.const | +396]
        // LACKS: bra
        for i in 0..100 {
            work::unroll();
            sum.fetch_add(x[i] / WEIGHTS[i], Relaxed, Scope::Device);
        }
    }

    pub fn rolled(x: &[f32; 4], sum: &Atomic<f32>) { // HAS: "nounroll" | bra
        for x in x {
            work::unroll_by::<1>();
            sum.fetch_add(*x, Relaxed, Scope::Device);
        }
    }

    #[block(64)]
    pub fn in_few_registers() { thread::fit_blocks::<8>() } // HAS: .minnctapersm 8

    #[block(32)]
    pub fn tensor_cores(x: Matrix<bf16>, out: Tiles<f32, 16, 8>) {
        // HAS: cp.async.cg.shared.global | cp.async.wait_group 1 | ldmatrix.sync.aligned.m8n8.x4.trans.shared | mma.sync.aligned.m16n8k16.row.col.f32.bf16
        // LACKS: shfl | ld.shared | isspacep
        let (team, x, mut sums) = (Team::current(), AlignedMatrix::new(x), Accumulator::ZERO);
        let (warp, mut pipeline) = (team.warp(), Pipeline::<[[bf16; 16]; 16], 3>::new(team));
        pipeline.run(out.height(), |step| x.window(step, 0), |_, tile| {
            sums = sums.plus_product(warp, FragmentA::load(warp, tile, 0, 0), FragmentB::load_pair(warp, tile, 0, 0)[0]);
        });
        for tile in out { tile.fragments(team).for_each(&[[sums]], |out, sum| *out = sum) }
    }

    #[block(32)]
    pub fn match_and_redux(out: Scatter<u32>) { // HAS: match.any.sync | redux.sync.add | redux.sync.min.s32
        let warp = Team::current().warp();
        out.write(warp.min(warp.lane() as i32 - 3) as usize, warp.sum(warp::LaneMask::count(warp.match_any(warp.lane() / 3))));
    }
}

kernel! { pub fn halves(x: &[f16], y: Out<f16>) {
    // HAS: add.rn.f16 | mul.rn.f16 | fma.rn.f16 | setp.lt.f16 | cvt.f32.f16 | cvt.rn.f16.f32
    for (i, y) in y { if x[i] < *y { *y = (x[i] * *y + *y).mul_add(x[i], *y).exp() } }
} }

kernel! { pub fn brain_floats(x: &[bf16], y: Out<bf16>) {
    // HAS: add.rn.bf16 | mul.rn.bf16 | fma.rn.bf16 | setp.lt.bf16 | cvt.rn.bf16.f32
    for (i, y) in y { if x[i] < *y { *y = (x[i] * *y + *y).mul_add(x[i], *y).exp() } }
} }

kernel! { pub fn singles(values: Out<f32>) {
    // LACKS: f64 | call
    macro_rules! chain {
        ($x:ident: $($name:ident($($operand:expr)?))*) => { $(*$x = $x.$name($($operand)?) + *$x;)* };
    }
    for (i, x) in values {
        let y = i as f32;
        chain!(x: rsqrt() round() fract() cbrt() hypot(y) powf(y) powi(i as i32) exp() exp2() exp_m1() ln() ln_1p() log2()
            log10() log(y) sin() cos() tan() asin() acos() atan() atan2(y) sinh() cosh() tanh() asinh() acosh() atanh() erf()
            gamma());
    }
} }

kernel! { pub fn singles_of_libraries(values: Out<f32>) {
    // LACKS: f64
    values.for_each(|(i, x)| *x = x.erfc().rem_euclid(i as f32).div_euclid(*x));
} }

kernel! { pub fn every_panic(x: &[u32], at: usize, out: Out<u32>) { // LACKS: 4core3fmt
    assert_eq!(x.len(), out.len(), "{at} is wrong");
    let part = &x[at..][..3];
    let small = u8::try_from(part[at]).unwrap();
    let next = x.get(at + 9).expect("no more").checked_sub(1).unwrap();
    if next == 7 { panic!("{small} and {next}") }
    out.for_each(|(i, out)| *out = x[i] / next + x.split_at(at).1.chunks(i).len() as u32);
} }

#[repr(C, packed)]
struct Packed(u8, &'static u32);
static PACKED: Packed = Packed(1, &7);

kernel! { pub fn unaligned_pointer(out: Out<usize>) { // HAS: PACKED
    out.for_each(|(_, out)| *out = (&raw const PACKED).addr());
} }

pub trait Sides<const A: usize, const B: usize> {}
impl Sides<2, 3> for u32 {}

kernel! {
    #[cfg(false)]
    pub fn absent() {}

    #[instance(bounded_u32, T = u32)]
    pub fn bounded<T>(_value: T) where T: Sides<{ 1 + 1 }, { 1 + 2 }>, {}

    #[block(7)]
    pub fn after_others() {} // HAS: .reqntid 7
}

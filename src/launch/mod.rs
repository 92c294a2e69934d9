//! Starts kernels on an NVIDIA GPU, through `cudarc`.
//!
//! [`kernel!`](crate::kernel!) gives each kernel a `launch`. It takes a [`Gpu`], a [`Size`] and an
//! [`Argument`] for each parameter, and is `unsafe` only if the kernel is. It returns when the
//! launch is in the stream.
//!
//! ```no_run
//! use devicertl::launch::{Gpu, Result, Size};
//! use devicertl::{Out, kernel};
//!
//! kernel! {
//!     pub fn axpy(a: f32, x: &[f32], y: Out<f32>) {
//!         y.for_each(|(i, y)| *y += a * x[i]);
//!     }
//! }
//!
//! fn run(ptx: &str) -> Result<Vec<f32>> {
//!     let gpu = Gpu::open(0, ptx)?;
//!     let (x, mut y) = (gpu.upload(&[1.0; 1000])?, gpu.zeros(1000)?);
//!     axpy::launch(&gpu, Size::covering(1000), 2.0, &x, &mut y)?;
//!     gpu.download(&y)
//! }
//! ```
//!
//! A missing argument does not compile:
//!
//! ```compile_fail,E0061
//! # use devicertl::{Out, launch::*};
//! # devicertl::kernel! { pub fn axpy(a: f32, x: &[f32], y: Out<f32>) {} }
//! # fn run(gpu: &Gpu, x: &Buffer<f32>, y: &mut Buffer<f32>) {
//! axpy::launch(gpu, Size::blocks(1), x, y);
//! # }
//! ```
//!
//! Nor does a value or a buffer of another type:
//!
//! ```compile_fail,E0277
//! # use devicertl::{Out, launch::*};
//! # devicertl::kernel! { pub fn axpy(a: f32, x: &[f32], y: Out<f32>) {} }
//! # fn run(gpu: &Gpu, x: &Buffer<f32>, y: &mut Buffer<f32>) {
//! axpy::launch(gpu, Size::blocks(1), 2.0f64, x, y);
//! # }
//! ```
//!
//! ```compile_fail,E0277
//! # use devicertl::{Out, launch::*};
//! # devicertl::kernel! { pub fn axpy(a: f32, x: &[f32], y: Out<f32>) {} }
//! # fn run(gpu: &Gpu, x: &Buffer<u32>, y: &mut Buffer<f32>) {
//! axpy::launch(gpu, Size::blocks(1), 2.0, x, y);
//! # }
//! ```
//!
//! Nor an input in the host's memory:
//!
//! ```compile_fail,E0277
//! # use devicertl::{Out, launch::*};
//! # devicertl::kernel! { pub fn axpy(a: f32, x: &[f32], y: Out<f32>) {} }
//! # fn run(gpu: &Gpu, x: &'static [f32], y: &mut Buffer<f32>) {
//! axpy::launch(gpu, Size::blocks(1), 2.0, x, y);
//! # }
//! ```
//!
//! Nor an output that is also an input:
//!
//! ```compile_fail,E0502
//! # use devicertl::{Out, launch::*};
//! # devicertl::kernel! { pub fn axpy(a: f32, x: &[f32], y: Out<f32>) {} }
//! # fn run(gpu: &Gpu, mut y: Buffer<f32>) {
//! axpy::launch(gpu, Size::blocks(1), 2.0, &y, &mut y);
//! # }
//! ```
//!
//! Nor an unsafe kernel's launch without its promise:
//!
//! ```compile_fail,E0133
//! # use devicertl::{Slot, launch::*};
//! # devicertl::kernel! { pub unsafe fn fill(y: &[Slot<f32>]) {} }
//! # fn run(gpu: &Gpu, y: &mut Buffer<f32>) {
//! fill::launch(gpu, Size::blocks(1), y);
//! # }
//! ```

mod argument;
mod call;
mod error;
mod gpu;
mod ledger;
mod size;

pub use argument::{Argument, Shared};
#[doc(hidden)]
pub use call::Call;
pub use cudarc;
pub use error::{Error, Result};
pub use gpu::Gpu;
pub use size::Size;

/// An array in a GPU's memory. Its views serve as arguments too.
pub type Buffer<T> = cudarc::driver::CudaSlice<T>;

/// Defines the type that has a kernel's name, and its `launch`.
#[doc(hidden)]
#[macro_export]
macro_rules! __launcher {
    (@type $visibility:vis $name:ident $function:ident) => {
        #[doc = ::core::concat!("Launches [`", ::core::stringify!($function), "()`] on a GPU.")]
        #[allow(dead_code, non_camel_case_types)]
        #[derive(Debug)]
        $visibility enum $name {}
    };
    (@function $kernel:ident $signature:ident [$($safety:tt)?] ($($name:ident: $type:ty),*)) => {
        impl $kernel {
            /// Puts a launch of the kernel in the stream of `gpu`.
            $(
                #[doc = ::core::concat!("\n# Safety\nThe kernel is `", ::core::stringify!($safety), "`, and says what it asks for.")]
            )?
            #[allow(clippy::missing_safety_doc, unused_mut)]
            pub $($safety)? fn launch(
                gpu: &$crate::launch::Gpu,
                size: $crate::launch::Size,
                $(mut $name: impl $crate::launch::Argument<fn($type)>,)*
            ) -> $crate::launch::Result<()> {
                let mut call = $crate::launch::Call::new::<($($type,)*)>(gpu, $signature, size)?;
                $($crate::launch::Argument::pass(&mut $name, call.parameter(::core::stringify!($name)))?;)*
                // SAFETY: each argument is of its parameter's kind, and has checked itself.
                unsafe { call.launch() }
            }
        }
    };
}

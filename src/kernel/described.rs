//! Types whose fields a launch compares. Stable Rust has no way to see into any other.

use super::signature::Signature;
use crate::Slot;

/// Defines structs and enums that a launch compares with the PTX's field by field.
///
/// The host and the device each compile a kernel crate, and a feature or an old PTX file can give
/// them different ideas of a type. Of a type that is defined here, the names, types and order of
/// the fields must agree, or the variants and their numbers. Of any other a launch sees the name,
/// the size, the alignment, and whether all bytes are a value of it.
///
/// ```
/// devicertl::described! {
///     #[repr(u32)]
///     #[derive(Clone, Copy)]
///     pub enum Charge { Neutral, Positive = 4 }
///
///     #[repr(C)]
///     #[derive(Clone, Copy)]
///     pub struct Particle {
///         pub position: [f32; 3],
///         pub charge: Charge,
///     }
/// }
/// ```
///
/// The types have no generic parameters, and the variants no fields.
#[macro_export]
macro_rules! described {
    () => {};
    ($(#[$($attribute:tt)*])* $visibility:vis struct $name:ident {
        $($(#[$($own:tt)*])* $access:vis $field:ident: $type:ty),* $(,)?
    } $($rest:tt)*) => {
        $(#[$($attribute)*])* $visibility struct $name { $($(#[$($own)*])* $access $field: $type),* }
        $crate::__description! { [$([$($attribute)*])*] $name $([$([$($own)*])*] $field: $type = 0;)* }
        $crate::described! { $($rest)* }
    };
    ($(#[$($attribute:tt)*])* $visibility:vis struct $name:ident (
        $($(#[$($own:tt)*])* $access:vis $type:ty),* $(,)?
    ); $($rest:tt)*) => {
        $(#[$($attribute)*])* $visibility struct $name($($(#[$($own)*])* $access $type),*);
        $crate::__description! { [$([$($attribute)*])*] $name $([$([$($own)*])*] _: $type = 0;)* }
        $crate::described! { $($rest)* }
    };
    ($(#[$($attribute:tt)*])* $visibility:vis enum $name:ident {
        $($(#[$($own:tt)*])* $variant:ident $(= $number:expr)?),* $(,)?
    } $($rest:tt)*) => {
        $(#[$($attribute)*])* $visibility enum $name { $($(#[$($own)*])* $variant $(= $number)?),* }
        $crate::__description! {
            [$([$($attribute)*])*] $name $([$([$($own)*])*] $variant: () = $name::$variant as u64;)*
        }
        $crate::described! { $($rest)* }
    };
}

/// Implements [`Described`] from the name, the type and the number of each field or variant.
#[doc(hidden)]
#[macro_export]
macro_rules! __description {
    ($attributes:tt $name:ident $($own:tt $member:tt: $type:ty = $number:expr;)*) => {
        $crate::__if_configured! { $attributes
            #[allow(unused)]
            impl $crate::__private::Described for $name {
                const FIELDS: u64 = {
                    use $crate::__private::OtherForms as _;
                    let mut signature = $crate::__private::Signature::new("", "");
                    $($crate::__if_configured! { $own
                        signature = signature
                            .with_text(::core::stringify!($member: $type))
                            .with_type::<$type>(<$crate::__private::Probe<$type>>::FIELDS)
                            .with($number);
                    })*
                    signature.digest
                };
            }
        }
    };
}

/// Keeps the code if each `cfg` among the attributes holds.
#[doc(hidden)]
#[macro_export]
macro_rules! __if_configured {
    ([] $($code:tt)*) => { $($code)* };
    ([[cfg $condition:tt] $($left:tt)*] $($code:tt)*) => {
        #[cfg $condition]
        $crate::__if_configured! { [$($left)*] $($code)* }
    };
    // Several lines at a time, so that a long comment stays within the recursion limit.
    ([[doc $($a:tt)*] [doc $($b:tt)*] [doc $($c:tt)*] [doc $($d:tt)*] $($left:tt)*] $($code:tt)*) => {
        $crate::__if_configured! { [$($left)*] $($code)* }
    };
    ([$other:tt $($left:tt)*] $($code:tt)*) => { $crate::__if_configured! { [$($left)*] $($code)* } };
}

/// A type of which more is known than its layout.
pub trait Described {
    /// A digest of what it is made of.
    const FIELDS: u64;
}

/// A field may have these behind an alias.
macro_rules! primitives {
    ($($type:ty),*) => {$(
        impl Described for $type {
            const FIELDS: u64 = Signature::new("", stringify!($type)).digest;
        }
    )*};
}

primitives!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);
primitives!(f32, f64, bool, char);
#[cfg(feature = "half")]
primitives!(half::f16, half::bf16);

impl<T: Described, const N: usize> Described for [T; N] {
    const FIELDS: u64 = Signature::new("", "").with(T::FIELDS).with(N as u64).digest;
}

impl<T: Described> Described for Slot<T> {
    const FIELDS: u64 = T::FIELDS;
}

#[cfg(test)]
#[allow(dead_code)]
mod tests {
    use std::collections::HashSet;

    use super::Described;

    /// The digest of the type `T` in some definitions.
    macro_rules! digest {
        ($($definitions:tt)*) => {{
            type Single = f32;
            described! { $($definitions)* }
            T::FIELDS
        }};
    }

    #[test]
    fn types_of_one_name_and_size_differ_by_their_fields() {
        let aliased = {
            type Single = u32;
            described! { struct T { a: Single, b: u32 } }
            T::FIELDS
        };
        let digests = [
            aliased,
            digest!(
                struct T {
                    a: Single,
                    b: u32,
                }
            ),
            digest!(
                struct T {
                    a: f32,
                    b: u32,
                }
            ),
            digest!(
                struct T {
                    b: u32,
                    a: f32,
                }
            ),
            digest!(
                struct T {
                    b: f32,
                    a: u32,
                }
            ),
            digest!(
                struct T(f32, u32);
            ),
            digest!(
                struct T(u32, f32);
            ),
            digest!(
                struct T([Inner; 2]);
                struct Inner(u32);
            ),
            digest!(
                struct T([Inner; 2]);
                struct Inner(i32);
            ),
            digest!(
                enum T {
                    A,
                    B,
                }
            ),
            digest!(
                enum T {
                    B,
                    A,
                }
            ),
            digest!(
                enum T {
                    A,
                    B = 2,
                }
            ),
            digest!(
                enum T {
                    A,
                    B,
                    C,
                }
            ),
        ];
        assert_eq!(HashSet::from(digests).len(), digests.len());
    }

    #[test]
    fn comments_and_what_is_configured_out_do_not_count() {
        let plain = digest!(
            struct T {
                a: u32,
            }
        );
        let configured = digest! {
            #[cfg(false)]
            struct T(u8);
            /// A comment.
            pub struct T {
                /// Another.
                #[cfg(true)]
                pub a: u32,
                #[cfg(false)]
                b: Missing,
            }
        };
        assert_eq!(plain, configured);
    }
}

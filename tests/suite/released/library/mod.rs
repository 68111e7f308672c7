//! The library's released items, with their types. This compiles only while a user's code that names them would.

#![expect(dead_code, reason = "nothing here is called")]

/// Calls each function through its released signature. `this` is the receiver, and generics go in square brackets.
macro_rules! methods {
    ($owner:ident {
        $(fn $name:ident $([$($generics:tt)*])? ($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*
    }) => {
        const _: () = {$(
            fn $name $(<$($generics)*>)? ($($argument: $type),*) $(-> $result)? {
                $owner::$name($($argument),*)
            }
        )*};
    };
}

macro_rules! fields {
    ($owner:ty { $($name:ident: $type:ty),* }) => {
        $(const _: fn(&$owner) -> &$type = |it| &it.$name;)*
    };
}

macro_rules! variants {
    ($owner:ident { $($name:ident $(($($item:ty),*))? $({ $($field:ident: $type:ty),* })?),* }) => {
        $(variants!(@one $owner $name $(($($item),*))? $({ $($field: $type),* })?);)*
    };
    (@one $owner:ident $name:ident) => {
        const _: $owner = $owner::$name;
    };
    (@one $owner:ident $name:ident ($($item:ty),*)) => {
        const _: fn() = || { let _: fn($($item),*) -> _ = $owner::$name; };
    };
    (@one $owner:ident $name:ident { $($field:ident: $type:ty),* }) => {
        const _: fn($($type),*) -> $owner = |$($field),*| $owner::$name { $($field),* };
    };
}

macro_rules! implements {
    ($type:ty: $($traits:tt)*) => {
        const _: fn() = || {
            fn check<T: $($traits)*>() {}
            check::<$type>();
        };
    };
}

mod affine;
mod hash;
mod schedule;
mod solve;

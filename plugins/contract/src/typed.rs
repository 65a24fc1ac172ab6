//! Attributes as the fields of a struct.

use crate::attribute::Value;

/// Declares an operator's attributes, as a struct with a field for each.
///
/// ```
/// trtmend_contract::attributes! {
///     /// The attributes of an operator.
///     pub struct Settings {
///         /// This has no default, so it must be given.
///         samples: i64, in 1..=128;
///         /// A float.
///         radius: f32 = 1.0, in 0.0..=f32::MAX;
///         /// A flag, which ONNX stores as 0 or 1.
///         squared: bool = false;
///         /// A choice, which ONNX stores as its position. This declares the enum too.
///         padding: Padding { Zeros = "zeros", Border = "border" } = Zeros;
///         /// A list, of `i64` or of `f32`.
///         stride: Vec<i64> = [1], in 1..=16, count 1..=2;
///     }
/// }
///
/// assert_eq!(Settings::DECLARED[3].kind.choice("border"), Some(Padding::Border as i64));
/// assert_eq!(Settings::NAMES.radius, "radius");
/// ```
///
/// `Settings::DECLARED` goes into the [`Contract`](crate::Contract), and `Settings::NAMES` into its
/// shapes. [`Attributes::read`](crate::Attributes::read) gives a `Settings` with the declared types.
/// A fallback gets a `Settings<Expr>`, whose fields are values in the graph.
#[macro_export]
macro_rules! attributes {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident {$(
            $(#[doc = $doc:literal])+
            $field:ident: $kind:ident $(<$item:ident>)? $({ $($choices:tt)+ })?
                $(= $default:tt)? $(, in $range:expr $(, count $count:expr)?)?;
        )+}
    ) => {
        $(#[$meta])*
        $visibility struct $name<H: $crate::Holds = $crate::Numbers> {
            $($(#[doc = $doc])+ pub $field: H::Field<$kind $(<$item>)?>,)+
        }

        $($crate::attributes!(@enum $visibility $field $kind $($($choices)+)?);)+

        impl $name {
            /// The declarations, for the contract.
            pub const DECLARED: &[$crate::Attribute] = &[$($crate::Attribute {
                name: stringify!($field),
                doc: concat!($($doc),+).trim_ascii_start(),
                kind: $crate::attributes!(@kind $kind $($item)? $(, $range $(, $count)?)?),
                default: $crate::attributes!(@default $kind $($item)? $(= $default)?),
            }),+];

            /// The name of each attribute.
            pub const NAMES: $name<&'static str> = $name { $($field: stringify!($field)),+ };
        }

        impl $crate::Typed for $name {
            fn from_values<'a>(value: impl Fn(&str) -> &'a $crate::Value) -> Self {
                Self { $($field: $crate::Field::from_value(value(stringify!($field)))),+ }
            }
        }

        impl<T: Copy> $crate::ByName<T> for $name<T> {
            fn by_name(each: impl Fn(&str) -> T) -> Self {
                Self { $($field: each(stringify!($field))),+ }
            }
        }
    };

    (@enum $visibility:vis $field:ident $kind:ident) => {};
    (@enum $visibility:vis $field:ident $kind:ident $($variant:ident = $word:literal),+ $(,)?) => {
        #[doc = concat!("The choices of `", stringify!($field), "`.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $kind {
            $(#[doc = concat!("`", $word, "`")] $variant,)+
        }

        impl $kind {
            /// The name of each choice, in order.
            pub const WORDS: &[&str] = &[$($word),+];

            /// The name of this choice.
            pub const fn word(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }

        impl $crate::Field for $kind {
            fn from_value(value: &$crate::Value) -> Self {
                [$(Self::$variant),+][<i64 as $crate::Field>::from_value(value) as usize]
            }
        }

        impl From<$kind> for $crate::Value {
            fn from(choice: $kind) -> Self {
                Self::Int(choice as i64)
            }
        }
    };

    (@kind bool) => { $crate::Kind::FLAG };
    (@kind i64, $range:expr) => { $crate::Kind::Int($range) };
    (@kind f32, $range:expr) => { $crate::Kind::Float($range) };
    (@kind Vec i64, $each:expr, $count:expr) => { $crate::Kind::Ints { count: $count, each: $each } };
    (@kind Vec f32, $each:expr, $count:expr) => { $crate::Kind::Floats { count: $count, each: $each } };
    (@kind $choice:ident) => { $crate::Kind::Choice($choice::WORDS) };

    (@default $kind:ident $($item:ident)?) => { None };
    (@default bool = $it:tt) => { Some($crate::Value::Int($it as i64)) };
    (@default i64 = $it:tt) => { Some($crate::Value::Int($it)) };
    (@default f32 = $it:tt) => { Some($crate::Value::Float($it)) };
    (@default Vec i64 = $it:tt) => { Some($crate::Value::Ints(::std::borrow::Cow::Borrowed(&$it))) };
    (@default Vec f32 = $it:tt) => { Some($crate::Value::Floats(::std::borrow::Cow::Borrowed(&$it))) };
    (@default $choice:ident = $it:ident) => { Some($crate::Value::Int($choice::$it as i64)) };
}

/// What the fields of an [`attributes!`] struct hold: [`Numbers`], or else all the same type.
pub trait Holds {
    /// The type of a field that is declared as `T`.
    type Field<T>;
}

/// Each field has its declared type.
pub enum Numbers {}

impl Holds for Numbers {
    type Field<T> = T;
}

impl<Same: Copy> Holds for Same {
    type Field<T> = Same;
}

/// An [`attributes!`] struct of [`Numbers`].
pub trait Typed {
    /// From each attribute's checked value.
    fn from_values<'a>(value: impl Fn(&str) -> &'a Value) -> Self;
}

/// An [`attributes!`] struct with a `T` in every field.
pub trait ByName<T> {
    /// From the `T` for each attribute's name.
    fn by_name(each: impl Fn(&str) -> T) -> Self;
}

/// A type that an attribute may be declared with.
pub trait Field {
    /// From a value that was checked against that declaration.
    fn from_value(value: &Value) -> Self;
}

impl Field for Vec<i64> {
    fn from_value(value: &Value) -> Self {
        value.ints().expect("the attribute is declared with integers").to_vec()
    }
}

impl Field for Vec<f32> {
    fn from_value(value: &Value) -> Self {
        value.floats().expect("the attribute is declared with floats").to_vec()
    }
}

impl Field for i64 {
    fn from_value(value: &Value) -> Self {
        value.ints().expect("the attribute is declared as an integer")[0]
    }
}

impl Field for f32 {
    fn from_value(value: &Value) -> Self {
        value.floats().expect("the attribute is declared as a float")[0]
    }
}

impl Field for bool {
    fn from_value(value: &Value) -> Self {
        i64::from_value(value) != 0
    }
}

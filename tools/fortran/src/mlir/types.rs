//! What the passes ask of flang's types.

use std::fmt;
use std::rc::Rc;

use super::text::{balanced_length, items};

#[derive(Clone, Debug, PartialEq)]
pub struct Type(pub(super) Rc<str>);

impl From<&str> for Type {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<&Type> for Type {
    fn from(ty: &Type) -> Self {
        ty.clone()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl Type {
    pub fn text(&self) -> &str {
        &self.0
    }

    /// `T`, if this is `wrapper<T>` or `wrapper<T, volatile>`.
    pub fn inside(&self, wrapper: &str) -> Option<Type> {
        let rest = self.0.strip_prefix(wrapper)?.strip_prefix('<')?;
        Some(rest[..balanced_length(rest, b",")].into())
    }

    pub fn wrapped(&self, wrapper: &str) -> Type {
        format!("{wrapper}<{self}>").as_str().into()
    }

    pub fn reference(&self) -> Type {
        self.wrapped("!fir.ref")
    }

    /// What a reference, a pointer or an allocation holds.
    pub fn pointee(&self) -> Option<Type> {
        let wrappers = ["!fir.ref", "!fir.ptr", "!fir.heap", "!fir.llvm_ptr"];
        wrappers.into_iter().find_map(|it| self.inside(it))
    }

    /// The type of the address in a descriptor of this type.
    pub fn base_address(&self) -> Option<Type> {
        let content = self.inside("!fir.box").or(self.inside("!fir.class"))?;
        Some(match content.pointee() {
            Some(_) => content,
            None => content.reference(),
        })
    }

    pub fn is_descriptor(&self) -> bool {
        self.base_address().is_some()
    }

    pub fn is_polymorphic(&self) -> bool {
        self.inside("!fir.class").is_some()
    }

    pub fn is_allocatable(&self) -> bool {
        (self.base_address()).is_some_and(|it| it.inside("!fir.heap").is_some())
    }

    /// The array or the scalar that is behind any references and descriptors.
    pub fn object(&self) -> Type {
        let inner = self.pointee().or_else(|| self.base_address());
        inner.map_or_else(|| self.clone(), |it| it.object())
    }

    /// The object's extents as they are written, and its elements. `?` is unknown, and `*` any rank.
    fn dimensions(&self) -> (Vec<String>, Type) {
        let object = self.object();
        let Some(content) = object.inside("!fir.array") else {
            return (Vec::new(), object);
        };
        let (mut extents, mut rest) = (Vec::new(), content.text());
        while rest.starts_with(|it: char| it.is_ascii_digit() || "?*".contains(it))
            && let Some((extent, after)) = rest.split_once(['x', ':'])
        {
            extents.push(extent.to_owned());
            rest = after;
        }
        (extents, rest.into())
    }

    /// The object's extents, where they are constant. Nothing if it may have any rank.
    pub fn shape(&self) -> Option<Vec<Option<i64>>> {
        let extents = self.dimensions().0.into_iter();
        let extent = |text: String| (text != "*").then(|| text.parse().ok());
        extents.map(extent).collect()
    }

    pub fn element(&self) -> Type {
        self.dimensions().1
    }

    /// The bytes of each character, and the length if it is constant.
    pub fn characters(&self) -> Option<(i64, Option<i64>)> {
        let parts = items(self.0.strip_prefix("!fir.char<")?);
        let length = parts.get(1).map_or(Some(1), |it| it.parse().ok());
        Some((parts[0].parse().ok()?, length))
    }

    /// Whether it is a character type whose length is known only at run time.
    pub fn has_dynamic_length(&self) -> bool {
        matches!(self.characters(), Some((_, None)))
    }

    pub fn is_record(&self) -> bool {
        self.0.starts_with("!fir.type<")
    }

    /// The components of a derived type. A type that is named inside itself has none there.
    pub fn components(&self) -> Vec<(&str, Type)> {
        let body = self.0.split_once('{').filter(|_| self.is_record());
        let pairs = items(body.unwrap_or_default().1).into_iter();
        Vec::from_iter(pairs.filter_map(|it| it.split_once(':').map(|(a, b)| (a, b.into()))))
    }

    pub fn has_allocatable_component(&self) -> bool {
        self.element().components().iter().any(|(_, ty)| {
            ty.is_allocatable() || !ty.is_descriptor() && ty.has_allocatable_component()
        })
    }

    pub fn is_integer(&self) -> bool {
        let is_sized = |bits: &str| bits.parse::<u8>().is_ok();
        &*self.0 == "index" || self.0.strip_prefix('i').is_some_and(is_sized)
    }

    /// Whether it is a number or a logical value.
    pub fn is_trivial(&self) -> bool {
        !self.0.starts_with(['!', '(', 't']) || self.0.starts_with("!fir.logical<")
    }

    /// The parameters and results of a function's type.
    pub fn signature(&self) -> Option<(Vec<Type>, Vec<Type>)> {
        let parameters = self.0.strip_prefix('(')?;
        let results = parameters[balanced_length(parameters, b"")..].strip_prefix(") -> ")?;
        let types = |text| Vec::from_iter(items(text).into_iter().map(Type::from));
        Some((
            types(parameters),
            types(results.strip_prefix('(').unwrap_or(results)),
        ))
    }

    pub fn function<'a>(
        parameters: impl IntoIterator<Item = &'a Type>,
        results: impl IntoIterator<Item = &'a Type>,
    ) -> Type {
        let parameters = Vec::from_iter(parameters.into_iter().map(Type::text));
        let results = Vec::from_iter(results.into_iter().map(Type::text));
        let text = format!("({}) -> ({})", parameters.join(", "), results.join(", "));
        text.as_str().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_are_seen_through_descriptors() {
        let ty =
            Type::from("!fir.ref<!fir.box<!fir.heap<!fir.array<?x3xcomplex<f32>>>>, volatile>");
        assert_eq!(ty.shape(), Some(vec![None, Some(3)]));
        assert_eq!(ty.element(), "complex<f32>".into());
        assert!(ty.pointee().unwrap().is_allocatable());
        assert_eq!(Type::from("!fir.box<!fir.array<*:f32>>").shape(), None);
        assert_eq!(Type::from("!fir.char<4>").characters(), Some((4, Some(1))));
    }

    #[test]
    fn only_what_a_record_holds_itself_counts_as_its_allocatable_component() {
        let inner = "!fir.type<a{x:!fir.char<1,2>,w:!fir.box<!fir.heap<f32>>}>";
        let with = |ty: String| Type::from(&*format!("!fir.type<b{{n:i32,c:{ty}}}>"));
        assert!(with(format!("!fir.array<2x{inner}>")).has_allocatable_component());
        assert!(!with(format!("!fir.box<!fir.ptr<{inner}>>")).has_allocatable_component());
    }
}

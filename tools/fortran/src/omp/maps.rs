//! The entries of a `map` clause.
//!
//! An array with a descriptor has two entries: one for the descriptor, and as its member one for the
//! data. flang 23 adds a third, which attaches the one to the other.

use super::TARGET;
use crate::mlir::{Builder, Op, Type, Value, list, quoted, unquoted};
use crate::scope::Scope;

pub const MAPPING_CONSTRUCTS: [&str; 5] = [
    TARGET,
    "omp.target_data",
    "omp.target_enter_data",
    "omp.target_exit_data",
    "omp.target_update",
];
pub const DATA_CONSTRUCTS: &[&str] = MAPPING_CONSTRUCTS.split_at(1).1;

/// The words of a map type, such as `to` and `always`.
#[derive(Clone, PartialEq)]
pub struct Flags(Vec<String>);

impl Flags {
    pub fn of(words: &str) -> Self {
        Self(words.split('|').map(str::to_owned).collect())
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|each| each == word)
    }

    pub fn without(mut self, words: &[&str]) -> Self {
        self.0.retain(|each| !words.contains(&each.as_str()));
        self.0.extend(self.0.is_empty().then(|| "storage".into()));
        self
    }
}

/// An `omp.map.info`.
#[derive(Clone)]
pub struct Map(pub Op);

// Its groups of operands.
const ADDRESS: usize = 0;
const POINTER: usize = 1;
const MEMBERS: usize = 2;
const BOUNDS: usize = 3;

impl Map {
    /// Maps one object of type `ty`, or with bounds that many.
    pub fn new(scope: &Scope<'_>, address: &Value, ty: &Type, flags: &Flags, name: &str) -> Self {
        let segments: [&[Value]; 4] = [std::slice::from_ref(address), &[], &[], &[]];
        let key = if scope.is_after_22() {
            "var_ptr_type"
        } else {
            "var_type"
        };
        let op = Op::segmented("omp.map.info", &segments).with(key, ty.text());
        let mut map = Self(op);
        map.set_name(name);
        map.0.results.push(Value::new(&address.ty));
        map.set_flags(flags);
        map.set_by_value(false);
        map
    }

    /// The entries for the descriptor at `address` and for all of its data.
    pub fn with_descriptor(
        scope: &Scope<'_>,
        builder: &mut Builder,
        address: &Value,
        flags: &Flags,
    ) -> Vec<Self> {
        let descriptor = builder.load(address);
        let bounds = (0..descriptor.ty.shape().unwrap_or_default().len()).map(|number| {
            let [_, extent, _] = builder.dimension(&descriptor, number);
            let first = builder.index(0);
            Self::range(builder, &first, &extent)
        });
        let bounds = Vec::from_iter(bounds);
        let field = Op::new("fir.box_offset", [address]).with("field", "0 : i32");
        let field_type = descriptor.ty.object().reference().wrapped("!fir.llvm_ptr");
        let mut data = Self::new(scope, address, &descriptor.ty, flags, "");
        data.0.results[0].ty = field_type.clone();
        data.0
            .set_segment(POINTER, &[builder.value(field, field_type)]);
        data.set_bounds(&bounds);
        data.set_type(scope, &descriptor.ty.element());
        let mut parent = Self::new(
            scope,
            address,
            &descriptor.ty,
            &Flags::of("to|always"),
            "a private variable",
        );
        parent.set_members(&[(data.value().clone(), "[0]".into())]);
        let attachment = scope.is_after_22().then(|| {
            let mut attachment = data.clone();
            attachment.0.results[0] = Value::new(&address.ty);
            attachment.set_flags(&Flags::of("attach|ref_ptr|ref_ptee"));
            attachment
        });
        [parent]
            .into_iter()
            .chain(attachment)
            .chain([data])
            .collect()
    }

    /// The bounds of `count` elements from the one of number `first`.
    pub fn range(builder: &mut Builder, first: &Value, count: &Value) -> Value {
        let end = builder.add(first, count);
        let parts = [
            first.clone(),
            builder.plus(&end, -1),
            count.clone(),
            builder.index(1),
        ];
        let [first, last, count, one] = parts.map(|it| [it]);
        let bounds = Op::segmented("omp.map.bounds", &[&first, &last, &count, &one, &one]);
        builder.value(bounds, "!omp.map_bounds_ty")
    }

    pub fn value(&self) -> &Value {
        &self.0.results[0]
    }

    /// The address of the object or, for the data of a descriptor, of that descriptor.
    pub fn address(&self) -> &Value {
        &self.0.operands[0]
    }

    pub fn set_address(&mut self, address: &Value) {
        self.0.set_segment(ADDRESS, std::slice::from_ref(address));
    }

    /// Whether it is for the data that a descriptor points to.
    pub fn is_indirect(&self) -> bool {
        !self.0.segments()[POINTER].is_empty()
    }

    /// Whether it only attaches data that another entry maps.
    pub fn is_attachment(&self) -> bool {
        self.flags().has("attach")
    }

    /// Makes this one for a descriptor's data into one for the same elements at `base`.
    pub fn make_direct(&mut self, scope: &Scope<'_>, base: &Value) {
        let ty = self.ty();
        self.0.set_segment(POINTER, &[]);
        self.0.properties.remove("var_ptr_ptr_type");
        self.0.results[0].ty = base.ty.clone();
        self.set_address(base);
        self.set_type(scope, &ty);
    }

    /// The type of the object, or of its elements.
    pub fn ty(&self) -> Type {
        let keys = ["var_ptr_ptr_type", "var_ptr_type", "var_type"];
        keys.into_iter()
            .find_map(|key| self.0.get(key))
            .unwrap_or_default()
            .into()
    }

    pub fn set_type(&mut self, scope: &Scope<'_>, ty: &Type) {
        let key = match (scope.is_after_22(), self.is_indirect()) {
            (true, true) => "var_ptr_ptr_type",
            (true, false) => "var_ptr_type",
            (false, _) => "var_type",
        };
        self.0.properties.set(key, ty.text());
    }

    pub fn bounds(&self) -> &[Value] {
        self.0.segments()[BOUNDS]
    }

    pub fn set_bounds(&mut self, bounds: &[Value]) {
        self.0.set_segment(BOUNDS, bounds);
    }

    /// The entries for its parts, each with its path of components, such as `[0, 2]`.
    pub fn members(&self) -> Vec<(Value, String)> {
        let paths = list(self.0.get("members_index").unwrap_or_default());
        let pairs = self.0.segments()[MEMBERS].iter().zip(paths);
        pairs
            .map(|(value, path)| (value.clone(), path.to_owned()))
            .collect()
    }

    pub fn set_members(&mut self, members: &[(Value, String)]) {
        let (values, paths): (Vec<_>, Vec<_>) = members.iter().cloned().unzip();
        self.0.set_segment(MEMBERS, &values);
        match members.is_empty() {
            true => self.0.properties.remove("members_index"),
            false => (self.0.properties).set("members_index", format!("[{}]", paths.join(", "))),
        }
    }

    pub fn flags(&self) -> Flags {
        let text = self.0.get("map_type").unwrap_or_default();
        Flags::of(
            text.trim_end_matches('>')
                .rsplit(' ')
                .next()
                .unwrap_or_default(),
        )
    }

    pub fn set_flags(&mut self, flags: &Flags) {
        let text = format!("#omp<clause_map_flags {}>", flags.0.join("|"));
        self.0.properties.set("map_type", text);
    }

    /// Whether the kernel gets the value as an argument.
    pub fn is_by_value(&self) -> bool {
        (self.0.get("map_capture_type")).is_some_and(|it| it.contains("ByCopy"))
    }

    pub fn set_by_value(&mut self, is_by_value: bool) {
        let kind = if is_by_value { "ByCopy" } else { "ByRef" };
        let text = format!("#omp<variable_capture_kind({kind})>");
        self.0.properties.set("map_capture_type", text);
    }

    pub fn has_mapper(&self) -> bool {
        self.0.has("mapper_id")
    }

    /// As the clause has it. The entry for a descriptor's data has none.
    pub fn name(&self) -> String {
        unquoted(self.0.get("name").unwrap_or_default())
    }

    pub fn set_name(&mut self, name: &str) {
        self.0.properties.set("name", quoted(name));
    }
}

impl Builder {
    /// A descriptor for `array`, which is one, the address of one, or the address of an object with those `bounds`.
    pub fn describe_mapped(&mut self, array: &Value, bounds: &[&Op]) -> Value {
        const EXTENT: usize = 2;
        match array.ty.pointee() {
            None => array.clone(),
            Some(ty) if ty.is_descriptor() => self.load(array),
            Some(ty) => {
                let one = self.index(1);
                let shape = bounds
                    .iter()
                    .flat_map(|it| [one.clone(), it.operands[EXTENT].clone()]);
                self.describe(array, &Vec::from_iter(shape), &[], &ty.wrapped("!fir.box"))
            }
        }
    }
}

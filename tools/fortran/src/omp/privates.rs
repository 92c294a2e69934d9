//! The variables of `private` and `firstprivate`, and the recipes by which their copies are made.

use super::Clause;
use crate::mlir::{Builder, Op, Type, Value, list};

#[derive(Clone)]
pub struct Private {
    pub original: Value,
    /// The region's argument.
    pub copy: Value,
    /// A reference to its `omp.private`.
    pub recipe: String,
}

impl Op {
    pub fn privates(&self) -> Vec<Private> {
        let recipes = list(self.get("private_syms").unwrap_or_default());
        let pairs = (self.clause(Clause::Private).iter()).zip(self.arguments(Clause::Private));
        let private = |((original, copy), recipe): ((&Value, &Value), &str)| Private {
            original: original.clone(),
            copy: copy.clone(),
            recipe: recipe.to_owned(),
        };
        pairs.zip(recipes).map(private).collect()
    }

    pub fn set_privates(&mut self, privates: &[Private]) {
        let values = privates
            .iter()
            .map(|it| (it.original.clone(), it.copy.clone()));
        let (originals, copies): (Vec<_>, Vec<_>) = values.unzip();
        self.set_arguments(Clause::Private, &originals, &copies);
        let recipes = Vec::from_iter(privates.iter().map(|it| it.recipe.as_str()));
        match privates.is_empty() {
            true => self.properties.remove("private_syms"),
            false => (self.properties).set("private_syms", format!("[{}]", recipes.join(", "))),
        }
    }
}

/// An `omp.private`. Its regions initialize a copy, give it the original's value, and destroy it.
#[derive(Clone, Copy)]
pub struct Privatizer<'m>(pub &'m Op);

impl Privatizer<'_> {
    pub fn is_firstprivate(self) -> bool {
        (self.0.get("data_sharing_type")).is_some_and(|it| it.contains("firstprivate"))
    }

    pub fn ty(self) -> Type {
        self.0.get("type").unwrap_or_default().into()
    }

    /// Whether its regions can be written out among other operations.
    pub fn is_straight(self) -> bool {
        self.0.regions.iter().all(|region| region.len() <= 1)
    }

    pub fn create(self, builder: &mut Builder, original: &Value) -> Value {
        let mut copy = builder.local(&self.ty());
        // A character variable of run-time length is passed by value, with that length.
        if original.ty == self.ty() {
            copy = original.clone();
        }
        for block in self.0.regions[..2].iter().flatten() {
            copy = builder.inline(block, &[original, &copy]).remove(0);
        }
        copy
    }

    pub fn destroy(self, builder: &mut Builder, copy: &Value) {
        for block in &self.0.regions[2] {
            builder.inline(block, &[copy]);
        }
    }
}

//! A construct with a `map` clause, taken apart so that a pass can change it.

use super::{Clause, Flags, Map, Private, TARGET};
use crate::mlir::{Builder, Op, Substitution, Type, Value, list};
use crate::scope::Scope;

pub struct Entry {
    pub map: Map,
    /// What a target region has for it.
    pub argument: Value,
}

pub struct Construct {
    pub op: Op,
    pub entries: Vec<Entry>,
    /// The private variables of a target region, each with the entry that brings its original.
    pub privates: Vec<(Private, Option<Value>)>,
    /// What is to run first in its region.
    pub prologue: Builder,
    /// What is to run on the host once the construct is over.
    pub after: Builder,
}

impl Construct {
    /// A kernel's parameters may take 4 KiB, and each costs libomptarget a little time.
    const MOST_ARGUMENTS_BY_VALUE: usize = 64;

    pub fn new(op: Op, scope: &Scope<'_>) -> Self {
        let mut entries = Vec::new();
        for (index, value) in op.clause(Clause::Map).iter().enumerate() {
            let map = Map(scope.of(value).expect("a map is a result").clone());
            let argument = match op.is(TARGET) {
                true => op.arguments(Clause::Map)[index].clone(),
                false => Value::new(&value.ty),
            };
            entries.push(Entry { map, argument });
        }
        let indices = list(op.get("private_maps").unwrap_or_default());
        let map = |number: usize| {
            op.clause(Clause::Map)
                .get(indices.get(number)?.parse::<usize>().ok()?)
        };
        let privates = op.privates().into_iter().enumerate();
        Self {
            privates: privates
                .map(|(number, it)| (it, map(number).cloned()))
                .collect(),
            prologue: Builder::at(&op),
            after: Builder::at(&op),
            entries,
            op,
        }
    }

    pub fn position(&self, map: &Value) -> Option<usize> {
        self.entries.iter().position(|it| it.map.value() == map)
    }

    /// The entries of another `clause` that has some, each with the region's argument.
    pub fn listed(&self, clause: Clause, scope: &Scope<'_>) -> Vec<(Map, Value)> {
        let pairs = self.op.clause(clause).iter().zip(self.op.arguments(clause));
        Vec::from_iter(
            pairs.filter_map(|(map, it)| Some((Map(scope.of(map)?.clone()), it.clone()))),
        )
    }

    /// Keeps only these of them.
    pub fn set_listed(&mut self, clause: Clause, listed: &[(Map, Value)]) {
        let (maps, arguments): (Vec<_>, Vec<_>) = listed
            .iter()
            .map(|(map, it)| (map.value().clone(), it.clone()))
            .unzip();
        self.op.set_arguments(clause, &maps, &arguments);
    }

    pub fn entry(&self, map: &Value) -> Option<&Map> {
        Some(&self.entries[self.position(map)?].map)
    }

    pub fn change(&mut self, map: &Value, change: impl FnOnce(&mut Map)) {
        if let Some(index) = self.position(map) {
            change(&mut self.entries[index].map);
        }
    }

    /// libomptarget maps the entries in order, and unmaps them backwards.
    pub fn move_last(&mut self, map: &Value) {
        if let Some(index) = self.position(map) {
            self.entries[index..].rotate_left(1);
        }
    }

    /// The entry that has `map` as a member.
    pub fn parent(&self, map: &Map) -> Option<&Map> {
        let mut maps = self.entries.iter().map(|it| &it.map);
        maps.find(|it| it.members().iter().any(|(member, _)| member == map.value()))
    }

    /// Adds an entry, and gives the region's argument for it.
    pub fn add(&mut self, map: Map) -> Value {
        let argument = Value::new(&map.value().ty);
        self.entries.push(Entry {
            map,
            argument: argument.clone(),
        });
        argument
    }

    /// The entry for the data of a variable that has a descriptor and no other member.
    pub fn data_of(&self, descriptor: &Map) -> Option<&Map> {
        let [(member, _)] = &descriptor.members()[..] else {
            return None;
        };
        let data = self.entry(member)?;
        (data.is_indirect() && data.address() == descriptor.address()).then_some(data)
    }

    /// Removes an entry and, if it is for a descriptor, those for the data.
    pub fn remove(&mut self, map: &Map) {
        let data = self.data_of(map).map(|it| it.value().clone());
        let mut maps = self.entries.iter().map(|it| &it.map);
        let attachment = maps.find(|it| it.is_attachment() && it.address() == map.address());
        let removed = [
            Some(map.value().clone()),
            data,
            attachment.map(|it| it.value().clone()),
        ];
        self.entries
            .retain(|it| !removed.contains(&Some(it.map.value().clone())));
    }

    /// Gives a target region the host's `value`, a scalar of at most 8 bytes.
    pub fn pass_value(&mut self, scope: &Scope<'_>, builder: &mut Builder, value: &Value) -> Value {
        let local = builder.spill(value);
        let mut map = Map::new(scope, &local, &value.ty, &Flags::of("implicit"), "");
        map.set_by_value(true);
        let argument = self.add(map);
        self.prologue.load(&argument)
    }

    /// The same for any number of `indices`. Many take one copy to the device.
    pub fn pass_indices(
        &mut self,
        scope: &Scope<'_>,
        builder: &mut Builder,
        indices: &[Value],
    ) -> Vec<Value> {
        if indices.len() <= Self::MOST_ARGUMENTS_BY_VALUE {
            return indices
                .iter()
                .map(|it| self.pass_value(scope, builder, it))
                .collect();
        }
        let ty = Type::from(&*format!("!fir.array<{}xi64>", indices.len()));
        let table = builder.local(&ty);
        for (number, index) in indices.iter().enumerate() {
            builder.store_raw(index, &table, number * size_of::<i64>());
        }
        self.run_at_once();
        let table = self.add(Map::new(
            scope,
            &table,
            &ty,
            &Flags::of("to"),
            "bounds of arrays",
        ));
        let offsets = (0..indices.len()).map(|number| number * size_of::<i64>());
        offsets
            .map(|offset| self.prologue.load_raw(&table, offset))
            .collect()
    }

    /// Takes back `nowait`, since the construct uses a temporary. A task need never be deferred.
    pub fn run_at_once(&mut self) {
        self.op.properties.remove("nowait");
    }

    /// Writes the entries and the construct. The old entries are left unused.
    pub fn finish(mut self, builder: &mut Builder) {
        let is_target = self.op.is(TARGET);
        let index = |map: &Option<Value>| map.as_ref().and_then(|it| self.position(it));
        let indices = self
            .privates
            .iter()
            .map(|(_, map)| index(map).map_or(-1, |it| it as i64));
        let indices = Vec::from_iter(indices);

        let mut fresh = Substitution::default();
        let mut maps = Vec::from_iter(self.entries.iter().map(|it| &it.map));
        maps.sort_by_key(|map| !map.members().is_empty());
        maps.iter()
            .for_each(|map| builder.push(map.0.duplicate(&mut fresh)));
        let pairs = self
            .entries
            .iter()
            .map(|it| (fresh[&it.map.value().number].clone(), it.argument.clone()));
        let (maps, arguments): (Vec<_>, Vec<_>) = pairs.unzip();
        if is_target {
            self.op.set_arguments(Clause::Map, &maps, &arguments);
            self.op
                .set_privates(&Vec::from_iter(self.privates.into_iter().map(|it| it.0)));
            self.op.properties.remove("private_maps");
            if indices.iter().any(|&index| index >= 0) {
                let indices = Vec::from_iter(indices.iter().map(i64::to_string)).join(", ");
                self.op
                    .properties
                    .set("private_maps", format!("array<i64: {indices}>"));
            }
        } else {
            self.op.set_clause(Clause::Map, &maps);
        }
        if !self.prologue.ops.is_empty() {
            self.op.entry_mut().ops.splice(..0, self.prologue.ops);
        }
        builder.push(self.op);
        builder.ops.extend(self.after.ops);
    }
}

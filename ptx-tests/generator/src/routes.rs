//! The routes by which a call reaches its callee.

use crate::features::Feature;
use crate::scope::Scope;

/// The type of a parameter.
#[derive(Clone, Copy)]
pub enum Parameter {
    /// One that `...` passes as it is.
    Plain(&'static str),
    /// One that `...` passes as the second type.
    Promoted(&'static str, &'static str),
    /// A class with a constructor that must run, which `...` cannot pass.
    Object(&'static str),
}

impl Parameter {
    fn kind(self) -> &'static str {
        let (Self::Plain(kind) | Self::Promoted(kind, _) | Self::Object(kind)) = self;
        kind
    }

    /// `variable` as the argument of another call.
    fn forward(self, variable: &str) -> String {
        match self {
            Self::Object(kind) => format!("static_cast<{kind} &&>({variable})"),
            _ => variable.to_owned(),
        }
    }
}

/// A function without a result. A plain parameter is first, and one follows its last object.
pub struct Callee<'a> {
    pub name: &'a str,
    pub parameters: &'a [(Parameter, &'a str)],
}

/// A route, as definitions for the caller's file and a call that uses them.
///
/// `NAME` is a new name, and `FORWARDED` passes on the `PARAMETERS`.
type Route = (&'static str, &'static str);

const POINTERS: [Route; 5] = [
    (
        "",
        "__typeof__(&CALLEE) NAME = z ? 0 : CALLEE;\nNAME(ARGUMENTS);\n",
    ),
    (
        "static void NAME_idle(PARAMETERS) {}\n",
        "__typeof__(&CALLEE) NAME[] = {NAME_idle, CALLEE};\nNAME[1 + z](ARGUMENTS);\n",
    ),
    (
        "static void NAME_idle(PARAMETERS) {}\n\
         static __typeof__(&CALLEE) const NAME[] = {NAME_idle, CALLEE};\n",
        "NAME[1 + z](ARGUMENTS);\n",
    ),
    ("__typeof__(&CALLEE) NAME = CALLEE;\n", "NAME(ARGUMENTS);\n"),
    (
        "static void NAME(void (*callback)(PARAMETERS), PARAMETERS) {\ncallback(FORWARDED);\n}\n",
        "NAME(CALLEE, ARGUMENTS);\n",
    ),
];
const MEMBERS: [Route; 2] = [
    (
        "struct NAME_Base {\nvirtual void run(PARAMETERS) {}\n};\n\
         struct NAME_Derived : NAME_Base {\nvoid run(PARAMETERS) override { CALLEE(FORWARDED); }\n};\n",
        "NAME_Base NAME_base;\nNAME_Derived NAME;\n(z ? &NAME_base : &NAME)->run(ARGUMENTS);\n",
    ),
    (
        "struct NAME_Class {\nvoid run(PARAMETERS) { CALLEE(FORWARDED); }\n};\n",
        "auto NAME = z ? nullptr : &NAME_Class::run;\n(NAME_Class().*NAME)(ARGUMENTS);\n",
    ),
];

impl Callee<'_> {
    /// Its parameters, as in its definition.
    pub fn parameter_list(&self) -> String {
        self.each(", ", |it, name| format!("{} {name}", it.kind()))
    }

    /// Statements that call it with `arguments`, directly or by a random route.
    pub fn call(&self, scope: &Scope<'_>, arguments: &[&str], percent_indirect: usize) -> String {
        let scope = scope.part("route", 0);
        if !scope.uses(Feature::Routes, percent_indirect) {
            return format!("{}({});\n", self.name, arguments.join(", "));
        }
        let name = scope.unit.name("route");
        let expand = |text: &str| {
            (text.replace("NAME", &name).replace("CALLEE", self.name))
                .replace("PARAMETERS", &self.parameter_list())
                .replace("FORWARDED", &self.each(", ", Parameter::forward))
                .replace("ARGUMENTS", &arguments.join(", "))
        };
        let (definitions, call) = match scope.dice.below(10) {
            4 | 5 => (self.variadic(), "NAME(ARGUMENTS);\n"),
            6 => (self.comparator(&scope), "NAME(ARGUMENTS);\n"),
            7 => {
                let file = scope.unit.any_file(&scope.dice);
                let head = expand("void NAME(void (*callback)(PARAMETERS), PARAMETERS)");
                let body = expand("callback(FORWARDED);\n");
                scope.unit.export(file, &name, &head, &body);
                (String::new(), "NAME(CALLEE, ARGUMENTS);\n")
            }
            other => {
                let is_member = other >= 8 && scope.unit.is_cxx;
                let routes = if is_member { &MEMBERS[..] } else { &POINTERS };
                let (definitions, call) = scope.dice.pick(routes);
                (definitions.to_owned(), call)
            }
        };
        scope.define(&expand(&definitions));
        expand(call)
    }

    fn each(&self, separator: &str, write: impl Fn(Parameter, &str) -> String) -> String {
        let parts = self.parameters.iter().map(|&(it, name)| write(it, name));
        parts.collect::<Vec<_>>().join(separator)
    }

    /// A function that takes all that follows the last object as `...`.
    fn variadic(&self) -> String {
        let is_object = |(it, _): &(Parameter, _)| matches!(it, Parameter::Object(_));
        // `va_start` needs a plain parameter after the objects.
        let last_named = (self.parameters.iter().rposition(is_object)).map_or(0, |it| it + 1);
        let (named, rest) = self.parameters.split_at(last_named + 1);
        let [named, rest] = [named, rest].map(|parameters| Self {
            parameters,
            ..*self
        });
        let reads = rest.each("", |it, name| {
            let passed = match it {
                Parameter::Promoted(_, wide) => wide,
                _ => it.kind(),
            };
            format!("{} {name} = va_arg(rest, {passed});\n", it.kind())
        });
        format!(
            "static void NAME({}, ...) {{\nva_list rest;\nva_start(rest, {});\n\
             {reads}va_end(rest);\nCALLEE(FORWARDED);\n}}\n",
            named.parameter_list(),
            self.parameters[last_named].1
        )
    }

    /// A function that sorts or searches, with a comparator that makes the call the first time.
    fn comparator(&self, scope: &Scope<'_>) -> String {
        let fields = self.each(" ", |it, name| format!("{} *{name};", it.kind()));
        let addresses = self.each(", ", |_, name| format!("&{name}"));
        let arguments = self.each(", ", |it, name| it.forward(&format!("*call->{name}")));
        let search = scope.dice.pick(&[
            "qsort(items, 2, sizeof *items, NAME_compare)",
            "void *volatile found = bsearch(items, items + 1, 1, sizeof *items, NAME_compare)",
        ]);
        format!(
            "typedef struct {{ int count; {fields} }} NAME_Call;\n\
             static int NAME_compare(const void *a, const void *b) {{\n\
             NAME_Call *call = *(NAME_Call *const *)a;\n\
             if (!call->count++) CALLEE({arguments});\nreturn 0;\n}}\n\
             static void NAME(PARAMETERS) {{\n\
             NAME_Call call = {{0, {addresses}}}, *items[2] = {{&call, &call}};\n{search};\n}}\n"
        )
    }
}

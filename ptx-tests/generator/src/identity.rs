//! Questions of identity: of string literals, constants and functions, and of an object's class.

use crate::features::Feature;
use crate::scope::Scope;

/// Definitions, the type of a pointer to each, and two such pointers. `VAR` starts each name.
#[rustfmt::skip]
const TARGETS: [(&str, &str, [&str; 2]); 4] = [
    ("", "const char *", ["\"VAR one\"", "\"VAR two\""]),
    ("static const u32 VAR_a = 1, VAR_b = 1;\n", "const u32 *", ["&VAR_a", "&VAR_b"]),
    (
        "static u32 VAR_a(u32 x) { return x + 1; }\nstatic u32 VAR_b(u32 x) { return x * 3; }\n",
        "__typeof__(&VAR_a)",
        ["VAR_a", "VAR_b"],
    ),
    ("", "__typeof__(&strspn)", ["strspn", "strcspn"]),
];

/// Compares an entry of a global table with another entry, or with what it was initialized to.
pub fn compare_addresses(scope: &Scope<'_>) -> String {
    if !scope.has(Feature::Identity) {
        return String::new();
    }
    let (dice, name) = (&scope.dice, scope.unit.name("table"));
    let (definitions, kind, [first, second]) = dice.pick(&TARGETS);
    let (linkage, constness) = dice.pick(&[("static ", " const"), ("", ""), ("static ", "")]);
    let table = format!("{definitions}{linkage}{kind}{constness} VAR[] = {{{first}, {second}}};\n");
    scope.define(&table.replace("VAR", &name));
    // Two literals of one text may be two objects.
    let by_name = dice.chance(50) && !second.starts_with('"');
    let other = if by_name { second } else { "VAR[1]" };
    let both = format!("(VAR[z] == {other}) + 2 * (VAR[1 + z] == {other})");
    scope.observe(&both.replace("VAR", &name))
}

/// Casts from one base of an object to its class, or to another base that may be out of reach.
pub fn cast_dynamically(scope: &Scope<'_>) -> String {
    if !scope.has(Feature::DynamicCasts) {
        return String::new();
    }
    let (dice, name) = (&scope.dice, scope.unit.name("v"));
    let from = dice.pick(&["public", "virtual public"]);
    let to = dice.pick(&["public", "private", "protected", "virtual public"]);
    let classes = format!(
        "struct VAR_From {{\nvirtual u32 from() {{ return 1; }}\n}};\n\
         struct VAR_To {{\nvirtual u32 to() {{ return 2; }}\n}};\n\
         struct VAR_Both : {from} VAR_From, {to} VAR_To {{\nu32 from() override {{ return 3; }}\n}};\n"
    );
    scope.define(&classes.replace("VAR", &name));
    let target = dice.pick(&["To", "To", "Both"]);
    let casts = format!(
        "!dynamic_cast<VAR_{target} *>(VAR[z]) + 2 * !dynamic_cast<VAR_{target} *>(VAR[1 + z])"
    );
    let objects = "VAR_Both VAR_both;\nVAR_From VAR_alone, *VAR[] = {&VAR_both, &VAR_alone};\n";
    (objects.to_owned() + &scope.observe(&casts)).replace("VAR", &name)
}

//! An OpenMP directive of a preprocessed source.

use std::ops::Range;

use super::source::{Edit, Place, Token, closing, outside_brackets};

/// The words of the names of the constructs that have data-sharing clauses, or combine with those.
const CONSTRUCTS: [&str; 14] = [
    "target",
    "teams",
    "distribute",
    "parallel",
    "for",
    "loop",
    "simd",
    "sections",
    "single",
    "scope",
    "masked",
    "master",
    "task",
    "taskloop",
];

pub struct Directive<'t> {
    pub place: Place,
    /// Where its text ends in the source.
    pub end: usize,
    /// The position of the token that follows it.
    pub position: usize,
    constructs: Vec<Token<'t>>,
    /// Each clause's name, and what stands between its parentheses.
    clauses: Vec<(Token<'t>, Vec<Token<'t>>)>,
    /// Where its `bind` clause is in the source.
    binding: Option<Range<usize>>,
}

impl<'t> Directive<'t> {
    /// `tokens` follow `#pragma omp`.
    pub fn parse(tokens: &[Token<'t>], place: Place, end: usize, position: usize) -> Self {
        let is_construct = |token: &&Token| CONSTRUCTS.iter().any(|word| token.is(word));
        let (constructs, mut rest) =
            tokens.split_at(tokens.iter().take_while(is_construct).count());
        let (mut clauses, mut binding) = (Vec::new(), None);
        while let [name, after @ ..] = rest {
            let close = closing(after);
            clauses.push((*name, close.map_or(Vec::new(), |at| after[1..at].to_vec())));
            if let Some(at) = close.filter(|_| name.is("bind")) {
                binding = Some(name.start..after[at].end());
            }
            rest = &after[close.map_or(0, |at| at + 1)..];
        }
        Self {
            place,
            end,
            position,
            constructs: constructs.to_vec(),
            clauses,
            binding,
        }
    }

    /// The edits that turn a `loop` directive into that `construct`.
    pub fn loop_as(&self, construct: &str) -> Vec<Edit> {
        let names = self.constructs.iter().filter(|it| it.is("loop"));
        let names = names.map(|name| (name.start..name.end(), construct.to_owned()));
        Vec::from_iter(names.chain(self.binding.clone().map(|range| (range, String::new()))))
    }

    /// Whether its name has one of `words`.
    pub fn combines(&self, words: &[&str]) -> bool {
        (self.constructs.iter()).any(|own| words.iter().any(|word| own.is(word)))
    }

    /// Whether it is `target data`, `target update` or the like, which run no code on the device.
    pub fn moves_data(&self) -> bool {
        let first = self.clauses.first().map(|(name, _)| name.text);
        matches!(first, Some(b"data" | b"enter" | b"exit" | b"update"))
    }

    /// Whether it is a `metadirective` with that `word` in one of its variants.
    pub fn chooses(&self, word: &str) -> bool {
        let has = |word| self.clauses.iter().any(|(name, _)| name.is(word));
        has("metadirective") && (self.clauses.iter()).any(|(_, it)| it.iter().any(|it| it.is(word)))
    }

    /// The variables that its clauses of these `kinds` list.
    pub fn variables(&self, kinds: &[&str]) -> Vec<String> {
        Vec::from_iter(self.items(kinds).into_iter().map(|(name, _)| name))
    }

    /// The same, each with where its item is in the source. That may be a section, or start with `this->`.
    pub fn items(&self, kinds: &[&str]) -> Vec<(String, Range<usize>)> {
        let clauses = self.clauses.iter();
        let chosen = clauses.filter(|(name, _)| kinds.iter().any(|kind| name.is(kind)));
        let mut variables = Vec::new();
        for (name, inside) in chosen {
            // `linear(val(x))` has its list in parentheses.
            let is_wrapped = name.is("linear") && inside.get(1).is_some_and(|it| it.is("("));
            let list = match closing(&inside[usize::from(is_wrapped).min(inside.len())..]) {
                Some(close) if is_wrapped => inside[2..=close].to_vec(),
                _ => outside_brackets(inside),
            };
            // A colon ends the modifiers, except in `linear`, where it starts the step.
            let mut parts = list.split(|token| token.is(":"));
            let list = if name.is("linear") {
                parts.next()
            } else {
                parts.next_back()
            };
            let items = list.unwrap_or_default().split(|token| token.is(","));
            variables.extend(items.filter_map(|item| {
                let name = match item {
                    [this, _, arrow, member, ..] if this.is("this") && arrow.is(">") => member,
                    _ => item.first()?,
                };
                Some((name.name(), item[0].start..item.last()?.end()))
            }));
        }
        variables
    }

    /// How many nested loops it applies to. A number that is not written as one counts as 1.
    pub fn depth(&self) -> usize {
        let counts =
            (self.clauses.iter()).filter(|(name, _)| name.is("collapse") || name.is("ordered"));
        let counts = counts.filter_map(|(_, inside)| inside.first()?.name().parse().ok());
        counts.max().unwrap_or(1)
    }

    /// Whether a `default` clause gives one of `kinds` to variables of that `category`, such as `scalar`.
    pub fn defaults_to(&self, kinds: &[&str], category: &str) -> bool {
        let mut defaults = self.clauses.iter().filter(|(name, _)| name.is("default"));
        defaults.any(|(_, inside)| {
            let is_meant = (inside.get(2)).is_none_or(|it| it.is(category) || it.is("all"));
            is_meant && (inside.first()).is_some_and(|own| kinds.iter().any(|it| own.is(it)))
        })
    }
}

/// The clauses that give a construct a copy of a variable.
pub const PRIVATIZING: [&str; 5] = [
    "private",
    "firstprivate",
    "lastprivate",
    "linear",
    "reduction",
];

#[cfg(test)]
mod tests {
    use super::super::source::Source;
    use super::PRIVATIZING;

    #[test]
    fn each_clause_gives_its_variables_and_nothing_else() {
        let source = Source::new(
            b"#pragma omp for simd nowait, reduction(inscan, ns::add : a[lo:n], b) linear(c, d : step) \
              linear(val(e)) lastprivate(conditional: f) aligned(g) private(this->h) default(firstprivate)",
        );
        let directive = &source.directives[0];
        assert_eq!(directive.variables(&PRIVATIZING).concat(), "abcdefh");
        assert!(directive.combines(&["simd"]) && !directive.combines(&["parallel"]));
        assert!(directive.defaults_to(&PRIVATIZING, "scalar") && !directive.moves_data());
    }

    #[test]
    fn a_default_for_scalars_copies_no_objects() {
        let source = Source::new(
            b"#pragma omp teams default(firstprivate)\n#pragma omp teams default(firstprivate : all)\n\
              #pragma omp teams default(firstprivate : scalar)\n#pragma omp teams default(private)",
        );
        let answers =
            (source.directives.iter()).map(|it| it.defaults_to(&["firstprivate"], "aggregate"));
        assert_eq!(Vec::from_iter(answers), [true, true, false, false]);
    }
}

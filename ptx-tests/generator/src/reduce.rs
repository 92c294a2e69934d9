//! Making a failing program small.

use crate::dice::ChoiceId;
use crate::program::Recipe;
use anyhow::Result;
use std::collections::BTreeSet;

/// `recipe` with as many of its choices forced as leave it `failing`.
pub fn reduce(recipe: &Recipe, mut failing: impl FnMut(&Recipe) -> Result<bool>) -> Result<Recipe> {
    let mut best = recipe.clone();
    let mut needed = BTreeSet::new();
    // Statements go one at a time, outermost first, since each takes all inside it along. Most of
    // the other choices do not matter, so those go in groups, which shrink when they are refused.
    let mut group = usize::MAX;
    loop {
        let mut open = best.program().choices;
        open.retain(|choice| !needed.contains(&choice.id));
        let ids: Vec<ChoiceId> = match open.iter().find(|choice| choice.is_structural) {
            Some(statement) => vec![statement.id],
            None => open.iter().take(group).map(|choice| choice.id).collect(),
        };
        if ids.is_empty() {
            return Ok(best);
        }
        let mut candidate = best.clone();
        candidate.forced.extend(&ids);
        if is_same_program(&candidate, &best) || failing(&candidate)? {
            best = candidate;
        } else if let [id] = ids[..] {
            needed.insert(id);
            group = usize::MAX;
        } else {
            group = ids.len() / 2;
        }
    }
}

fn is_same_program(a: &Recipe, b: &Recipe) -> bool {
    let files = |recipe: &Recipe| {
        recipe
            .program()
            .sources
            .into_iter()
            .map(|it| (it.name, it.text, it.level))
    };
    files(a).eq(files(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(recipe: &Recipe) -> String {
        recipe
            .program()
            .sources
            .into_iter()
            .map(|it| it.text)
            .collect()
    }

    #[test]
    fn what_makes_a_program_fail_stays_and_most_of_the_rest_goes() {
        let has_fault = |recipe: &Recipe| text(recipe).contains("schedule(guided");
        let recipes = (0..).map(|seed| Recipe {
            seed,
            kernels: vec![0],
            ..Recipe::default()
        });
        for recipe in recipes
            .filter(|it| has_fault(it) && text(it).len() > 4000)
            .take(5)
        {
            let reduced = reduce(&recipe, |it| Ok(has_fault(it))).unwrap();
            assert!(has_fault(&reduced));
            assert!(text(&reduced).len() < 1500, "{}", text(&reduced));
        }
    }
}

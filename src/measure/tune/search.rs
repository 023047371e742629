//! The order in which candidates are tried: a model's ranking if there is one, then outwards
//! from the best so far, one parameter at a time, then two, then at random.

use std::collections::BTreeSet;

use crate::workload::{Parameters, Tunable};

/// The largest space that is listed in full.
const MOST_LISTED: usize = 4096;

pub(super) struct Search {
    tunables: Vec<Tunable>,
    tried: BTreeSet<Parameters>,
    /// Candidates to try before any others, the last first.
    queue: Vec<Parameters>,
    best: Parameters,
    /// The parameter whose change gave the best, and so is worth changing further.
    promising: Option<String>,
    random: fastrand::Rng,
}

impl Search {
    /// Starts from `start`, and varies only `tunables`. `predict` guesses a candidate's time.
    pub(super) fn new(
        tunables: Vec<Tunable>,
        start: Parameters,
        predict: impl Fn(&Parameters) -> Option<f64>,
    ) -> Self {
        let mut search = Self {
            tunables,
            tried: BTreeSet::new(),
            queue: Vec::new(),
            best: start.clone(),
            promising: None,
            random: fastrand::Rng::with_seed(1),
        };
        if predict(&start).is_some() {
            let guess = |candidate: Parameters| Some((predict(&candidate)?, candidate));
            let mut ranked: Vec<_> = search.listed().into_iter().filter_map(guess).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            search.queue = ranked.into_iter().map(|(_, candidate)| candidate).collect();
        }
        search.queue.push(start);
        search
    }

    pub(super) fn size(&self) -> usize {
        self.tunables
            .iter()
            .fold(1, |size, tunable| size.saturating_mul(tunable.values.len()))
    }

    pub(super) fn set_best(&mut self, best: &Parameters) {
        if let Some((name, _)) = best
            .iter()
            .find(|(name, value)| self.best.get(*name) != Some(value))
        {
            self.promising = Some(name.clone());
        }
        self.best.clone_from(best);
    }

    /// The next candidate, or `None` once there is no other.
    pub(super) fn next(&mut self) -> Option<Parameters> {
        while let Some(queued) = self.queue.pop() {
            if self.tried.insert(queued.clone()) {
                return Some(queued);
            }
        }
        let near = self.neighbours(&self.best);
        let next = self.first_new(near.clone()).or_else(|| {
            let mut further: Vec<_> = near
                .iter()
                .take(2 * self.tunables.len())
                .flat_map(|near| self.neighbours(near))
                .collect();
            self.random.shuffle(&mut further);
            self.first_new(further)
        });
        let next = next.or_else(|| {
            let anywhere = self.anywhere();
            self.first_new(anywhere)
        })?;
        self.tried.insert(next.clone());
        Some(next)
    }

    fn first_new(&self, candidates: Vec<Parameters>) -> Option<Parameters> {
        candidates
            .into_iter()
            .find(|candidate| !self.tried.contains(candidate))
    }

    /// The candidates that differ from `centre` in one parameter, the smallest changes first.
    fn neighbours(&self, centre: &Parameters) -> Vec<Parameters> {
        let mut found = Vec::new();
        for Tunable { name, values, .. } in &self.tunables {
            let here = values
                .iter()
                .position(|value| Some(value) == centre.get(name))
                .unwrap_or(0);
            for (position, value) in values
                .iter()
                .enumerate()
                .filter(|(position, _)| *position != here)
            {
                let mut candidate = centre.clone();
                candidate.insert(name.clone(), *value);
                let is_other = self.promising.as_ref() != Some(name);
                found.push(((position.abs_diff(here), is_other), candidate));
            }
        }
        found.sort_by_key(|(distance, _)| *distance);
        found.into_iter().map(|(_, candidate)| candidate).collect()
    }

    fn candidate(&self, mut index: usize) -> Parameters {
        let mut candidate = self.best.clone();
        for Tunable { name, values, .. } in &self.tunables {
            candidate.insert(name.clone(), values[index % values.len()]);
            index /= values.len();
        }
        candidate
    }

    /// The whole space, or nothing if it is too large to list.
    fn listed(&self) -> Vec<Parameters> {
        let count = Some(self.size())
            .filter(|size| *size <= MOST_LISTED)
            .unwrap_or(0);
        (0..count).map(|index| self.candidate(index)).collect()
    }

    fn anywhere(&mut self) -> Vec<Parameters> {
        let mut candidates = self.listed();
        if candidates.is_empty() {
            let indices: Vec<usize> = (0..64).map(|_| self.random.usize(..self.size())).collect();
            candidates = indices
                .into_iter()
                .map(|index| self.candidate(index))
                .collect();
        }
        self.random.shuffle(&mut candidates);
        candidates
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(candidate: &Parameters) -> f64 {
        ((candidate["a"] - 5).pow(2) + (candidate["b"] - 2).pow(2) + (candidate["c"] - 7).pow(2))
            as f64
    }

    /// Every candidate, in the order in which a tuner would try them.
    fn order(predict: impl Fn(&Parameters) -> Option<f64>) -> Vec<Parameters> {
        let tunables = ["a", "b", "c"].map(|name| Tunable::new(name, 0, &[1, 2, 3, 4, 5, 6, 7]));
        let start = tunables
            .iter()
            .map(|tunable| (tunable.name.clone(), 0))
            .collect();
        let (mut search, mut order, mut best) = (
            Search::new(tunables.into(), start, predict),
            Vec::new(),
            f64::MAX,
        );
        while let Some(candidate) = search.next() {
            if cost(&candidate) < best {
                best = cost(&candidate);
                search.set_best(&candidate);
            }
            order.push(candidate);
        }
        order
    }

    #[test]
    fn it_climbs_to_the_best_early_and_tries_each_candidate_once() {
        let order = order(|_| None);
        assert_eq!((order.len(), BTreeSet::from_iter(&order).len()), (512, 512));
        assert!(
            order
                .iter()
                .position(|candidate| cost(candidate) == 0.0)
                .unwrap()
                < 40
        );
    }

    #[test]
    fn a_models_favourite_comes_right_after_the_default() {
        assert_eq!(cost(&order(|candidate| Some(cost(candidate)))[1]), 0.0);
    }
}

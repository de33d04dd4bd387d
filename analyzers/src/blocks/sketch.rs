//! The distribution of durations, in bounded memory.

/// Each power of two is cut into this many buckets, so a quantile is off by at most 1 part in 64.
const STEPS: u64 = 32;

/// The distribution of many values, from which percentiles can be estimated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sketch {
    count: u64,
    total: u64,
    min: u64,
    max: u64,
    /// At most 1920, and only as many as the largest value needs.
    buckets: Vec<u64>,
}

impl Sketch {
    /// Counts one value.
    #[inline(always)]
    pub fn add(&mut self, value: u64) {
        let shift = (value / STEPS).max(1).ilog2();
        let bucket = (u64::from(shift) * STEPS + (value >> shift)) as usize;
        if bucket >= self.buckets.len() {
            self.buckets.resize(bucket + 1, 0);
        }
        self.buckets[bucket] += 1;
        self.min = if self.count == 0 { value } else { self.min.min(value) };
        self.max = self.max.max(value);
        self.count += 1;
        self.total = self.total.saturating_add(value);
    }

    /// Adds all the values of another sketch.
    pub fn absorb(&mut self, other: &Self) {
        self.buckets.resize(self.buckets.len().max(other.buckets.len()), 0);
        self.buckets.iter_mut().zip(&other.buckets).for_each(|(count, more)| *count += more);
        self.min = self.min().into_iter().chain(other.min()).min().unwrap_or(0);
        self.max = self.max.max(other.max);
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
    }

    /// The number of values.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their sum.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The least value, if there is any.
    pub fn min(&self) -> Option<u64> {
        (self.count > 0).then_some(self.min)
    }

    /// The greatest value, if there is any.
    pub fn max(&self) -> Option<u64> {
        (self.count > 0).then_some(self.max)
    }

    /// The least value that `percent` of the values do not exceed.
    pub fn percentile(&self, percent: u64) -> Option<u64> {
        let rank = (self.count * percent).div_ceil(100).max(1);
        let mut seen = 0;
        let reaches_rank = |count: &u64| {
            seen += count;
            seen >= rank
        };
        let bucket = self.buckets.iter().position(reaches_rank)? as u64;
        let shift = (bucket / STEPS).saturating_sub(1);
        let middle = ((bucket - shift * STEPS) << shift) + (1 << shift) / 2;
        Some(middle.clamp(self.min, self.max))
    }

    /// The minimum, p50, p90, p99 and the maximum.
    pub fn five_figures(&self) -> [Option<u64>; 5] {
        [self.min(), self.percentile(50), self.percentile(90), self.percentile(99), self.max()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_one_part_in_64() {
        let mut random = fastrand::Rng::with_seed(6);
        for bits in 0..64 {
            let mut values: Vec<u64> = (0..random.usize(1..500)).map(|_| random.u64(..) >> bits).collect();
            let mut halves = [Sketch::default(), Sketch::default()];
            values.iter().for_each(|&value| halves[random.usize(..2)].add(value));
            let [mut sketch, other] = halves;
            sketch.absorb(&other);
            values.sort_unstable();
            assert_eq!((sketch.min(), sketch.max()), (values.first().copied(), values.last().copied()));
            for percent in [50, 90, 99] {
                let exact = values[(values.len() * percent).div_ceil(100) - 1];
                assert!(sketch.percentile(percent as u64).unwrap().abs_diff(exact) <= exact / 64);
            }
        }
        assert_eq!(Sketch::default().five_figures(), [None; 5]);
    }
}

//! Gauss–Legendre quadrature on [0, 1].

use std::f64::consts::PI;

#[derive(Clone, Copy)]
pub struct Point {
    pub t: f64,
    pub weight: f64,
}

/// How many points integrate a product of `factors` terms z (1 − t) + o t, with z and o in [0, 1].
///
/// Half as many points as factors are exact. Such a product is at most cosh(s)^factors on the
/// ellipse of radius e^s, so n points also err by only about exp(−2 n² / factors). From 100 factors
/// on, 5 √factors points bring that below e⁻⁵⁰, and are fewer.
pub fn points_needed(factors: usize) -> usize {
    factors.div_ceil(2).min((25 * factors).isqrt() + 1)
}

pub fn points(n: usize) -> Vec<Point> {
    let point = |at: usize| {
        let mut x = (PI * (at as f64 + 0.75) / (n as f64 + 0.5)).cos();
        // From this estimate, Newton's method reaches the root of the polynomial in four steps.
        for _ in 0..5 {
            let (value, slope) = legendre(n, x);
            x -= value / slope;
        }
        let (_, slope) = legendre(n, x);
        Point { t: (1.0 - x) / 2.0, weight: 1.0 / ((1.0 - x) * (1.0 + x) * slope * slope) }
    };
    (0..n).map(point).collect()
}

/// The value and slope of the Legendre polynomial of degree `n`.
fn legendre(n: usize, x: f64) -> (f64, f64) {
    let (mut before, mut value) = (1.0, x);
    for k in (2..=n).map(|k| k as f64) {
        (before, value) = (value, ((2.0 * k - 1.0) * x * value - (k - 1.0) * before) / k);
    }
    (value, n as f64 * (before - x * value) / ((1.0 - x) * (1.0 + x)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_are_integrated_to_rounding() {
        for factors in [1, 2, 3, 8, 21, 100, 101, 3000] {
            let (rule, degree) = (points(points_needed(factors)), factors as i32 - 1);
            let sum: f64 = rule.iter().map(|point| point.weight * point.t.powi(degree)).sum();
            assert!((sum * factors as f64 - 1.0).abs() < 1e-11, "{factors}: {sum}");
        }
    }
}

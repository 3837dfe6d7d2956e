//! One mutant's term in its element's score, in the additive models. An unknown cell never counts
//! as a match.

use super::MutantAgreement;

/// Equation 4: every failing test kills it.
pub(crate) fn em_f(mutant: MutantAgreement) -> f64 {
    f64::from(mutant.failing.missed + mutant.failing.unknown == 0)
}

/// Equation 5: every failing test kills it, and no passing test does.
pub(crate) fn em_fp(mutant: MutantAgreement) -> f64 {
    em_f(mutant) * f64::from(mutant.passing.killed + mutant.passing.unknown == 0)
}

/// Equation 7.
pub(crate) fn pm_add_f(mutant: MutantAgreement) -> f64 {
    f64::from(mutant.failing.killed)
}

/// Equation 9.
pub(crate) fn pm_add_fp(mutant: MutantAgreement) -> f64 {
    f64::from(mutant.failing.killed + mutant.passing.missed)
}

/// (|K∩F| / |F|)⁴ / (1 + |K−F| / |F|)².
pub(crate) fn soft(MutantAgreement { failing, passing }: MutantAgreement) -> f64 {
    if failing.killed == 0 {
        return 0.0;
    }
    let failing_count = f64::from(failing.killed + failing.missed + failing.unknown);
    let killed_fraction = f64::from(failing.killed) / failing_count;
    let root = killed_fraction * killed_fraction / (1.0 + passing.estimate_kills() / failing_count);
    root * root
}
